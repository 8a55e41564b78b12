//! A queue with one cursor per reader.

use std::{
    any::Any,
    sync::{
        Weak,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use rustc_hash::FxHashMap;

use crate::{
    types::component::{Owned, Values},
    world::StateKey,
};

pub(crate) const DEFAULT_CAPACITY: usize = 1 << 20;

/// Events are numbered from zero in the order that they were sent.
pub(crate) struct Channel {
    /// The events from number `first_stored` on.
    pub stored: Box<dyn Values>,
    pub first_stored: u64,
    pub end: u64,
    /// Events before this were pushed out by the capacity, though some may still be stored.
    pub first_kept: u64,
    /// The capacity that the user set, which holds after every push. Without one,
    /// [`end_step`](Self::end_step) applies the default.
    pub capacity: Option<usize>,
    /// The first event that was sent since the last step ended.
    pub first_fresh: u64,
    /// How many events were pushed out while there was no reader. New readers count them as missed,
    /// until any reader reads.
    pub lost: AtomicU64,
    /// How many stored events make the next push look for finished ones.
    pub trim_at: usize,
    /// Each reader's next event. Atomic only so that readers can share the channel.
    pub readers: Vec<(StateKey, AtomicU64)>,
    /// The index of each reader. It is empty until a reader is asked for by its key.
    pub reader_indexes: FxHashMap<StateKey, usize>,
    /// The reader that last kept events from being dropped, and is the likeliest to do so again.
    pub laggard: usize,
    /// Each tap's next event. Taps keep events stored, and have no say in which are waiting.
    pub taps: Vec<Weak<AtomicU64>>,
}

impl Channel {
    pub fn new<T: Send + Sync + 'static>() -> Self {
        Self::storing_in(Box::new(Owned::<T>::default()))
    }

    pub fn storing_in(empty: Box<dyn Values>) -> Self {
        Self {
            stored: empty,
            first_stored: 0,
            end: 0,
            first_kept: 0,
            capacity: None,
            first_fresh: 0,
            lost: AtomicU64::new(0),
            trim_at: 0,
            readers: Vec::new(),
            reader_indexes: FxHashMap::default(),
            laggard: 0,
            taps: Vec::new(),
        }
    }

    /// The oldest event that some reader has yet to see. With no reader, all are waiting.
    pub fn first_unread(&self) -> u64 {
        // Newest first: while readers are being enrolled, the last one settles it.
        let mut slowest = None;
        for next in self.readers.iter().rev().map(|(_, next)| next.load(Relaxed)) {
            if next <= self.first_kept {
                return self.first_kept;
            }
            slowest = Some(slowest.map_or(next, |slowest: u64| slowest.min(next)));
        }
        slowest.unwrap_or(self.first_kept)
    }

    /// The index of a reader. A new one starts at the oldest event that is still waiting.
    pub fn reader(&mut self, key: StateKey) -> usize {
        if self.reader_indexes.is_empty() {
            let keys = self.readers.iter().map(|(key, _)| key.clone());
            self.reader_indexes.extend(keys.zip(0..self.readers.len()).rev());
        }
        if let Some(&index) = self.reader_indexes.get(&key) {
            return index;
        }
        self.first_kept = self.first_unread();
        self.reader_indexes.insert(key.clone(), self.readers.len());
        self.readers.push((key, AtomicU64::new(self.first_kept - *self.lost.get_mut())));
        self.readers.len() - 1
    }

    pub fn forget_readers(&mut self, is_gone: impl Fn(&StateKey) -> bool) {
        self.first_kept = self.first_unread();
        let count = self.readers.len();
        self.readers.retain(|(key, _)| !is_gone(key));
        if self.readers.len() < count {
            (self.reader_indexes, self.laggard) = Default::default();
        }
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
        let count = stored.len();
        self.after_push(count);
    }

    /// Moves in `events`, which are of the channel's type.
    pub fn append(&mut self, events: &mut dyn Values) {
        self.stored.append_from(events);
        self.after_push(self.stored.as_slice().len());
    }

    #[inline]
    fn after_push(&mut self, stored: usize) {
        let is_due = stored >= self.trim_at;
        self.end = self.first_stored + stored as u64;
        if let Some(capacity) = self.capacity {
            self.push_out_before(self.end.saturating_sub(capacity as u64));
        }
        if is_due {
            self.trim();
        }
    }

    pub fn set_capacity(&mut self, capacity: usize) {
        self.capacity = Some(capacity);
        self.push_out_before(self.end.saturating_sub(capacity as u64));
    }

    /// Applies the default capacity, if the step sent any event. Only events from before the step
    /// can go: a reader that runs in every step has had its turn at those, wherever it is in the order.
    pub fn end_step(&mut self) {
        if self.capacity.is_none() && self.first_fresh < self.end {
            let excess = self.end.saturating_sub(DEFAULT_CAPACITY as u64);
            self.push_out_before(excess.min(self.first_fresh));
            self.first_fresh = self.end;
        }
    }

    #[inline]
    fn push_out_before(&mut self, first: u64) {
        if first > self.first_kept {
            if self.readers.is_empty() {
                *self.lost.get_mut() += first - self.first_kept;
            }
            self.first_kept = first;
        }
    }

    /// Drops what no reader will see, once that is half of what is stored. When it happens
    /// changes nothing that a reader can observe.
    pub fn trim(&mut self) {
        let stored = self.stored.as_slice().len() as u64;
        let middle = self.first_stored + stored.div_ceil(2);
        if stored > 0 && self.is_finished_before(middle) && self.first_untapped() >= middle {
            let finished =
                (self.first_unread().min(self.first_untapped()) - self.first_stored) as usize;
            self.first_stored += finished as u64;
            self.stored.drop_front(finished);
        }
        self.trim_at = self.stored.as_slice().len() * 3 / 2 + 32;
    }

    /// Whether [`first_unread`](Self::first_unread) has reached `event`. Every writer asks at every
    /// run, so the search goes on from the reader where it last stopped.
    fn is_finished_before(&mut self, event: u64) -> bool {
        if self.first_kept >= event {
            return true;
        }
        let mut order = (self.laggard..self.readers.len()).chain(0..self.laggard);
        let laggard = order.find(|&reader| self.readers[reader].1.load(Relaxed) < event);
        self.laggard = laggard.unwrap_or(0);
        laggard.is_none() && !self.readers.is_empty()
    }
}
