//! Handling triggers, and those that they lead to.
//!
//! They go depth first. So what a trigger leads to does not depend on what else is waiting, and an
//! endless cascade shows in its depth before it has filled the memory. The stack is a list, so a long
//! cascade cannot overflow the thread's.

use std::{
    any::{Any, type_name},
    sync::Arc,
};

use crate::{
    Entity, World,
    types::{names::short, panic::HeldPanic},
};

/// How much deeper a cascade may go than one that passes through every entity once.
const SPARE_DEPTH: usize = 1 << 16;
/// How many triggers may wait: the first number, and the second for each entity.
const MOST_WAITING: (usize, usize) = (1 << 20, 32);

pub(super) struct Trigger {
    target: Entity,
    event: Box<dyn Any + Send + Sync>,
    event_name: &'static str,
    /// How many triggers led to it, one after another.
    depth: usize,
}

impl Trigger {
    #[inline]
    pub fn new<E: Send + Sync + 'static>(target: Entity, event: E) -> Self {
        Self { target, event: Box::new(event), event_name: type_name::<E>(), depth: 0 }
    }

    fn discard(self, panic: &mut HeldPanic) {
        panic.catch(|| drop(self));
    }
}

/// The triggers that have yet to be handled. There are none between calls on a world, so they are in
/// no snapshot.
#[derive(Default)]
pub(in crate::world) struct Cascade {
    /// Those since the last one was taken up, in the order that they came.
    new: Vec<Trigger>,
    /// The older ones, with the next at the end.
    stack: Vec<Trigger>,
    /// Shared while a trigger is being handled. A flag could stay set if an observer swapped worlds.
    busy: Option<Arc<()>>,
}

impl Cascade {
    fn is_busy(&self) -> bool {
        self.busy.as_ref().is_some_and(|busy| Arc::strong_count(busy) > 1)
    }

    /// Gives the new triggers their `depth`, and takes the one whose turn it is.
    fn next(&mut self, depth: usize) -> Option<Trigger> {
        self.stack.extend(self.new.drain(..).rev().map(|trigger| Trigger { depth, ..trigger }));
        self.stack.pop()
    }

    fn is_endless(&self, depth: usize, entities_at_start: usize, entities: usize) -> bool {
        let most_waiting = MOST_WAITING.1.saturating_mul(entities).saturating_add(MOST_WAITING.0);
        depth > entities_at_start.saturating_add(SPARE_DEPTH) || self.stack.len() > most_waiting
    }

    /// Drops `last` and the rest of its cascade. Triggers that no observer made are not part of it.
    #[cold]
    fn cut_off(&mut self, last: Trigger, panic: &mut HeldPanic) {
        let (event, depth, waiting) = (short(last.event_name), last.depth, self.stack.len());
        panic.catch(|| {
            panic!(
                "observers trigger each other without end: a `{event}` for entity {} is {depth} \
                 triggers deep, with {waiting} more waiting; have an observer stop at an entity \
                 that it has already handled",
                last.target
            )
        });
        last.discard(panic);
        while let Some(trigger) = self.stack.pop_if(|trigger| trigger.depth > 0) {
            trigger.discard(panic);
        }
    }

    /// Gives back the memory of a large cascade.
    fn shrink(&mut self) {
        const KEPT: usize = 1024;
        self.new.shrink_to(KEPT);
        self.stack.shrink_to(KEPT);
    }
}

impl Drop for Cascade {
    fn drop(&mut self) {
        let mut panic = HeldPanic::default();
        self.new.drain(..).chain(self.stack.drain(..)).for_each(|left| left.discard(&mut panic));
        panic.resume();
    }
}

impl World {
    /// Returns whether the target is alive. It never unwinds: a panic is held.
    pub(super) fn trigger_unsettled(&mut self, trigger: Trigger) -> bool {
        if !self.contains(trigger.target) {
            trigger.discard(self.storage.held_panic());
            return false;
        }
        self.cascade.new.push(trigger);
        self.handle_triggers();
        true
    }

    /// Handles the new triggers, unless a call further out is going to. It never unwinds: a panic is
    /// held.
    pub(in crate::world) fn handle_triggers(&mut self) {
        if self.cascade.new.is_empty() || self.cascade.is_busy() || self.hook_queue.is_flushing() {
            return;
        }
        // Otherwise an observer's first call on the world would resume an earlier panic.
        let mut panic = std::mem::take(self.storage.held_panic());
        let (mut depth, mut entities_at_start) = (0, self.len());
        while let Some(trigger) = self.cascade.next(depth) {
            depth = trigger.depth + 1;
            if trigger.depth == 0 {
                entities_at_start = self.len();
            } else if self.cascade.is_endless(trigger.depth, entities_at_start, self.len()) {
                self.cascade.cut_off(trigger, &mut panic);
                continue;
            }
            self.call_observers(trigger, &mut panic);
        }
        self.cascade.shrink();
        *self.storage.held_panic() = panic;
    }

    fn call_observers(&mut self, mut trigger: Trigger, panic: &mut HeldPanic) {
        let event: &mut dyn Any = &mut *trigger.event;
        let lineup = self.event_observers.0.get(&(*event).type_id()).cloned();
        for observer in lineup.iter().flat_map(|lineup| lineup.iter()) {
            if !self.contains(trigger.target) {
                break;
            }
            let _busy = self.cascade.busy.get_or_insert_default().clone();
            panic.catch(|| observer(self, trigger.target, event));
            panic.absorb(self.storage.held_panic());
        }
        trigger.discard(panic);
        // If an observer replaced the world, this holds the last of the observers.
        panic.catch(|| drop(lineup));
    }
}
