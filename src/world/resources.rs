//! Values that belong to the world as a whole: resources, and the state of systems.
//!
//! Invariants:
//! - A slot is never removed, and only ever holds what its type and owner say.
//! - A value is shared only if its type is `Sync`. Through `&Resources` it is written only by a
//!   system that declared so, which the schedule keeps apart from its other users.
#![allow(unsafe_code)]

use std::{
    any::{Any, TypeId, type_name},
    cell::UnsafeCell,
    sync::Arc,
};

use rustc_hash::FxHashMap;

use super::World;
use crate::{Error, interactions::events::Channel, types::panic::HeldPanic};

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

/// What a slot for some type `T` is for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Owner {
    /// The resource `T`.
    World,
    /// The `Channel` of events of type `T`.
    Events,
    /// A `T` that belongs to one system.
    System(StateKey),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct SlotId(usize);

pub(crate) type BoxedValue = Box<dyn Any + Send>;

pub(crate) struct Slot {
    pub id: TypeId,
    pub owner: Owner,
    pub name: &'static str,
    value: UnsafeCell<Option<BoxedValue>>,
}

#[derive(Default)]
pub(crate) struct Resources {
    slots: Vec<Slot>,
    resources: FxHashMap<TypeId, SlotId>,
    others: FxHashMap<(TypeId, Owner), SlotId>,
    /// The slots of events, which every step visits.
    channels: Vec<SlotId>,
}

// SAFETY: the invariants above keep a value that is not `Sync` to one thread at a time.
unsafe impl Sync for Resources {}

impl Resources {
    #[inline]
    pub fn find<T: 'static>(&self) -> Option<SlotId> {
        self.resources.get(&TypeId::of::<T>()).copied()
    }

    /// Makes an empty slot if there is none.
    pub fn slot<T: 'static>(&mut self, owner: Owner) -> SlotId {
        self.erased_slot(TypeId::of::<T>(), type_name::<T>(), owner)
    }

    pub fn erased_slot(&mut self, id: TypeId, name: &'static str, owner: Owner) -> SlotId {
        let next = SlotId(self.slots.len());
        let slot = match owner.clone() {
            Owner::World => *self.resources.entry(id).or_insert(next),
            owner => *self.others.entry((id, owner)).or_insert(next),
        };
        if slot == next {
            self.channels.extend((owner == Owner::Events).then_some(slot));
            let value = UnsafeCell::new(None);
            self.slots.push(Slot { id, owner, name, value });
        }
        slot
    }

    /// Each slot that holds a value. Only a value that is `Sync` may be looked into, which `Any`
    /// leaves to the caller: it downcasts to registered types alone.
    pub fn filled(&self) -> impl Iterator<Item = (&Slot, &dyn Any)> {
        // SAFETY: it is called through a user's `&World`, so no system is writing.
        self.slots
            .iter()
            .filter_map(|slot| Some((slot, &**unsafe { &*slot.value.get() }.as_ref()? as &dyn Any)))
    }

    #[inline]
    pub fn for_each_channel(&mut self, mut visit: impl FnMut(&mut Channel)) {
        for slot in &self.channels {
            if let Some(channel) = self.slots[slot.0].value.get_mut() {
                visit(channel.downcast_mut().expect("an event slot holds a channel"));
            }
        }
    }

    /// Empties the `wanted` slots.
    pub fn take_all(&mut self, wanted: impl Fn(&Slot) -> bool) -> Vec<BoxedValue> {
        self.slots
            .iter_mut()
            .filter(|slot| wanted(slot))
            .filter_map(|slot| slot.value.get_mut().take())
            .collect()
    }

    pub fn name(&self, slot: SlotId) -> &'static str {
        self.slots[slot.0].name
    }

    /// # Safety
    /// Nothing writes the slot meanwhile.
    #[inline]
    pub unsafe fn is_filled(&self, slot: SlotId) -> bool {
        // SAFETY: passed on to the caller. Only the box's pointer is read.
        unsafe { (*self.slots[slot.0].value.get()).is_some() }
    }

    /// # Safety
    /// Nothing writes the slot while the result lives.
    #[inline]
    pub unsafe fn get<T: Sync + 'static>(&self, slot: SlotId) -> Option<&T> {
        // SAFETY: passed on to the caller.
        unsafe { (*self.slots[slot.0].value.get()).as_ref()?.downcast_ref() }
    }

    /// # Safety
    /// Nothing else uses the slot while the result lives.
    #[inline]
    #[expect(clippy::mut_from_ref, reason = "the caller proves exclusive access")]
    unsafe fn entry(&self, slot: SlotId) -> &mut Option<BoxedValue> {
        // SAFETY: passed on to the caller.
        unsafe { &mut *self.slots[slot.0].value.get() }
    }

    /// # Safety
    /// Nothing else uses the slot while the result lives.
    #[inline]
    #[expect(clippy::mut_from_ref, reason = "the caller proves exclusive access")]
    pub unsafe fn get_unique<T: 'static>(&self, slot: SlotId) -> Option<&mut T> {
        // SAFETY: passed on to the caller.
        unsafe { self.entry(slot) }.as_mut()?.downcast_mut()
    }

    /// # Safety
    /// The slot is one of `T`, and nothing else uses it while the result lives.
    #[inline]
    #[expect(clippy::mut_from_ref, reason = "the caller proves exclusive access")]
    pub unsafe fn get_or_default<T: Default + Send + 'static>(&self, slot: SlotId) -> &mut T {
        // SAFETY: passed on to the caller.
        let value = unsafe { self.entry(slot) }.get_or_insert_with(|| Box::new(T::default()));
        value.downcast_mut().expect("a slot holds its own type")
    }

    #[inline]
    pub fn value_mut(&mut self, slot: SlotId) -> &mut Option<BoxedValue> {
        self.slots[slot.0].value.get_mut()
    }

    fn replace<T: Send + 'static>(&mut self, value: Option<Box<T>>) -> Option<Box<T>> {
        let slot = self.slot::<T>(Owner::World);
        let value = value.map(|value| value as BoxedValue);
        let old = std::mem::replace(self.value_mut(slot), value);
        old?.downcast().ok()
    }
}

impl Drop for Resources {
    fn drop(&mut self) {
        let mut panic = HeldPanic::default();
        for slot in self.slots.drain(..) {
            panic.catch(|| drop(slot));
        }
        panic.resume();
    }
}

impl World {
    /// Stores the world's one value of type `T`, and returns the value that it replaces.
    ///
    /// A resource needs only be `Send`. One that is not `Sync`, such as a channel's receiver, is
    /// reached through [`resource_mut`](Self::resource_mut) and [`ResMut`](crate::ResMut).
    pub fn insert_resource<T: Send + 'static>(&mut self, resource: T) -> Option<T> {
        self.resources.replace(Some(Box::new(resource))).map(|old| *old)
    }

    /// Takes a resource out of the world.
    pub fn remove_resource<T: Send + 'static>(&mut self) -> Result<T, Error> {
        let removed = self.resources.replace::<T>(None);
        removed.map(|old| *old).ok_or_else(Error::missing_resource::<T>)
    }

    /// Borrows a resource. O(1).
    pub fn resource<T: Send + Sync + 'static>(&self) -> Result<&T, Error> {
        // SAFETY: users cannot reach `&World` while a system writes.
        let find = || unsafe { self.resources.get(self.resources.find::<T>()?) };
        find().ok_or_else(Error::missing_resource::<T>)
    }

    /// Borrows a resource mutably. O(1).
    pub fn resource_mut<T: Send + 'static>(&mut self) -> Result<&mut T, Error> {
        let slot = self.resources.find::<T>();
        slot.and_then(|slot| self.resources.value_mut(slot).as_mut()?.downcast_mut())
            .ok_or_else(Error::missing_resource::<T>)
    }

    /// Lends out a resource together with the rest of the world.
    ///
    /// The resource is absent from the world during `scope`. It is put back afterwards, even if
    /// `scope` panics, and replaces any that `scope` inserted.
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
        let lent = self.resources.replace::<T>(None);
        let mut lent = lent.ok_or_else(Error::missing_resource::<T>)?;
        let mut panic = HeldPanic::default();
        let outcome = panic.catch(|| scope(self, &mut lent));
        panic.catch(|| drop(self.resources.replace(Some(lent))));
        match outcome {
            Some(result) => Ok(panic.resume_or_return(result)),
            None => std::panic::resume_unwind(panic.take().expect("the scope panicked")),
        }
    }
}
