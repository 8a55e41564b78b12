//! Numbering newborns, in a way that no boundary can affect.
//!
//! A parent's `Uid` picks one of a fixed set of counters, and each counter numbers its births in the order
//! of their parents. Which rank keeps a counter changes nothing in that.

use rustc_hash::FxHashMap;
use shoal_ecs::Uid;

use crate::{
    Error, Rank,
    error::{Result, refuse},
    peers::Peers,
    wire::{put, take},
};

const COUNTER_BITS: u32 = 12;
/// Founders stay below this.
pub(crate) const FIRST_NEWBORN: Uid = Uid(1 << 63);

/// How many births each of this rank's counters has numbered.
#[derive(Clone, Default)]
pub(crate) struct Counters(FxHashMap<u16, u64>);

fn counter_of(parent: Uid) -> u16 {
    (parent.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - COUNTER_BITS)) as u16
}

fn keeper_of(counter: u16, peers: &Peers) -> usize {
    usize::from(counter) % peers.count
}

impl Counters {
    /// This rank's among those of all ranks.
    pub fn from_all(all: &[(u16, u64)], peers: &Peers) -> Self {
        Self(all.iter().copied().filter(|it| keeper_of(it.0, peers) == peers.number).collect())
    }

    /// In order, so that equal counters hash alike.
    pub fn list(&self) -> Vec<(u16, u64)> {
        let mut list = Vec::from_iter(self.0.iter().map(|(&counter, &births)| (counter, births)));
        list.sort_unstable();
        list
    }

    fn next(&mut self, parent: Uid) -> Uid {
        let counter = counter_of(parent);
        let births = self.0.entry(counter).or_default();
        *births += 1;
        Uid(FIRST_NEWBORN.0 | (*births - 1) << COUNTER_BITS | u64::from(counter))
    }

    /// Answers each list of parents with their newborns.
    fn answer(&mut self, requests: &[Vec<u8>]) -> Result<Vec<Vec<u8>>> {
        let mut births = Vec::new();
        for (rank, request) in requests.iter().enumerate() {
            let mut rest = &request[..];
            for place in 0..request.len() / size_of::<Uid>() {
                births.push((take::<Uid>(&mut rest)?, rank, place));
            }
        }
        births.sort_unstable();
        if let Some([(parent, ..), _]) =
            births.array_windows().find(|[a, b]| a.0 == b.0 && a.1 != b.1)
        {
            refuse!(
                "two ranks name {parent} as a parent; give `newborn_uids` only the rank's own agents"
            );
        }
        let mut answers = requests.to_vec();
        for (parent, rank, place) in births {
            answers[rank].as_chunks_mut().0[place] = self.next(parent).0.to_ne_bytes();
        }
        Ok(answers)
    }
}

impl Rank {
    /// A `Uid` for the child of each of `parents`, which no agent has ever had. It depends neither on the
    /// ranks nor on the order of the list, except that a parent's several children get rising numbers.
    /// O(births log births).
    ///
    /// Newborns' `Uid`s start at 2^63, and founders' must be lower.
    ///
    /// # Errors
    /// If two ranks name one parent.
    pub fn newborn_uids(
        &mut self,
        parents: impl IntoIterator<Item = Uid>,
    ) -> Result<Vec<Uid>, Error> {
        const PURPOSE: &str = "numbering newborns";
        let Self { peers, counters, .. } = self;
        peers.guard(|| {
            let (mut requests, mut keepers) = (peers.for_each_rank::<Vec<u8>>(), Vec::new());
            for parent in parents {
                let keeper = keeper_of(counter_of(parent), peers);
                put(&mut requests[keeper], parent);
                keepers.push(keeper);
            }
            let answers = counters.answer(&peers.exchange(PURPOSE, requests)?)?;
            let answers = peers.exchange(PURPOSE, answers)?;
            let mut unread = Vec::from_iter(answers.iter().map(Vec::as_slice));
            keepers.into_iter().map(|keeper| take(&mut unread[keeper])).collect()
        })
    }
}
