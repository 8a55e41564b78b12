//! The feed of entities that lost a component.

use std::{fmt, marker::PhantomData};

use super::{Channel, EventReader, outside_reader};
use crate::{
    Component, Entity, World,
    types::{component::ValueType, error::OrRaise},
};

/// A system parameter that lists the entities which lost a `T`, by removal or by despawn.
///
/// It follows the rules of an [`EventReader`], and conflicts with nothing. Removals are recorded
/// from the moment that a schedule with such a system is first run or prepared.
///
/// ```
/// # use shoal_ecs::prelude::*;
/// struct Socket;
///
/// fn log_out(mut closed: Removed<Socket>) {
///     for entity in closed.read() {
///         println!("{entity} left");
///     }
/// }
/// # Schedule::new().add(log_out).run(&mut World::new()).unwrap();
/// ```
pub struct Removed<'w, T>(EventReader<'w, Entity>, PhantomData<fn() -> T>);

impl<'w, T> Removed<'w, T> {
    pub(super) fn new(feed: &'w Channel, reader: usize) -> Self {
        Self(EventReader::new(feed, reader), PhantomData)
    }

    /// The unread removals, oldest first. Those that the loop does not reach stay unread.
    pub fn read(&mut self) -> impl ExactSizeIterator<Item = Entity> {
        self.0.read().copied()
    }

    /// Counts every waiting removal as read.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// How many removals are unread.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether no removal is unread.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// [`EventReader::missed`], for the [capacity](World::set_removal_capacity) of removals.
    pub fn missed(&self) -> u64 {
        self.0.missed()
    }
}

impl<T> fmt::Debug for Removed<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Removed").field("unread", &self.len()).finish_non_exhaustive()
    }
}

impl World {
    /// Reads the removals of `T` from outside a system, as [`events`](Self::events) does. They
    /// are recorded from the first call on.
    #[track_caller]
    pub fn removals<T: Component>(&mut self, name: &str) -> Removed<'_, T> {
        let component = self.meet(&ValueType::of::<T>()).or_raise();
        let feed = self.removal_feed(component);
        let reader = feed.reader(outside_reader(name));
        Removed::new(feed, reader)
    }

    /// [`set_event_capacity`](Self::set_event_capacity) for the removals of the component `T`.
    #[track_caller]
    pub fn set_removal_capacity<T: Component>(&mut self, capacity: usize) {
        let component = self.meet(&ValueType::of::<T>()).or_raise();
        self.removal_feed(component).set_capacity(capacity);
    }
}
