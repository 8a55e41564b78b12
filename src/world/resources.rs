//! Values that belong to the world as a whole: resources, and the state of systems.
//!
//! Invariants:
//! - A place only ever holds what its type and owner say. Those change only for the place of a system
//!   that was forgotten, which starts a new epoch.
//! - A value is shared only if its type is `Sync`. Through `&Resources` it is written only by a
//!   system that declared so, which the schedule keeps apart from its other users.
#![allow(unsafe_code)]

use std::{
    any::{Any, TypeId, type_name},
    cell::UnsafeCell,
    cmp::Reverse,
    collections::BinaryHeap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{ResourceWrites, World, WorldCell};
use crate::{
    ColumnView, Error,
    types::{component::Values, panic::HeldPanic, registry::Entry, sorting},
};

/// Identifies a system across rebuilt schedules, forks and saves.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SystemKey {
    pub schedule: Arc<str>,
    pub system: Arc<str>,
    /// For a system with no name of its own: its function, and how often that was added before.
    pub unnamed: Option<(TypeId, usize)>,
}

/// Identifies one stateful parameter of a system.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct StateKey {
    pub system: SystemKey,
    /// Counts the system's stateful parameters of the same type.
    pub parameter: u32,
}

impl std::fmt::Display for StateKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let SystemKey { schedule, system, unnamed } = &self.system;
        let repeats = unnamed.map_or(0, |(_, repeats)| repeats);
        write!(f, "system {schedule}/{system}#{repeats}.{}", self.parameter)
    }
}

/// What a place for some type `T` is for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Owner {
    /// The resource `T`.
    World,
    /// The queue of events of type `T`.
    Events,
    /// The letters of type `T` that this step has sent.
    Mail,
    /// The claims on prizes of type `T` that this step has made.
    Claims,
    /// A `T` that belongs to one system.
    System(StateKey),
}

impl Owner {
    /// Whether the place is emptied at the end of each step, and so is in no snapshot.
    pub fn lasts_one_step(&self) -> bool {
        matches!(self, Self::Mail | Self::Claims)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceId(usize);

pub(crate) type BoxedValue = Box<dyn Any + Send>;

pub(crate) struct Place {
    pub id: TypeId,
    pub owner: Owner,
    pub name: &'static str,
    value: UnsafeCell<Option<BoxedValue>>,
    /// It is kept up only for a resource, and so is `copy`.
    pub writes: ResourceWrites,
    /// The snapshot's copy that the value last equalled.
    copy: Mutex<Option<Weak<dyn Values>>>,
}

impl Place {
    /// A copy that some snapshot holds, if the resource has not been written since it equalled that.
    pub fn known_copy(&self) -> Option<Arc<dyn Values>> {
        self.copy.lock().as_ref().filter(|_| self.writes.is_clean())?.upgrade()
    }

    pub fn set_known_copy(&self, copy: &Arc<dyn Values>) {
        *self.copy.lock() = Some(Arc::downgrade(copy));
        self.writes.set_clean();
    }

    fn take(&mut self) -> Option<BoxedValue> {
        self.writes = ResourceWrites::default();
        self.value.get_mut().take()
    }
}

#[derive(Default)]
pub(crate) struct Resources {
    places: Vec<Place>,
    resources: FxHashMap<TypeId, ResourceId>,
    others: FxHashMap<(TypeId, Owner), ResourceId>,
    /// The places of forgotten systems. The lowest is used again first, so that the places of a schedule
    /// are in the order of its systems.
    vacant: BinaryHeap<Reverse<ResourceId>>,
}

// SAFETY: the invariants above keep a value that is not `Sync` to one thread at a time.
unsafe impl Sync for Resources {}

impl Resources {
    #[inline]
    pub fn find<T: 'static>(&self) -> Option<ResourceId> {
        self.find_erased(TypeId::of::<T>())
    }

    #[inline]
    pub fn find_erased(&self, resource: TypeId) -> Option<ResourceId> {
        self.resources.get(&resource).copied()
    }

    /// The place of the queue of events of type `T`.
    pub fn find_events<T: 'static>(&self) -> Option<ResourceId> {
        self.others.get(&(TypeId::of::<T>(), Owner::Events)).copied()
    }

    /// Makes an empty place if there is none.
    pub fn place<T: 'static>(&mut self, owner: Owner) -> ResourceId {
        self.erased_place(TypeId::of::<T>(), type_name::<T>(), owner)
    }

    /// Where `values`, which are of the Rust type of `entry`, belong.
    pub fn place_for(&mut self, entry: &Entry, values: &dyn Values, owner: Owner) -> ResourceId {
        let value = &entry.value;
        assert!(values.as_slice().holds(value.id, value.layout.size()), "they are of another type");
        self.erased_place(value.id.expect("it is a Rust type"), value.static_name(), owner)
    }

    fn erased_place(&mut self, id: TypeId, name: &'static str, owner: Owner) -> ResourceId {
        // Only a system's state takes a vacant place, so resources stay in the order of their making.
        let vacant = self.vacant.peek().filter(|_| matches!(owner, Owner::System(_)));
        let next = vacant.map_or(ResourceId(self.places.len()), |lowest| lowest.0);
        let place = match owner.clone() {
            Owner::World => *self.resources.entry(id).or_insert(next),
            owner => *self.others.entry((id, owner)).or_insert(next),
        };
        if place == next {
            let (value, writes, copy) = Default::default();
            let new = Place { id, owner, name, value, writes, copy };
            match self.places.get_mut(place.0) {
                Some(vacant) => {
                    *vacant = new;
                    self.vacant.pop();
                }
                None => self.places.push(new),
            }
        }
        place
    }

    /// Gives up the places of the system parameters that `is_gone` accepts, and returns their values.
    fn vacate(&mut self, is_gone: impl Fn(&StateKey) -> bool) -> Vec<BoxedValue> {
        let mut values = Vec::new();
        for (index, place) in self.places.iter_mut().enumerate() {
            if matches!(&place.owner, Owner::System(key) if is_gone(key)) {
                self.others.remove(&(place.id, std::mem::replace(&mut place.owner, Owner::World)));
                values.extend(place.value.get_mut().take());
                self.vacant.push(Reverse(ResourceId(index)));
            }
        }
        values
    }

    /// Each place that holds a value. Only a value that is `Sync` may be looked into, which `Any`
    /// leaves to the caller: it downcasts to registered types alone.
    pub fn filled(&self) -> impl Iterator<Item = (&Place, &dyn Any)> {
        self.places.iter().filter_map(|place| {
            // SAFETY: it is called through a user's `&World`, so no system is writing.
            let value = unsafe { &*place.value.get() }.as_ref()?;
            Some((place, &**value as &dyn Any))
        })
    }

    /// Each place, empty or not, but those of forgotten systems. They come in no particular order.
    pub fn places_in_use(&self) -> impl Iterator<Item = &Place> {
        self.resources.values().chain(self.others.values()).map(|&place| self.place_at(place))
    }

    /// Empties the `wanted` places.
    pub fn take_all(&mut self, wanted: impl Fn(&Place) -> bool) -> Vec<BoxedValue> {
        self.places.iter_mut().filter(|place| wanted(place)).filter_map(Place::take).collect()
    }

    /// What a place holds, under the same terms as [`filled`](Self::filled).
    pub fn value(&self, place: ResourceId) -> Option<&dyn Any> {
        // SAFETY: it is called through a user's `&World`, so no system is writing.
        Some(&**unsafe { &*self.places[place.0].value.get() }.as_ref()?)
    }

    #[inline]
    pub fn place_at(&self, place: ResourceId) -> &Place {
        &self.places[place.0]
    }

    #[inline]
    pub fn value_mut(&mut self, place: ResourceId) -> &mut Option<BoxedValue> {
        self.places[place.0].value.get_mut()
    }

    /// Gives a resource a value that counts as written at `tick`, and returns the one that it had.
    fn put(&mut self, place: ResourceId, value: BoxedValue, tick: u64) -> Option<BoxedValue> {
        self.places[place.0].writes.note(tick);
        self.value_mut(place).replace(value)
    }

    pub fn take(&mut self, place: ResourceId) -> Option<BoxedValue> {
        self.places[place.0].take()
    }

    fn insert<T: Send + 'static>(&mut self, value: Box<T>, tick: u64) -> Option<Box<T>> {
        let place = self.place::<T>(Owner::World);
        self.put(place, value, tick)?.downcast().ok()
    }

    fn remove<T: Send + 'static>(&mut self) -> Option<Box<T>> {
        let place = self.place::<T>(Owner::World);
        self.take(place)?.downcast().ok()
    }
}

/// The values, which only a system that declared them may use.
impl<'w> WorldCell<'w> {
    #[inline]
    fn content_of(self, place: ResourceId) -> *mut Option<BoxedValue> {
        self.resources().places[place.0].value.get()
    }

    #[inline]
    pub(crate) fn resource_writes(self, place: ResourceId) -> &'w ResourceWrites {
        &self.resources().places[place.0].writes
    }

    /// # Safety
    /// Nothing writes the resource during the call.
    #[inline]
    pub(crate) unsafe fn has_resource(self, place: ResourceId) -> bool {
        // SAFETY: passed on to the caller. Only the box's pointer is read.
        unsafe { &*self.content_of(place) }.is_some()
    }

    /// # Safety
    /// Nothing writes the resource during `'w`.
    #[inline]
    pub(crate) unsafe fn resource<T: Sync + 'static>(self, place: ResourceId) -> Option<&'w T> {
        // SAFETY: passed on to the caller.
        unsafe { &*self.content_of(place) }.as_ref()?.downcast_ref()
    }

    /// # Safety
    /// Nothing else uses the resource during `'w`.
    #[inline]
    pub(crate) unsafe fn resource_mut<T: 'static>(self, place: ResourceId) -> Option<&'w mut T> {
        // SAFETY: passed on to the caller.
        unsafe { &mut *self.content_of(place) }.as_mut()?.downcast_mut()
    }

    /// It panics if the place holds something other than a `T`.
    ///
    /// # Safety
    /// Nothing else uses the place during `'w`.
    #[inline]
    pub(crate) unsafe fn resource_or_default<T: Default + Send + 'static>(
        self,
        place: ResourceId,
    ) -> &'w mut T {
        // SAFETY: passed on to the caller.
        let content = unsafe { &mut *self.content_of(place) };
        let value = content.get_or_insert_with(|| Box::new(T::default()));
        value.downcast_mut().expect("a place holds its own type")
    }
}

impl Drop for Resources {
    fn drop(&mut self) {
        let mut panic = HeldPanic::default();
        for place in self.places.drain(..) {
            panic.catch(|| drop(place));
        }
        panic.resume();
    }
}

impl World {
    /// Drops the state of the system parameters that `is_gone` accepts.
    pub(crate) fn forget_state(&mut self, is_gone: impl Fn(&StateKey) -> bool) {
        for attachment in self.attachments.iter_mut() {
            attachment.forget_parameters(&mut self.resources, &is_gone);
        }
        // Schedules know their readers and places by position, so they must bind again.
        self.identity.epoch += 1;
        for state in self.resources.vacate(is_gone) {
            self.storage.held_panic().catch(|| drop(state));
        }
        self.storage.held_panic().resume();
    }

    /// Each resource of a registered type, as one value, in the order of their names.
    /// O(resources).
    pub fn resource_views(&self) -> Vec<ColumnView<'_>> {
        let resources = self.resources.filled().filter(|(place, _)| place.owner == Owner::World);
        let mut found: Vec<_> = resources
            .filter_map(|(place, value)| {
                let entry = self.registry.find(place.id)?;
                Some(ColumnView::of(entry.clone(), (entry.view)(value)?))
            })
            .collect();
        sorting::sort_by(&mut found, |a, b| a.erased.name().cmp(b.erased.name()));
        found
    }

    /// [`insert_resource`](Self::insert_resource) for one value of the Rust type of `entry`.
    pub(crate) fn insert_erased_resource(&mut self, entry: &Entry, mut value: Box<dyn Values>) {
        assert_eq!(value.as_slice().len(), 1, "a resource is one value");
        let place = self.resources.place_for(entry, &*value, Owner::World);
        let value = value.pop_boxed().expect("it was just counted");
        drop(self.resources.put(place, value, self.storage.tick()));
    }

    /// Stores the world's one value of type `T`, and returns the value that it replaces.
    ///
    /// A resource needs only be `Send`. One that is not `Sync`, such as a channel's receiver, is
    /// reached through [`resource_mut`](Self::resource_mut) and [`ResMut`](crate::ResMut).
    pub fn insert_resource<T: Send + 'static>(&mut self, resource: T) -> Option<T> {
        self.resources.insert(Box::new(resource), self.storage.tick()).map(|old| *old)
    }

    /// Takes a resource out of the world.
    pub fn remove_resource<T: Send + 'static>(&mut self) -> Result<T, Error> {
        let removed = self.resources.remove::<T>();
        removed.map(|old| *old).ok_or_else(Error::missing_resource::<T>)
    }

    /// Borrows a resource. O(1).
    pub fn resource<T: Send + Sync + 'static>(&self) -> Result<&T, Error> {
        let found = self.resources.find::<T>().and_then(|place| self.value_at(place));
        found.ok_or_else(Error::missing_resource::<T>)
    }

    /// What a place holds, if that is a `T`. It is for calls through a user's `&World`.
    #[inline]
    pub(crate) fn value_at<T: Sync + 'static>(&self, place: ResourceId) -> Option<&T> {
        // SAFETY: users cannot reach `&World` while a system writes.
        unsafe { self.as_cell().resource(place) }
    }

    /// Borrows a resource mutably, and counts it as changed. O(1).
    pub fn resource_mut<T: Send + 'static>(&mut self) -> Result<&mut T, Error> {
        let found = self.resources.find::<T>().and_then(|place| self.lend_resource(place));
        found.and_then(|value| value.downcast_mut()).ok_or_else(Error::missing_resource::<T>)
    }

    #[inline]
    fn lend_resource(&mut self, place: ResourceId) -> Option<&mut BoxedValue> {
        let Place { value, writes, .. } = &mut self.resources.places[place.0];
        value.get_mut().as_mut().inspect(|_| writes.note(self.storage.tick()))
    }

    /// Lends out a resource together with the rest of the world.
    ///
    /// The resource is absent from the world during `scope`. It is put back afterwards, even if
    /// `scope` panics, and replaces any that `scope` inserted. It counts as changed.
    ///
    /// ```
    /// # use shoal_ecs::prelude::*;
    /// struct Roster(Vec<Entity>);
    ///
    /// let mut world = World::new();
    /// world.insert_resource(Roster(Vec::new()));
    /// world.resource_scope(|world, roster: &mut Roster| roster.0.push(world.spawn(())))?;
    /// assert_eq!(world.resource::<Roster>()?.0.len(), 1);
    /// # Ok::<(), shoal_ecs::Error>(())
    /// ```
    pub fn resource_scope<T: Send + 'static, R>(
        &mut self,
        scope: impl FnOnce(&mut World, &mut T) -> R,
    ) -> Result<R, Error> {
        let lent = self.resources.remove::<T>();
        let mut lent = lent.ok_or_else(Error::missing_resource::<T>)?;
        let mut panic = HeldPanic::default();
        let outcome = panic.catch(|| scope(self, &mut lent));
        panic.catch(|| drop(self.resources.insert(lent, self.storage.tick())));
        match outcome {
            Some(result) => Ok(panic.resume_or_return(result)),
            None => std::panic::resume_unwind(panic.take().expect("the scope panicked")),
        }
    }
}
