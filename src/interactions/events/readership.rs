//! Taking a channel apart for a snapshot or a save, and putting it together again.

use std::sync::atomic::Ordering::Relaxed;

use super::Channel;
use crate::{
    types::component::{Slice, Values},
    world::StateKey,
};

/// Who reads a channel, apart from how its events happen to be numbered.
#[derive(Clone)]
pub(crate) struct Readership {
    /// `None` for the default.
    pub capacity: Option<usize>,
    /// How many of the waiting events the default capacity will spare at the end of this step.
    pub fresh: u64,
    /// How many events a new reader will have missed.
    pub lost: u64,
    /// Each reader and how far behind it is, missed events included.
    pub readers: Vec<(StateKey, u64)>,
}

impl Channel {
    /// The events that some reader has yet to see.
    pub fn waiting(&self) -> Slice<'_> {
        self.stored.as_slice().skip((self.first_unread() - self.first_stored) as usize)
    }

    pub fn readership(&self) -> Readership {
        let readers =
            self.readers.iter().map(|(key, next)| (key.clone(), self.end - next.load(Relaxed)));
        let fresh = match self.capacity {
            None => self.end - self.first_fresh.max(self.first_unread()),
            Some(_) => 0,
        };
        let lost = self.lost.load(Relaxed);
        Readership { capacity: self.capacity, fresh, lost, readers: readers.collect() }
    }

    pub fn rebuild(waiting: Box<dyn Values>, readership: Readership) -> Self {
        let Readership { capacity, fresh, lost, readers } = readership;
        let count = waiting.as_slice().len() as u64;
        let end = readers.iter().map(|&(_, behind)| behind).fold(count + lost, u64::max);
        let readers =
            readers.into_iter().map(|(key, behind)| (key, (end - behind).into())).collect();
        let first = end - count;
        let mut channel = Self {
            stored: waiting,
            first_stored: first,
            first_kept: first,
            end,
            capacity: None,
            first_fresh: end - fresh,
            lost: lost.into(),
            trim_at: 0,
            readers,
            reader_indexes: Default::default(),
            laggard: 0,
            taps: Vec::new(),
        };
        if let Some(capacity) = capacity {
            channel.set_capacity(capacity);
        }
        channel
    }
}
