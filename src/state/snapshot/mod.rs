//! Snapshots: everything that affects the next step, kept in memory.
//!
//! Invariant: a storage image is restored only into a world whose catalog starts with the same
//! descriptors, and whose chunks are the same size.
#![allow(unsafe_code)]

mod diff;
mod hash;

use std::{fmt, sync::Arc};

pub use diff::{Difference, DifferenceKind};
#[cfg(feature = "save")]
pub(crate) use hash::NamedTable;
pub(super) use hash::digest;

use super::parts::Parts;
use crate::{
    Error, World,
    storage::{Copier, StorageImage, TableImage},
    types::{
        component::{ComponentId, Descriptor},
        error::Misuse,
        registry::Sharing,
    },
};

/// A world as it was, from [`World::snapshot`]. Cloning one is O(1).
///
/// ```
/// use shoal_ecs::prelude::*;
///
/// #[derive(Clone, Copy, Hash)]
/// struct Health(i32);
///
/// let mut world = World::new();
/// world.register::<Health>("Health").copy().hash();
/// let hero = world.spawn((Health(3),));
/// let (before, hash) = (world.snapshot()?, world.state_hash()?);
///
/// world.despawn(hero)?;
/// let ghost = world.spawn(());
/// world.restore(&before)?;
/// assert_eq!(world.state_hash()?, hash);
///
/// world.despawn(hero)?;
/// assert_eq!(world.spawn(()), ghost); // even the ids repeat
/// # Ok::<(), shoal_ecs::Error>(())
/// ```
#[derive(Clone)]
pub struct Snapshot(Arc<Image>);

struct Image {
    chunk_shift: u32,
    descriptors: Vec<Descriptor>,
    storage: StorageImage,
    state: Parts,
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").field("entities", &self.0.storage.len()).finish_non_exhaustive()
    }
}

impl World {
    /// Captures entities, ids, row order, resources, events, links, ticks and the state of systems.
    ///
    /// It copies the chunk columns that were written since the last snapshot or restore, and
    /// shares the rest with that snapshot if it is still held. Resources, `Local`s and unread
    /// events are cloned each time. Every type in use must be [registered](Self::register).
    pub fn snapshot(&mut self) -> Result<Snapshot, Error> {
        // An image has no room for the ids that a leaked `Turns` leaves reserved.
        self.storage.cancel_reserved();
        let state = Parts::capture(self)?;
        let transient = self.transient_components();
        let (catalog, registry) = (&self.catalog, &self.registry);
        let copier = |id: ComponentId| {
            let value = &catalog[id].value;
            let Some(type_id) = value.id else { return Ok(Copier::Bitwise) };
            let entry = registry.entry(type_id, &value.name)?;
            Ok(match entry.sharing {
                Sharing::Bitwise => Copier::Bitwise,
                sharing => Copier::Clone {
                    value: value.clone(),
                    clone: entry.cloner()?,
                    frozen: sharing == Sharing::Frozen,
                },
            })
        };
        // SAFETY: each copier comes from the entry of the component's own type.
        let storage =
            unsafe { self.storage.snapshot(catalog, |id| transient.contains(&id), copier)? };
        let descriptors = catalog.iter().map(|(_, descriptor)| descriptor.clone()).collect();
        Ok(Snapshot(Arc::new(Image {
            chunk_shift: self.options.chunk_shift,
            descriptors,
            storage,
            state,
        })))
    }

    /// Returns the world to a snapshot, so exactly that what happened since leaves no trace.
    ///
    /// It copies only the chunk columns that differ, and calls no hook. Registrations and
    /// component settings are not state, and stay. If a `clone` panics, nothing has changed.
    ///
    /// # Errors
    /// A snapshot of another world is refused unless both worlds met the same components in the
    /// same order, as forks and worlds that are set up by the same code do.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), Error> {
        let image = &*snapshot.0;
        self.adopt_descriptors(image)?;
        // A leaked `Turns` may have left ids reserved that are alive in the image.
        self.storage.cancel_reserved();
        let (state, empty, transient) =
            (image.state.duplicate(), TableImage::default(), self.transient_components());
        let plan = self
            .storage
            .plan_restore(&image.storage, &empty, &self.catalog, |id| transient.contains(&id));
        // SAFETY: the descriptors were just compared, and the plan is fresh.
        unsafe { self.storage.restore(plan, &mut self.catalog) };
        state.install(self);
        Ok(())
    }

    /// A second world with the same state, settings and registrations, which goes its own way
    /// from here. Transient values stay behind. It costs a snapshot and a full copy.
    pub fn fork(&mut self) -> Result<World, Error> {
        let snapshot = self.snapshot()?;
        let mut fork = self.with_same_settings();
        Parts::fork_settings(self, &mut fork);
        fork.restore(&snapshot)?;
        // If a destructor panicked after the return value was set, the fork would be leaked.
        drop(snapshot);
        Ok(fork)
    }

    fn transient_components(&self) -> Vec<ComponentId> {
        let sparse = self.storage.sparse_sets().iter().map(|set| set.component());
        sparse.filter(|&id| self.is_transient(id)).collect()
    }

    /// Plain components that only the snapshot's world has met are met here too.
    fn adopt_descriptors(&mut self, image: &Image) -> Result<(), Misuse> {
        let refuse = |reason: &str| {
            Misuse(format!("the snapshot is of a world {reason}; use `fork`, or save and load"))
        };
        if image.chunk_shift != self.options.chunk_shift {
            return Err(refuse("with another chunk size"));
        }
        let known = self.catalog.iter().count();
        for (index, theirs) in image.descriptors.iter().enumerate() {
            let fits = match self.catalog.find(&theirs.value) {
                Some(id) => id.index() == index && self.catalog[id].stores_like(theirs),
                None => {
                    index >= known
                        && self.catalog.default_descriptor(&theirs.value).stores_like(theirs)
                }
            };
            if !fits {
                return Err(refuse(&format!(
                    "where `{}` was set up differently",
                    theirs.value.short_name()
                )));
            }
        }
        for theirs in image.descriptors.iter().skip(known) {
            self.storage.meet(&mut self.catalog, &theirs.value)?;
        }
        Ok(())
    }
}
