//! Events and removals: queues that every reader sees once, at its own pace.

mod channel;
mod queues;
mod readership;
mod removed;
mod tap;

use std::{
    any::Any,
    fmt,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

pub(crate) use channel::Channel;
#[cfg(feature = "save")]
pub(crate) use channel::DEFAULT_CAPACITY;
pub(crate) use queues::EventQueues;
pub(crate) use readership::Readership;
pub(crate) use removed::RemovalFeeds;
pub use removed::Removed;
pub use tap::EventTap;

use crate::{
    CommandBuffer, World,
    types::{appending::append_all, component::Owned, panic::HeldPanic},
    world::{
        StateKey, SystemKey,
        query::threads::sink::{Sealed, Sink},
    },
};

/// A system parameter that reads the events of type `T` that this system has not seen yet.
///
/// An event waits until every reader has seen it, however rarely one runs, up to a
/// [capacity](World::set_event_capacity). Unless you set one, a reader that reads everything in every
/// step misses nothing.
///
/// ```
/// use shoal_ecs::prelude::*;
///
/// struct Hit(u32);
/// struct Damage(u32);
///
/// fn shoot(mut hits: EventWriter<Hit>) {
///     hits.send(Hit(3));
/// }
///
/// fn hurt(mut hits: EventReader<Hit>, mut damage: ResMut<Damage>) {
///     damage.0 += hits.read().map(|hit| hit.0).sum::<u32>();
/// }
///
/// let mut world = World::new();
/// world.insert_resource(Damage(0));
/// world.send(Hit(10));
/// Schedule::new().add(shoot).add(hurt).run(&mut world)?;
/// assert_eq!(world.resource::<Damage>()?.0, 13);
/// # Ok::<(), shoal_ecs::Error>(())
/// ```
pub struct EventReader<'w, T> {
    unread: &'w [T],
    cursor: &'w AtomicU64,
    /// The channel's count of events that were lost before it had a reader.
    lost: &'w AtomicU64,
    /// The number after that of the last event.
    end: u64,
    missed: u64,
}

impl<'w, T: 'static> EventReader<'w, T> {
    pub(super) fn new(channel: &'w Channel, reader: usize) -> Self {
        let cursor = &channel.readers[reader].1;
        let wanted = cursor.load(Relaxed);
        let first = wanted.max(channel.first_kept);
        Self {
            unread: channel.events_from(first),
            cursor,
            lost: &channel.lost,
            end: channel.end,
            missed: first - wanted,
        }
    }

    /// The unread events, oldest first. Those that the loop does not reach stay unread.
    pub fn read<'e>(&mut self) -> impl ExactSizeIterator<Item = &'e T>
    where
        // A lifetime of the caller's choice lets two readers be chained.
        'w: 'e,
    {
        self.skip_to(self.unread);
        let unread = self.unread;
        unread.iter().enumerate().map(move |(index, event)| {
            self.set_unread(&unread[index + 1..]);
            event
        })
    }

    /// Counts every waiting event as read.
    pub fn clear(&mut self) {
        self.skip_to(&[]);
    }

    /// How many events are unread.
    pub fn len(&self) -> usize {
        self.unread.len()
    }

    /// Whether no event is unread.
    pub fn is_empty(&self) -> bool {
        self.unread.is_empty()
    }

    /// How many events the capacity pushed out unread since the run that last read any.
    ///
    /// Events that it pushed out while the type had no reader count too, for every reader that
    /// is enrolled before any of them reads.
    pub fn missed(&self) -> u64 {
        self.missed
    }

    /// Moves past the missed events too, which settles the loss for later readers.
    #[inline]
    fn skip_to(&mut self, unread: &'w [T]) {
        if self.missed > 0 {
            self.lost.store(0, Relaxed);
        }
        self.set_unread(unread);
    }

    #[inline]
    fn set_unread(&mut self, unread: &'w [T]) {
        self.unread = unread;
        self.cursor.store(self.end - unread.len() as u64, Relaxed);
    }
}

/// A system parameter that sends events of type `T`. It is also a [`Sink`] for parallel loops.
///
/// Readers later in the schedule see the events in the same run, and earlier ones in the next.
pub struct EventWriter<'w, T> {
    pub(super) channel: &'w mut Channel,
    pub(super) spare_batches: &'w mut Vec<EventBatch<T>>,
}

impl<T: 'static> EventWriter<'_, T> {
    /// Sends one event. Amortised O(1).
    #[inline]
    pub fn send(&mut self, event: T) {
        self.channel.push(|stored| stored.push(event));
    }

    /// Sends each event in order.
    pub fn send_batch(&mut self, events: impl IntoIterator<Item = T>) {
        // Sending drops old events. If one of those panics, the rest of the batch still goes.
        let mut panic = HeldPanic::default();
        events.into_iter().for_each(|event| _ = panic.catch(|| self.send(event)));
        panic.resume();
    }
}

/// What one piece of a parallel loop sends its events to.
#[derive(Debug)]
pub struct EventBatch<T>(Owned<T>);

impl<T> EventBatch<T> {
    /// Sends one event.
    #[inline]
    pub fn send(&mut self, event: T) {
        self.0.push(event);
    }
}

impl<T: 'static> EventBatch<T> {
    pub(super) fn all_of(channel: Channel) -> Self {
        let stored: Box<dyn Any> = channel.stored;
        Self(*stored.downcast().expect("a channel holds its own type"))
    }
}

impl<T> Sealed for &mut EventWriter<'_, T> {}

impl<T: Send + 'static> Sink for &mut EventWriter<'_, T> {
    type Part = EventBatch<T>;

    fn fork(&mut self) -> EventBatch<T> {
        self.spare_batches.pop().unwrap_or(EventBatch(Owned::default()))
    }

    fn join(&mut self, mut part: EventBatch<T>) {
        self.channel.push(|stored| stored.append(&mut part.0));
        self.spare_batches.push(part);
    }

    fn join_all(&mut self, parts: impl Iterator<Item = EventBatch<T>>) {
        let first = self.spare_batches.len();
        self.spare_batches.extend(parts);
        let parts = self.spare_batches[first..].iter_mut().map(|part| &mut *part.0);
        self.channel.push(|stored| append_all(stored, parts));
    }
}

impl<T> fmt::Debug for EventReader<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EventReader").field("unread", &self.unread.len()).finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for EventWriter<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EventWriter").finish_non_exhaustive()
    }
}

/// A reader outside any schedule.
pub(super) fn outside_reader(name: &str) -> StateKey {
    let system = SystemKey { schedule: "".into(), system: name.into(), unnamed: None };
    StateKey { system, parameter: 0 }
}

impl World {
    /// Sends an event from outside a system.
    pub fn send<T: Send + Sync + 'static>(&mut self, event: T) {
        self.channel::<T>().1.push(|stored| stored.push(event));
    }

    /// Reads events from outside a system. Each `name` is a reader of its own, for which events
    /// wait from now on. To look without becoming one, use [`peek_events`](Self::peek_events).
    pub fn events<T: Send + Sync + 'static>(&mut self, name: &str) -> EventReader<'_, T> {
        let channel = self.channel::<T>().1;
        let reader = channel.reader(outside_reader(name));
        channel.trim();
        EventReader::new(channel, reader)
    }

    /// The events that some reader has yet to see, oldest first; while there is no reader, all that
    /// the capacity has kept. It enrols no reader and changes nothing. O(readers).
    pub fn peek_events<T: Send + Sync + 'static>(&self) -> &[T] {
        let channel = self.resources.find_events::<T>().and_then(|place| self.value_at(place));
        channel.map_or(&[], |channel: &Channel| channel.events_from(channel.first_unread()))
    }

    /// Forgets the reader `name` of [`events`](Self::events), [`removals`](Self::removals) and
    /// [`link_changes`](Self::link_changes), so that nothing waits for it any more.
    pub fn forget_reader(&mut self, name: &str) {
        let reader = outside_reader(name);
        self.forget_state(|key| *key == reader);
    }

    /// Sets how many unread events of type `T` may wait at any moment. Beyond that the oldest go,
    /// and [`EventReader::missed`] counts them.
    ///
    /// Without this call the capacity is 1,048,576, and is applied only at the
    /// [end of a step](crate::Schedule::set_ends_step) that sent more events. It spares that step's
    /// events, and those sent since the step before it. So in a world that takes no steps, only this
    /// call bounds a queue.
    pub fn set_event_capacity<T: Send + Sync + 'static>(&mut self, capacity: usize) {
        self.channel::<T>().1.set_capacity(capacity);
    }
}

impl CommandBuffer {
    /// Records a [`World::send`], for hooks and for events that must follow a structural change.
    pub fn send<T: Send + Sync + 'static>(&mut self, event: T) {
        self.run(|world| {
            // Sending drops old events, and a destructor's panic must not stop the buffer.
            let mut panic = HeldPanic::default();
            panic.catch(|| world.send(event));
            world.storage.held_panic().absorb(&mut panic);
        });
    }
}
