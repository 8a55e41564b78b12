//! One rank, and the calls that all ranks make together.

use std::{any::type_name, fmt, ops::Range, sync::Arc};

use serde::{Serialize, de::DeserializeOwned};
use shoal_ecs::tally::OrderFreeBin;

use crate::{
    Error,
    births::Counters,
    error::refuse,
    partition::Boundaries,
    peers::Peers,
    wire::{decode, encode},
};

/// With fewer bins than this for each, fewer ranks do the adding.
const LEAST_BINS_IN_A_SHARE: usize = 4096;

/// One of the ranks that share a world. A system takes it as `ResMut<Rank>`, and between steps it is
/// [`Cluster::rank`](crate::Cluster::rank). A world with no cluster gets one from
/// [`plain_world`](crate::plain_world).
///
/// A method that takes `&mut self` is *collective*: every rank must call it, in the same order, and it
/// waits for them. Otherwise all of them end with an error that says where each was.
pub struct Rank {
    pub(crate) peers: Peers,
    pub(crate) counters: Counters,
    pub(crate) steps: u64,
    pub(crate) is_resumed: bool,
    /// Once a cluster has started.
    pub(crate) boundaries: Option<Arc<Boundaries>>,
}

impl Rank {
    pub(crate) fn new(peers: Peers) -> Self {
        Self { peers, counters: Counters::default(), steps: 0, is_resumed: false, boundaries: None }
    }

    /// Its number, from zero.
    pub fn number(&self) -> usize {
        self.peers.number
    }

    /// How many ranks there are.
    pub fn count(&self) -> usize {
        self.peers.count
    }

    /// This rank's even share of `0..total`, such as the founders that it should spawn.
    pub fn share(&self, total: u64) -> Range<u64> {
        let start = |rank: usize| (u128::from(total) * rank as u128 / self.count() as u128) as u64;
        start(self.number())..start(self.number() + 1)
    }

    /// How many bytes it has sent to other ranks, without what the transport adds.
    pub fn bytes_sent(&self) -> u64 {
        self.peers.bytes_sent()
    }

    /// Adds up the [`bins`](shoal_ecs::tally::Tally::bins) of every rank, and gives each the result.
    /// For one number, pass `&[Sum(number)]`. Each rank sends O(bins).
    pub fn total<B: OrderFreeBin + Serialize + DeserializeOwned>(
        &mut self,
        bins: &[B],
    ) -> Result<Vec<B>, Error> {
        self.total_for(&format!("adding up {} bins of `{}`", bins.len(), type_name::<B>()), bins)
    }

    pub(crate) fn total_for<B: OrderFreeBin + Serialize + DeserializeOwned>(
        &mut self,
        purpose: &str,
        bins: &[B],
    ) -> Result<Vec<B>, Error> {
        let peers = &self.peers;
        peers.guard(|| {
            let width = bins.len().div_ceil(peers.count).max(LEAST_BINS_IN_A_SHARE);
            let mut outgoing = bins.chunks(width).map(encode).collect::<Result<Vec<_>, _>>()?;
            let shares = outgoing.len();
            outgoing.resize(peers.count, Vec::new());
            let (incoming, mut merged) = (peers.exchange(purpose, outgoing)?, Vec::new());
            if let Some(own) = bins.chunks(width).nth(peers.number) {
                let mut share = vec![B::default(); own.len()];
                for message in incoming {
                    share
                        .iter_mut()
                        .zip(decode::<Vec<B>>(&message)?)
                        .for_each(|(bin, it)| bin.merge(it));
                }
                merged = encode(&share)?;
            }
            let incoming = peers.exchange(purpose, vec![merged; peers.count])?;
            Ok(incoming[..shares]
                .iter()
                .map(|it| decode::<Vec<B>>(it))
                .collect::<Result<Vec<_>, _>>()?
                .concat())
        })
    }

    /// Gives every rank the `value` of each, in the order of the ranks. It is for small values: rank 0
    /// sends the whole list to everyone. Sort a list of agents by `Uid`, or its order depends on the ranks.
    pub fn gather<T: Serialize + DeserializeOwned>(&mut self, value: &T) -> Result<Vec<T>, Error> {
        let purpose = format_args!("gathering a `{}`", type_name::<T>());
        self.peers.guard(|| self.peers.decide(purpose, value, Ok))
    }

    /// Sends each value to the rank of that number, and gives those that were sent here: by the rank that
    /// sent them, and then in the order of sending. O(the values).
    ///
    /// # Errors
    /// If there is no such rank, or a value needs a format that names its fields, as an untagged enum does.
    pub fn all_to_all<T: Serialize + DeserializeOwned>(
        &mut self,
        values: impl IntoIterator<Item = (usize, T)>,
    ) -> Result<Vec<T>, Error> {
        let peers = &self.peers;
        peers.guard(|| {
            let mut lists: Vec<Vec<T>> = peers.for_each_rank();
            for (to, value) in values {
                let Some(list) = lists.get_mut(to) else {
                    refuse!("there is no rank {to} among {}", peers.count)
                };
                list.push(value);
            }
            let message =
                |list: Vec<T>| if list.is_empty() { Ok(Vec::new()) } else { encode(&list) };
            let outgoing = lists.into_iter().map(message).collect::<Result<_, _>>()?;
            let mut received = Vec::new();
            for message in peers.exchange(
                format_args!("sending `{}`s with `all_to_all`", type_name::<T>()),
                outgoing,
            )? {
                if !message.is_empty() {
                    received.append(&mut decode(&message)?);
                }
            }
            Ok(received)
        })
    }
}

impl fmt::Debug for Rank {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rank")
            .field("number", &self.number())
            .field("count", &self.count())
            .finish_non_exhaustive()
    }
}
