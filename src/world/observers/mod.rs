//! Observers: functions that handle a *trigger*, which is an event aimed at one entity.

mod cascade;

use std::{
    any::{Any, TypeId, type_name},
    sync::Arc,
};

use rustc_hash::FxHashMap;

pub(super) use self::cascade::Cascade;
use self::cascade::Trigger;
use super::{
    World,
    lineup::{Lineup, Rank},
};
use crate::{CommandBuffer, CommandTarget, Entity, Error, types::guarded::Guarded};

type Observer = Arc<dyn Fn(&mut World, Entity, &mut dyn Any) + Send + Sync>;

/// By the type of event. A lineup is shared so that its observers can take the whole world.
#[derive(Clone, Default)]
pub(super) struct Observers(FxHashMap<TypeId, Arc<Lineup<Observer>>>);

impl World {
    /// Calls `observer` with the world, the target and the event for each `E` that is
    /// [triggered](Self::trigger). O(observers of `E`).
    ///
    /// The observers of one type are called by `priority`, lowest first, and then by `name`, so the
    /// order in which they were added has no effect. Each sees the event as those before it left it,
    /// and is called only while the target is alive.
    ///
    /// Like a hook, an observer is a setting: a restore or a load leaves it, and a fork shares it.
    /// So keep what it has to remember in the world, and not in what it captures.
    ///
    /// ```
    /// # use shoal_ecs::prelude::*;
    /// struct Health(i32);
    /// struct Hit(i32);
    ///
    /// let mut world = World::new();
    /// world.observe("wounds", 0, |world, target, hit: &mut Hit| {
    ///     if let Ok(health) = world.get_mut::<Health>(target) {
    ///         health.0 -= hit.0;
    ///     }
    /// })?;
    /// world.observe("armour", -1, |_, _, hit: &mut Hit| hit.0 /= 2)?;
    ///
    /// let knight = world.spawn((Health(10),));
    /// world.trigger(knight, Hit(6))?;
    /// assert_eq!(world.get::<Health>(knight)?.0, 7);
    /// # Ok::<(), shoal_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `E` has an observer of this name.
    pub fn observe<E: Send + Sync + 'static>(
        &mut self,
        name: &str,
        priority: i32,
        observer: impl Fn(&mut World, Entity, &mut E) + Send + Sync + 'static,
    ) -> Result<(), Error> {
        let observer = Guarded::new(observer);
        let observer: Observer = Arc::new(move |world, target, event| {
            observer(world, target, event.downcast_mut().expect("observers are kept by type"));
        });
        self.add_observer(TypeId::of::<E>(), type_name::<E>(), Rank::new(name, priority), observer)
    }

    fn add_observer(
        &mut self,
        event: TypeId,
        event_name: &str,
        rank: Rank,
        observer: Observer,
    ) -> Result<(), Error> {
        let lineup = Arc::make_mut(self.event_observers.0.entry(event).or_default());
        Ok(lineup.add(rank, observer, "observer", event_name)?)
    }

    /// Hands `event` to the [observers](Self::observe) of its type, and returns once they and all that
    /// they trigger are done. It costs one allocation, and a lookup for each observer.
    ///
    /// Inside an observer it returns at once. The event is then handled after the present one has been
    /// to all its observers, and ahead of any that was waiting before.
    ///
    /// # Errors
    /// If `target` is dead.
    ///
    /// # Panics
    /// If an observer panics, the others still run, and the first panic resumes at the end. It also
    /// panics if triggers lead to each other without end, and drops those that were left.
    pub fn trigger<E: Send + Sync + 'static>(
        &mut self,
        target: Entity,
        event: E,
    ) -> Result<(), Error> {
        let is_alive = self.trigger_unsettled(Trigger::new(target, event));
        self.storage.held_panic().resume();
        if is_alive { Ok(()) } else { Err(Error::DeadEntity(target)) }
    }
}

impl CommandBuffer {
    /// Records a [`World::trigger`], whose observers run before the next command. It is skipped if
    /// the entity is dead by then. An observer that panics does not stop the buffer.
    ///
    /// From a hook, the observers run once all that hooks have queued is applied.
    pub fn trigger<E: Send + Sync + 'static>(
        &mut self,
        target: impl Into<CommandTarget>,
        event: E,
    ) {
        self.record_call(target.into(), |target, world| {
            world.trigger_unsettled(Trigger::new(target, event))
        });
    }
}
