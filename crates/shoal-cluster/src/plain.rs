//! A model for ranks in a plain world, with no cluster around it.

use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use shoal_ecs::{Schedule, World};

use crate::{
    Outcome, Rank,
    births::Counters,
    error::{Result, refuse},
    peers::Peers,
    post::AgentDirectory,
    review,
};

/// As saves name it.
const RANK_NAME: &str = "shoal_cluster::Rank";
const NOT_COPIED: &str = "only the `Rank` of a `plain_world` can be copied or saved; \
                          for one of a cluster, use `Cluster::checkpoint`";

/// Builds a model that is written for ranks as one plain world, for [`Schedule::run`] and so for a study,
/// a check or the explorer. Its [`World::digest`] is the [`Cluster::digest`](crate::Cluster::digest) of the
/// same model on any ranks.
///
/// `build` gets rank 0 of 1, which then becomes a resource of the world. Its counters of births are part of
/// every snapshot, fork, hash and save. It costs a plan of the schedule and a sweep of the `Uid`s.
///
/// # Errors
/// Those of `build`, and what [`Cluster::start`](crate::Cluster::start) refuses in mail, claims and the
/// `Uid`s of founders.
pub fn plain_world(
    build: impl FnOnce(&mut Rank) -> Outcome<(World, Schedule)>,
) -> Outcome<(World, Schedule)> {
    let mut rank = Rank::new(Peers::plain());
    let (mut world, mut schedule) = build(&mut rank)?;
    install(rank, &mut world, &mut schedule)?;
    Ok((world, schedule))
}

fn install(rank: Rank, world: &mut World, schedule: &mut Schedule) -> Result<()> {
    review::check_has_no_rank(world)?;
    if !rank.is_resumed {
        review::check_founders(world)?;
    }
    world.register::<Rank>(RANK_NAME).clone().serde();
    world.register_transient::<AgentDirectory>();
    world.insert_resource(rank);
    if world.types_in_use().iter().any(|it| it.name == RANK_NAME && it.is_transient) {
        refuse!(
            "`Rank` is transient, so snapshots and saves would lose its counters of births; \
             take out `register_transient::<Rank>()`"
        );
    }
    review::check_post(&schedule.plan(world)?)
}

/// All the state that the rank of a plain world has. Saves hold it, so a change needs a new version.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Rank")]
struct Saved {
    counters: Vec<(u16, u64)>,
}

/// For the snapshots and forks of a [`plain_world`].
///
/// # Panics
/// For any other rank, since the copy would give out the same `Uid`s again.
impl Clone for Rank {
    fn clone(&self) -> Self {
        assert!(self.peers.is_plain(), "{NOT_COPIED}");
        Self { counters: self.counters.clone(), ..Self::new(Peers::plain()) }
    }
}

/// For the hashes and saves of a [`plain_world`]. It fails for any other rank.
impl Serialize for Rank {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if !self.peers.is_plain() {
            return Err(ser::Error::custom(NOT_COPIED));
        }
        Saved { counters: self.counters.list() }.serialize(serializer)
    }
}

/// Gives the rank of a [`plain_world`].
impl<'de> Deserialize<'de> for Rank {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (saved, peers) = (Saved::deserialize(deserializer)?, Peers::plain());
        Ok(Self { counters: Counters::from_all(&saved.counters, &peers), ..Self::new(peers) })
    }
}
