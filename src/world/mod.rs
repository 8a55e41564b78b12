//! The world: entities, their components, and resources.

mod access;
mod bytes;
mod cell;
pub(crate) mod commands;
mod config;
mod edits;
mod erased;
mod inspection;
#[cfg(test)]
mod internal_tests;
pub(crate) mod query;
mod registration;
mod resources;
mod switches;

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

pub use cell::WorldCell;
pub use config::ComponentConfig;
#[cfg(feature = "prefab")]
pub(crate) use edits::clones::Prototype;
pub use edits::spawn::Spawned;
pub use inspection::stats::{ArchetypeStats, WorldStats};
pub(crate) use resources::{Owner, Resources, SlotId, StateKey, SystemKey};
pub(crate) use switches::{NameSet, Switches};
#[cfg(feature = "save")]
pub(crate) use {edits::edges::EditFields, edits::edges::resolve_fields, edits::transfer::lay_out};

use crate::{
    Entity, Error, WorldOptions,
    interactions::relations::RelationStore,
    storage::{Location, Storage},
    types::{
        component::{Catalog, ComponentId, ValueType},
        error::Misuse,
        registry::Registry,
    },
    world::{
        commands::PendingTable,
        query::{Instructions, PlanCache},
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
    pub(crate) edges: edits::edges::Edges,
    pub(crate) observers: edits::observers::Observers,
    pub(crate) resources: Resources,
    pub(crate) registry: Registry,
    pub(crate) relations: RelationStore,
    pub(crate) switches: Switches,
    /// The systems that it knew before a restore or a load. They can still be switched, but like
    /// registrations they are not state.
    pub(crate) former_systems: NameSet,
    /// What clears each one-frame component, in the order that they were configured.
    pub(crate) end_of_step: Vec<fn(&mut World)>,
    pub(crate) plans: PlanCache,
    /// What the buffer that is running a closure has spawned so far.
    pub(crate) pending: Option<Arc<PendingTable>>,
    pub(crate) identity: Identity,
    pub(crate) options: WorldOptions,
    pub(crate) instructions: Instructions,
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
            observers: edits::observers::Observers::default(),
            resources: Resources::default(),
            registry,
            relations: RelationStore::default(),
            switches: Switches::default(),
            former_systems: NameSet::default(),
            end_of_step: Vec::new(),
            plans: PlanCache::default(),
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
        self.storage.panic.resume();
    }
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("World")
            .field("entities", &self.len())
            .field("archetypes", &self.storage.archetypes.len())
            .finish_non_exhaustive()
    }
}
