//! Following a queue of events from outside the world's state.

use std::{
    any::type_name,
    fmt,
    marker::PhantomData,
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use super::{Channel, EventQueues};
use crate::{
    Error, World,
    types::{error::Misuse, names::short},
    world::ResourceId,
};

/// Sees every event of type `T` that one world sends, for a log or a recording. Unlike a reader it
/// is no part of the state, so it changes no hash, snapshot or save. See [`World::tap_events`].
pub struct EventTap<T> {
    /// The number of the next event to see.
    next: Arc<AtomicU64>,
    event: PhantomData<fn() -> T>,
}

/// What the world keeps of a tap, to put it on the queue that a restore or a load brings.
#[derive(Clone)]
pub(super) struct Tapping {
    place: ResourceId,
    new_channel: fn() -> Channel,
    next: Weak<AtomicU64>,
}

impl<T: Send + Sync + 'static> EventTap<T> {
    /// The events sent since the last call, oldest first. After a restore or a load, those sent
    /// since then. O(1).
    ///
    /// # Errors
    /// If another world made the tap.
    pub fn read<'w>(&mut self, world: &'w World) -> Result<&'w [T], Error> {
        let channel = world.resources.find_events::<T>().and_then(|place| world.value_at(place));
        let channel = channel.filter(|it: &&Channel| it.has_tap(&Arc::downgrade(&self.next)));
        let channel = channel.ok_or_else(|| {
            Misuse(format!("the tap on `{}` belongs to another world", short(type_name::<T>())))
        })?;
        Ok(channel.events_from(self.next.swap(channel.end, Relaxed)))
    }
}

impl<T> fmt::Debug for EventTap<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EventTap").finish_non_exhaustive()
    }
}

impl Channel {
    fn has_tap(&self, tap: &Weak<AtomicU64>) -> bool {
        self.taps.iter().any(|known| known.ptr_eq(tap))
    }

    /// The oldest event that some tap has yet to see.
    pub(super) fn first_untapped(&self) -> u64 {
        let live = self.taps.iter().filter_map(Weak::upgrade);
        live.map(|next| next.load(Relaxed)).fold(self.end, u64::min)
    }
}

impl World {
    /// Starts to follow the events of type `T` that are sent from now on. They stay in memory until
    /// the tap has read them or is dropped, whatever the capacity. O(taps).
    ///
    /// ```
    /// # use shoal_ecs::prelude::*;
    /// let mut world = World::new();
    /// let mut tap = world.tap_events::<u32>();
    /// world.send(7_u32);
    /// world.events::<u32>("a reader").clear();
    /// assert_eq!(tap.read(&world)?, [7]);
    /// # Ok::<(), shoal_ecs::Error>(())
    /// ```
    pub fn tap_events<T: Send + Sync + 'static>(&mut self) -> EventTap<T> {
        let (place, next) = (self.channel::<T>().0, Arc::default());
        let tapping =
            Tapping { place, new_channel: Channel::new::<T>, next: Arc::downgrade(&next) };
        self.attachments.get_or_default::<EventQueues>().tappings.push(tapping);
        self.attach_taps();
        EventTap { next, event: PhantomData }
    }

    /// Puts each live tap at the end of its queue, unless it is on that queue already.
    pub(crate) fn attach_taps(&mut self) {
        let Some(queues) = self.attachments.get::<EventQueues>() else { return };
        let mut tappings = queues.tappings.clone();
        tappings.retain(|tapping| {
            let Some(next) = tapping.next.upgrade() else { return false };
            let channel = self.channel_at(tapping.place, tapping.new_channel);
            if !channel.has_tap(&tapping.next) {
                next.store(channel.end, Relaxed);
                channel.taps.retain(|tap| tap.strong_count() > 0);
                channel.taps.push(tapping.next.clone());
            }
            true
        });
        self.attachments.get_or_default::<EventQueues>().tappings = tappings;
    }
}
