//! Telling hooks, attachments and indexes about components that come and go.

use std::{
    collections::VecDeque,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::edges::{Edge, EditFields};
use crate::{
    CommandBuffer, Component, Entity,
    storage::{Audience, Cell, Field, Location, Passage},
    types::{
        component::{Catalog, ComponentId, Slice},
        guarded::Guarded,
        panic::HeldPanic,
    },
    world::{Attachments, Despawn, World, access::stored_value},
};

/// Takes the stored value, and for a replacement the incoming one.
type Hook = Arc<dyn Fn(Entity, [Slice<'_>; 2], &mut CommandBuffer) + Send + Sync>;

#[derive(Clone, Default)]
pub(in crate::world) struct Hooks {
    pub on_add: Vec<Hook>,
    pub on_replace: Vec<Hook>,
    pub on_remove: Vec<Hook>,
}

impl Hooks {
    pub fn erase<T: Component>(
        hook: impl Fn(Entity, &T, &mut CommandBuffer) + Send + Sync + 'static,
    ) -> Hook {
        Self::erase_pair(move |entity, value, _, commands| hook(entity, value, commands))
    }

    pub fn erase_pair<T: Component>(
        hook: impl Fn(Entity, &T, &T, &mut CommandBuffer) + Send + Sync + 'static,
    ) -> Hook {
        let hook = Guarded::new(hook);
        Arc::new(move |entity, values, commands| {
            let [old, new] = values.map(|value| &value.typed::<T>()[0]);
            hook(entity, old, new, commands);
        })
    }
}

#[derive(Default)]
pub(crate) struct Observers {
    hooks: FxHashMap<ComponentId, Hooks>,
    /// The components with a removal hook, in the order that they were configured.
    on_despawn: Vec<ComponentId>,
    /// Reached only through `get_mut`; the lock is what makes the world `Sync`.
    queued: Mutex<CommandBuffer>,
    /// Alive while the queue is being applied. A flag could stay set if a command swapped worlds.
    flushing: Weak<()>,
}

impl Observers {
    pub(in crate::world) fn set_hooks(&mut self, component: ComponentId, hooks: Hooks) {
        if !hooks.on_remove.is_empty() {
            self.on_despawn.push(component);
        }
        if !(hooks.on_add.is_empty() && hooks.on_replace.is_empty() && hooks.on_remove.is_empty()) {
            self.hooks.insert(component, hooks);
        }
    }

    pub fn audience_of(
        &self,
        edit: &EditFields,
        attachments: &Attachments,
        catalog: &Catalog,
    ) -> Audience {
        let components = || edit.removed.iter().chain(&edit.inserted).map(|field| field.component);
        let is_observed = |component| {
            self.hooks.contains_key(&component) || attachments.watch_removals_of(component)
        };
        Audience {
            observers: components().any(is_observed),
            indexes: components().any(|component| catalog[component].indexed),
        }
    }

    pub fn has_removal_hook(&self, component: ComponentId) -> bool {
        self.hooks.get(&component).is_some_and(|hooks| !hooks.on_remove.is_empty())
    }

    pub fn same_hooks(&self) -> Self {
        Self { hooks: self.hooks.clone(), on_despawn: self.on_despawn.clone(), ..Self::default() }
    }
}

impl World {
    #[inline(always)]
    pub(in crate::world) fn despawns_are_observed(&self) -> bool {
        !self.observers.on_despawn.is_empty() || self.attachments.watch_despawns()
    }

    pub(crate) fn cell_of(&self, entity: Entity, component: ComponentId) -> Option<Cell<'_>> {
        let at = self.storage.locate(entity)?;
        self.storage.cell(entity, at, component, &self.catalog)
    }

    /// Calls some hooks of `component` if the entity has a value of it. Returns whether it has.
    fn call_hooks(
        &mut self,
        pick: fn(&Hooks) -> &[Hook],
        entity: Entity,
        component: ComponentId,
        incoming: Option<Slice<'_>>,
    ) -> bool {
        let Some(stored) = stored_value(&self.storage, &self.catalog, entity, component) else {
            return false;
        };
        let Observers { hooks, queued, .. } = &mut self.observers;
        let mut panic = HeldPanic::default();
        for hook in hooks.get(&component).map(pick).unwrap_or_default() {
            let values = [stored, incoming.unwrap_or(stored)];
            panic.catch(|| hook(entity, values, queued.get_mut()));
        }
        self.storage.held_panic().absorb(&mut panic);
        true
    }

    fn call_removal_hooks(&mut self, entity: Entity, component: ComponentId) -> bool {
        self.call_hooks(|hooks| &hooks.on_remove, entity, component, None)
    }

    fn announce_removal(&mut self, entity: Entity, component: ComponentId) {
        if self.call_removal_hooks(entity, component) {
            self.attachments.on_removals(&[entity], component);
        }
    }

    /// Adds to `doomed` the entities that should die with this one.
    pub(in crate::world) fn announce_despawn(
        &mut self,
        entity: Entity,
        at: Location,
        doomed: &mut VecDeque<Entity>,
    ) {
        for index in 0..self.observers.on_despawn.len() {
            self.call_removal_hooks(entity, self.observers.on_despawn[index]);
        }
        let has = |component| self.storage.cell(entity, at, component, &self.catalog).is_some();
        let roster = self.storage.roster();
        self.attachments.on_despawn(&mut Despawn { entity, has: &has, roster, doomed });
    }

    /// Announces what an edit is about to remove or replace, and returns what it replaces.
    /// `incoming` gives the value of an inserted field.
    pub(in crate::world) fn announce_leaving<'v>(
        &mut self,
        entity: Entity,
        edge: Edge,
        incoming: &dyn Fn(Field, &Catalog) -> Slice<'v>,
    ) -> Vec<ComponentId> {
        let audience = self.edges[edge].audience();
        if audience.indexes {
            self.index_edit(entity, edge, Passage::Leaving);
        }
        if !audience.observers {
            return Vec::new();
        }
        for index in 0..self.edges[edge].removed().len() {
            self.announce_removal(entity, self.edges[edge].removed()[index].component);
        }
        let mut replaced = Vec::new();
        for index in 0..self.edges[edge].inserted().len() {
            let transition = &self.edges[edge];
            let field = transition.inserted()[index];
            if transition.removed().iter().all(|removed| removed.component != field.component) {
                let incoming = Some(incoming(field, &self.catalog));
                let had_one =
                    self.call_hooks(|hooks| &hooks.on_replace, entity, field.component, incoming);
                replaced.extend(had_one.then_some(field.component));
            }
        }
        replaced
    }

    #[inline(never)]
    pub(in crate::world) fn announce_added(
        &mut self,
        entity: Entity,
        edge: Edge,
        replaced: &[ComponentId],
    ) {
        let audience = self.edges[edge].audience();
        if audience.indexes {
            self.index_edit(entity, edge, Passage::Arrived);
        }
        if !audience.observers {
            return;
        }
        for index in 0..self.edges[edge].inserted().len() {
            let component = self.edges[edge].inserted()[index].component;
            if !replaced.contains(&component) {
                self.call_hooks(|hooks| &hooks.on_add, entity, component, None);
            }
        }
    }

    /// Applies what hooks have queued. It never unwinds: a panic is held.
    #[inline(always)]
    pub(crate) fn flush_hook_commands(&mut self) {
        if !self.observers.queued.get_mut().is_empty() {
            self.apply_hook_commands();
        }
    }

    /// Commands that set off further hooks wait for the next round, so chains use no stack.
    #[cold]
    fn apply_hook_commands(&mut self) {
        if self.observers.flushing.strong_count() > 0 {
            return;
        }
        let flushing = Arc::new(());
        let mut panic = std::mem::take(self.storage.held_panic());
        let mut round = CommandBuffer::new();
        loop {
            std::mem::swap(&mut round, self.observers.queued.get_mut());
            if round.is_empty() {
                break;
            }
            self.observers.flushing = Arc::downgrade(&flushing);
            panic.catch(|| round.apply(self));
        }
        *self.storage.held_panic() = panic;
    }
}
