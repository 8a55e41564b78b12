//! One rank's part of the world, and its step.

use std::{fmt, path::Path, sync::Arc};

use shoal_ecs::{Entity, Schedule, World, tally::Sum};

use crate::{
    Error, Outcome, Partition, Rank,
    agreement::{compare_models, compare_resources},
    checkpoint,
    error::Result,
    groups::GroupLedger,
    ledger::Ledger,
    migration::migrate,
    partition::balance,
    peers::Peers,
    post::AgentDirectory,
    review,
    ties::Ties,
};

const KEEPS_ITS_RANK: &str = "the cluster's world keeps its `Rank` resource";

/// One rank's part of a world that many share: an ordinary [`World`], with the schedule that steps it.
///
/// A method that takes `&mut self` is [collective](Rank). After an error no rank can go on.
pub struct Cluster {
    world: World,
    schedule: Schedule,
    partition: Partition,
    peers: Peers,
    /// Each with whether a system reads it after a sync point. One rank needs none.
    groups: Vec<(Box<dyn GroupLedger>, bool)>,
    ties: Ties,
}

impl Cluster {
    /// Draws the boundaries and moves each agent to its rank, so `world` may have any share of them. It is
    /// collective, and costs about a save and a load of the agents that move.
    ///
    /// # Errors
    /// If the ranks differ in their registrations, resources, schedules or partitions, or the model has
    /// something whose result would depend on the ranks. The error names the fix.
    pub fn start(
        rank: Rank,
        mut world: World,
        schedule: Schedule,
        partition: Partition,
    ) -> Result<Self, Error> {
        let peers = rank.peers.clone();
        peers.guard(|| review::check_has_no_rank(&world))?;
        world.register_transient::<Rank>();
        world.register_transient::<AgentDirectory>();
        world.insert_resource(rank);
        world.insert_resource(AgentDirectory(None));
        let mut cluster = Self {
            world,
            schedule,
            partition,
            peers: peers.clone(),
            groups: Vec::new(),
            ties: Ties::default(),
        };
        peers.guard(|| cluster.prepare())?;
        Ok(cluster)
    }

    fn prepare(&mut self) -> Result<()> {
        let Self { world, partition, peers, ties, .. } = self;
        let plan = self.schedule.plan(world)?;
        let groups =
            partition.groups.iter().map(|kind| (kind.name)(world)).collect::<Result<Vec<_>>>()?;
        let is_read_late = review::check_groups(&plan, world, &groups)?;
        review::check_post(&plan)?;
        review::check_world(world, ties)?;
        if !world.resource::<Rank>()?.is_resumed {
            review::check_founders(world)?;
        }
        compare_models(world, &plan, partition, &groups, peers)?;
        compare_resources(world, peers, "give every rank the same parameters")?;
        self.rebalance()?;
        self.migrate("moving agents at the start")?;
        if self.peers.count > 1 {
            let ledger = Ledger::open(&mut self.world)?;
            self.world.insert_resource(AgentDirectory(Some(ledger)));
            for (kind, is_read_late) in self.partition.groups.iter().zip(is_read_late) {
                self.groups.push(((kind.open)(&mut self.world)?, is_read_late));
            }
        }
        self.update_ledgers()
    }

    /// Runs the schedule once, and then moves the agents that have left this rank's box or range.
    ///
    /// Beyond the schedule it costs a sweep of the partition's component, the agents that move, are born or
    /// die, and a hash of the replicated resources.
    pub fn step(&mut self) -> Result<(), Error> {
        self.peers.clone().guard(|| {
            self.schedule.run(&mut self.world)?;
            for (ledger, _) in self.groups.iter_mut().filter(|(_, is_read_late)| *is_read_late) {
                ledger.check_throughout(&self.world, &self.peers)?;
            }
            let rank = self.world.resource_mut::<Rank>()?;
            rank.steps += 1;
            let steps = rank.steps;
            if steps.is_multiple_of(self.partition.rebalance_every) {
                self.rebalance()?;
            }
            self.settle(&format!("moving agents after step {steps}"))
        })
    }

    /// Changes this rank's world between steps, and then moves agents as a step does. Every rank must call
    /// it, even with nothing to change. `edit` may neither restore nor load the world, nor use
    /// [`without_hooks`](World::without_hooks): hooks are how the ranks learn who has come and gone.
    pub fn edit<T>(&mut self, edit: impl FnOnce(&mut World) -> Outcome<T>) -> Result<T, Error> {
        self.peers.clone().guard(|| {
            let value = edit(&mut self.world).map_err(Error::new)?;
            self.settle("moving agents after an edit").map(|()| value)
        })
    }

    /// `purpose` tells a step from an edit, which may make all the same exchanges.
    fn settle(&mut self, purpose: &str) -> Result<()> {
        review::check_world(&self.world, &mut self.ties)?;
        self.migrate(purpose)?;
        self.update_ledgers()?;
        let fix = "change it alike on every rank, as from `Rank::total`, or make it local with `register_transient`";
        compare_resources(&self.world, &self.peers, fix)
    }

    fn rebalance(&mut self) -> Result<()> {
        let has_boundaries = self.world.resource::<Rank>()?.boundaries.is_some();
        if let Some(new) = balance(&self.partition, &self.world, &self.peers, has_boundaries)? {
            self.world.resource_mut::<Rank>()?.boundaries = Some(Arc::new(new));
        }
        Ok(())
    }

    fn migrate(&mut self, purpose: &str) -> Result<()> {
        let Self { world, partition, peers, groups, ties, .. } = self;
        let boundaries =
            world.resource::<Rank>()?.boundaries.as_ref().expect("they are drawn first");
        let leavers = match peers.count {
            1 => Vec::new(),
            _ => partition.places.leavers(world, boundaries, peers.number),
        };
        migrate(world, &leavers, peers, purpose, ties, |world: &World, agents: &[Entity]| {
            if let Ok(AgentDirectory(Some(ledger))) = world.resource() {
                ledger.touch(world, agents);
            }
            groups.iter().for_each(|(ledger, _)| ledger.touch(world, agents));
        })
    }

    fn update_ledgers(&mut self) -> Result<()> {
        let Self { world, peers, groups, .. } = self;
        world.resource_scope(|world, directory: &mut AgentDirectory| {
            directory.update(peers, "listing its agents", world.uids()?)
        })??;
        groups.iter_mut().try_for_each(|(ledger, _)| ledger.check_now(world, peers))
    }

    /// This rank's agents, and its resources.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// This rank, for its collective calls between steps.
    pub fn rank(&mut self) -> &mut Rank {
        self.world.resource_mut().expect(KEEPS_ITS_RANK)
    }

    /// How many steps the world has taken, those before a checkpoint included.
    pub fn steps(&self) -> u64 {
        self.world.resource::<Rank>().expect(KEEPS_ITS_RANK).steps
    }

    /// The [`World::digest`] of one world with the agents of all ranks. O(this rank's values).
    pub fn digest(&mut self) -> Result<u64, Error> {
        let own = self.peers.guard(|| Ok(self.world.digest()?))?;
        Ok(self.rank().total_for("taking the `digest`", &[Sum(own)])?[0].0)
    }

    /// Writes a checkpoint for [`Rank::resume`], in place of the one that `folder` holds. All ranks must see
    /// that folder, and each writes its own agents there. After a failure at any moment, it holds the old
    /// checkpoint or the new one, whole.
    ///
    /// # Errors
    /// If it cannot be written, another run is writing there, or a system has events left to read.
    pub fn checkpoint(&mut self, folder: impl AsRef<Path>) -> Result<(), Error> {
        self.peers.guard(|| checkpoint::write(&self.world, &mut self.ties, folder.as_ref()))
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster")
            .field("rank", &self.peers.number)
            .field("agents", &self.world.len())
            .finish_non_exhaustive()
    }
}
