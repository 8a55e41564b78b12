//! A queue with one cursor per reader.

use std::{
    any::Any,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use crate::{
    component::{Owned, Values},
    world::StateKey,
};

const DEFAULT_CAPACITY: usize = 1 << 20;

/// Events are numbered from zero in the order that they were sent.
pub(crate) struct Channel {
    /// The events from number `first_stored` on.
    pub stored: Box<dyn Values>,
    pub first_stored: u64,
    pub end: u64,
    /// Events before this were pushed out by the capacity, though some may still be stored.
    pub first_kept: u64,
    pub capacity: usize,
    /// How many stored events make the next push look for finished ones.
    pub trim_at: usize,
    /// Each reader's next event. Atomic only so that readers can share the channel.
    pub readers: Vec<(StateKey, AtomicU64)>,
}

impl Channel {
    pub fn new<T: Send + Sync + 'static>() -> Self {
        Self {
            stored: Box::new(Owned::<T>::default()),
            first_stored: 0,
            end: 0,
            first_kept: 0,
            capacity: DEFAULT_CAPACITY,
            trim_at: 0,
            readers: Vec::new(),
        }
    }

    /// The oldest event that some reader has yet to see. With no reader, all are waiting.
    pub fn first_unread(&self) -> u64 {
        let slowest = self.readers.iter().map(|(_, next)| next.load(Relaxed)).min();
        slowest.unwrap_or(0).max(self.first_kept)
    }

    /// The index of a reader. A new one starts at the oldest event that is still waiting.
    pub fn reader(&mut self, key: StateKey) -> usize {
        self.readers.iter().position(|(known, _)| *known == key).unwrap_or_else(|| {
            self.readers.push((key, AtomicU64::new(self.first_unread())));
            self.readers.len() - 1
        })
    }

    pub fn forget_readers(&mut self, is_gone: impl Fn(&StateKey) -> bool) {
        self.first_kept = self.first_unread();
        self.readers.retain(|(key, _)| !is_gone(key));
    }

    /// The events from number `first` on, which must still be stored.
    pub fn events_from<T: 'static>(&self, first: u64) -> &[T] {
        &self.stored.as_slice().typed()[(first - self.first_stored) as usize..]
    }

    /// `add` appends to the stored events.
    #[inline]
    pub fn push<T: 'static>(&mut self, add: impl FnOnce(&mut Vec<T>)) {
        let stored = (&mut *self.stored as &mut dyn Any).downcast_mut::<Owned<T>>();
        let stored = stored.expect("a channel holds its own type");

        add(stored);
        let is_due = stored.len() >= self.trim_at;
        self.end = self.first_stored + stored.len() as u64;
        self.set_capacity(self.capacity);
        if is_due {
            self.trim();
        }
    }

    #[inline]
    pub fn set_capacity(&mut self, capacity: usize) {
        self.capacity = capacity;
        self.first_kept = self.first_kept.max(self.end.saturating_sub(capacity as u64));
    }

    /// Drops what no reader will see, once that is half of what is stored. When it happens
    /// changes nothing that a reader can observe.
    pub fn trim(&mut self) {
        let finished = self.first_unread().saturating_sub(self.first_stored) as usize;
        if finished > 0 && finished * 2 >= self.stored.as_slice().len() {
            self.first_stored += finished as u64;
            self.stored.drop_front(finished);
        }
        self.trim_at = self.stored.as_slice().len() * 3 / 2 + 32;
    }
}
