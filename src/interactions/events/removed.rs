//! The feed of entities that lost a component.

use std::{fmt, marker::PhantomData};

use rustc_hash::FxHashMap;

use super::{Channel, EventReader, outside_reader};
use crate::{
    Component, ComponentId, Entity, World,
    types::{component::ValueType, error::OrRaise},
    world::{Attachment, Callbacks, Despawn, Resources, StateKey},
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
    pub(in crate::interactions) fn new(feed: &'w Channel, reader: usize) -> Self {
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

/// For each component that has readers, the entities that lost it. The map's order has no effect.
#[derive(Default)]
pub(crate) struct RemovalFeeds(pub FxHashMap<ComponentId, Channel>);

impl Attachment for RemovalFeeds {
    const INDEX: usize = 3;
    const WATCHES_DESPAWNS: bool = true;
    const WATCHES_STEPS: bool = true;
}

impl Callbacks for RemovalFeeds {
    fn watches_removals_of(&self, component: ComponentId) -> bool {
        self.0.contains_key(&component)
    }

    fn on_removals(&mut self, entities: &[Entity], component: ComponentId) {
        if let Some(feed) = self.0.get_mut(&component) {
            feed.push(|removed| removed.extend_from_slice(entities));
        }
    }

    fn on_despawn(&mut self, despawn: &mut Despawn<'_>) {
        for (&component, feed) in &mut self.0 {
            if (despawn.has)(component) {
                feed.push(|removed| removed.push(despawn.entity));
            }
        }
    }

    fn end_step(&mut self, _: &mut Resources) {
        self.0.values_mut().for_each(Channel::end_step);
    }

    fn forget_parameters(&mut self, _: &mut Resources, is_gone: &dyn Fn(&StateKey) -> bool) {
        self.0.values_mut().for_each(|feed| feed.forget_readers(is_gone));
    }
}

impl World {
    pub(crate) fn removal_feeds(&self) -> impl Iterator<Item = (ComponentId, &Channel)> {
        let feeds = self.attachments.get::<RemovalFeeds>().into_iter().flat_map(|feeds| &feeds.0);
        feeds.map(|(&component, feed)| (component, feed))
    }

    /// Starts to record the removals of `component`, if nothing has yet.
    pub(in crate::interactions) fn removal_feed(&mut self, component: ComponentId) -> &mut Channel {
        if !self.attachments.get_or_default::<RemovalFeeds>().watches_removals_of(component) {
            self.forget_edges();
        }
        let RemovalFeeds(feeds) = self.attachments.get_or_default();
        feeds.entry(component).or_insert_with(Channel::new::<Entity>)
    }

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
