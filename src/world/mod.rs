//! The world: entities, their components, and resources.

mod access;
mod attachments;
mod cell;
pub(crate) mod commands;
mod config;
mod edits;
mod erased;
mod indexes;
mod inspection;
mod lent_locals;
mod lineup;
mod observers;
pub(crate) mod query;
mod registration;
mod resource_writes;
mod resources;

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

pub(crate) use attachments::{ATTACHMENT_COUNT, Attachment, Attachments, Callbacks, Despawn};
pub use cell::WorldCell;
pub use config::ComponentConfig;
pub use edits::spawn::Spawned;
pub use erased::EntityBuilder;
#[cfg(feature = "save")]
pub(crate) use erased::{HookCommands, RowWriter, as_sources};
pub(crate) use indexes::{Index, Indexes, KeyRows, Keys, NewIndex, UidIndex};
pub use inspection::stats::{ArchetypeStats, WorldStats};
pub(crate) use lent_locals::LentLocal;
pub(crate) use resource_writes::ResourceWrites;
pub(crate) use resources::{Owner, Place, ResourceId, Resources, StateKey, SystemKey};

use crate::{
    Entity, Error, WorldOptions,
    storage::{Location, Storage},
    types::{
        component::{Catalog, ComponentId, ValueType},
        error::Misuse,
        registry::Registry,
    },
    world::{
        commands::PendingTable,
        query::{Instructions, PlanCache, ShortcutsByType},
    },
};

/// Entities, their components, and resources.
///
/// ```
/// use shoal_ecs::prelude::*;
///
/// struct Health(i32);
/// struct Poisoned;
///
/// let mut world = World::new();
/// let hero = world.spawn((Health(3),));
/// world.insert_one(hero, Poisoned)?;
/// for health in world.query_mut::<&mut Health>().filtered::<With<Poisoned>>() {
///     health.0 -= 1;
/// }
/// assert_eq!(world.get::<Health>(hero)?.0, 2);
/// # Ok::<(), shoal_ecs::Error>(())
/// ```
///
/// If a component's destructor or hook panics, the call that ran it still completes, and the
/// panic resumes afterwards. The world stays whole.
pub struct World {
    pub(crate) storage: Storage,
    pub(crate) catalog: Catalog,
    pub(crate) resources: Resources,
    pub(crate) registry: Registry,
    pub(crate) attachments: Attachments,
    pub(crate) indexes: Indexes,
    edges: edits::edges::Edges,
    hooks: edits::hooks::Hooks,
    hook_queue: edits::hooks::HookQueue,
    event_observers: observers::Observers,
    cascade: observers::Cascade,
    /// The state that running `&mut World` systems have taken out of `resources`.
    lent_locals: Vec<Arc<LentLocal>>,
    /// What clears each one-frame component, in the order that they were configured.
    one_frame: Vec<fn(&mut World)>,
    plans: PlanCache,
    shortcuts: ShortcutsByType,
    /// What the buffer that is running a closure has spawned so far.
    pending: Option<Arc<PendingTable>>,
    identity: Identity,
    pub(crate) options: WorldOptions,
    instructions: Instructions,
}

/// What a cache outside the world checks before it trusts itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Identity {
    pub world: u64,
    /// Changes when the archetype list or the state of systems is replaced.
    pub epoch: u64,
}

/// A number that no other call in this process returns. It is only ever compared for equality,
/// so it cannot leak into results.
pub(crate) fn unique_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

impl World {
    /// An empty world. The public constructors give it the built-in registrations of all layers.
    pub(crate) fn assemble(options: WorldOptions, registry: Registry) -> Self {
        Self {
            storage: Storage::new(&options),
            catalog: Catalog::default(),
            edges: edits::edges::Edges::default(),
            hooks: edits::hooks::Hooks::default(),
            hook_queue: edits::hooks::HookQueue::default(),
            event_observers: observers::Observers::default(),
            cascade: observers::Cascade::default(),
            lent_locals: Vec::new(),
            resources: Resources::default(),
            registry,
            attachments: Attachments::default(),
            indexes: Indexes::default(),
            one_frame: Vec::new(),
            plans: PlanCache::default(),
            shortcuts: ShortcutsByType::default(),
            pending: None,
            identity: Identity { world: unique_number(), epoch: 0 },
            instructions: Instructions::detect(options.portable),
            options,
        }
    }

    /// An empty world with the same options, and only the built-in registrations.
    pub(crate) fn blank(&self) -> Self {
        Self::assemble(self.options, self.registry.built_in_only())
    }

    /// A world with the same settings and registrations, and no state.
    pub(crate) fn with_same_settings(&self) -> Self {
        // Every field is named, so that a new one has to be sorted into a group.
        let Self {
            // Settings.
            catalog,
            registry,
            hooks,
            event_observers,
            indexes,
            one_frame,
            options,
            // State, which a snapshot holds.
            storage: _,
            resources: _,
            attachments: _,
            // Caches, and what belongs to this one world.
            edges: _,
            hook_queue: _,
            cascade: _,
            lent_locals: _,
            plans: _,
            shortcuts: _,
            pending: _,
            identity: _,
            instructions: _,
        } = self;
        let mut world = Self::assemble(*options, registry.clone());
        world.catalog = catalog.clone();
        world.storage.open_sparse_sets(catalog);
        world.hooks = hooks.clone();
        world.event_observers = event_observers.clone();
        world.indexes = indexes.blank();
        world.one_frame = one_frame.clone();
        world
    }

    #[inline]
    pub(crate) fn identity(&self) -> Identity {
        self.identity
    }

    /// Cached edges record which removals are watched.
    pub(crate) fn forget_edges(&mut self) {
        self.edges.clear();
    }

    /// Makes every cache start afresh, in the world and outside it. Plans need not: the storage's
    /// version tells them what has changed.
    pub(crate) fn forget_caches(&mut self) {
        self.forget_edges();
        self.identity.epoch += 1;
    }

    #[inline]
    pub(crate) fn end_step(&mut self) {
        // By index, since what a hook queues may configure another type or replace the world.
        let mut cleared = 0;
        while let Some(&clear) = self.one_frame.get(cleared) {
            clear(self);
            cleared += 1;
        }
        self.attachments.end_step(&mut self.resources);
    }

    /// For a step that a panic or its caller cut short.
    pub(crate) fn abandon_step(&mut self) {
        self.storage.cancel_reserved();
        self.attachments.iter_mut().for_each(|one| one.abandon_step(&mut self.resources));
    }

    /// The options that it was made with.
    pub fn options(&self) -> WorldOptions {
        self.options
    }

    /// The number of live entities.
    #[inline]
    pub fn len(&self) -> usize {
        self.storage.len()
    }

    /// Whether no entity is alive.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether `entity` is alive. O(1).
    #[inline]
    pub fn contains(&self, entity: Entity) -> bool {
        self.storage.locate(entity).is_some()
    }

    #[inline(always)]
    pub(crate) fn locate(&self, entity: Entity) -> Result<Location, Error> {
        match self.storage.locate(entity) {
            Some(location) => Ok(location),
            None => Err(Error::DeadEntity(entity)),
        }
    }

    pub(crate) fn meet(&mut self, value: &ValueType) -> Result<ComponentId, Misuse> {
        self.storage.meet(&mut self.catalog, value)
    }

    /// Ends every public call that changes rows: applies what hooks queued, then resumes any
    /// panic that was held.
    #[inline(always)]
    pub(crate) fn settle(&mut self) {
        self.flush_hook_commands();
        self.storage.held_panic().resume();
    }
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("World")
            .field("entities", &self.len())
            .field("archetypes", &self.storage.archetypes().len())
            .finish_non_exhaustive()
    }
}
