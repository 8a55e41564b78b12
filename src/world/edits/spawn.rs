//! Spawning.
//!
//! Invariant: a bundle is wrapped in `ManuallyDrop` only once its edge is known, and then goes to
//! storage together with that edge.
#![allow(unsafe_code)]

use std::{fmt, iter::FusedIterator, mem::ManuallyDrop, ops::Range, ptr::NonNull};

use super::edges::Edge;
use crate::{
    Bundle, Entity,
    storage::{ArchetypeId, Passage, Table},
    types::{
        bundle::{EditType, Unplaced},
        error::OrRaise,
    },
    world::World,
};

impl World {
    /// Creates an entity with the components of `bundle`. Amortised O(1).
    ///
    /// # Panics
    /// If the bundle repeats a type, or holds something that is no [`Component`](crate::Component).
    #[inline]
    #[track_caller]
    pub fn spawn<B: Bundle>(&mut self, bundle: B) -> Entity {
        let edge = match self.edge(EditType::of::<(), B>(), ArchetypeId::EMPTY) {
            Ok(edge) => edge,
            Err(misuse) => {
                let _dropped_while_unwinding = Unplaced::new(bundle);
                misuse.raise()
            }
        };
        let plan = &self.edges[edge];
        if plan.is_plain() {
            // SAFETY: the plan is that of `B`. It runs no user code, so nothing is left to settle.
            return unsafe { self.storage.spawn_typed(plan, bundle) };
        }
        let mut bundle = ManuallyDrop::new(bundle);
        // SAFETY: the edge is that of `B`, and the bundle is not used again.
        unsafe { self.spawn_and_settle(edge, NonNull::from(&mut bundle).cast()) }
    }

    /// Spawns an entity per bundle, at once, and returns their handles in order.
    ///
    /// It equals a loop of [`spawn`](Self::spawn), but writes whole chunks and is several times
    /// faster. The iterator's size hint only reserves memory. If the iterator panics, the
    /// entities before the panic stay. Even an empty batch creates its archetype, and so fixes that
    /// archetype's place in the order of iteration.
    ///
    /// # Panics
    /// As `spawn` does.
    #[track_caller]
    pub fn spawn_batch<B: Bundle>(&mut self, bundles: impl IntoIterator<Item = B>) -> Spawned<'_> {
        let bundles = bundles.into_iter();
        let plan = self.spawn_edge::<B>();
        let plan = &self.edges[plan];
        if !plan.spawns_in_bulk() {
            return Spawned::list(self.spawn_each(bundles));
        }
        let archetype = plan.target();
        let first = self.storage.table(archetype).len();
        // SAFETY: the plan spawns in bulk and is that of `B`, so a row needs nothing more.
        unsafe { self.storage.spawn_batch(plan, bundles, |_, rows, _| rows.len()) };
        self.index_rows(archetype, first..usize::MAX, Passage::Arrived);
        self.finish_batch(archetype, first)
    }

    /// Makes room for `additional` more entities with the components of `B`, so that spawning them
    /// takes no more memory for rows. The room stays until it is outgrown or until
    /// [`shrink_to_fit`](Self::shrink_to_fit). Like an empty [`spawn_batch`](Self::spawn_batch), it
    /// creates the archetype.
    ///
    /// # Panics
    /// As `spawn` does, or if the world could not hold so many entities.
    #[track_caller]
    pub fn reserve<B: Bundle>(&mut self, additional: usize) {
        let edge = self.spawn_edge::<B>();
        self.storage.reserve(&self.edges[edge], additional);
    }

    pub(in crate::world) fn finish_batch(
        &mut self,
        archetype: ArchetypeId,
        first: usize,
    ) -> Spawned<'_> {
        self.storage.held_panic().resume();
        let table = self.storage.table(archetype);
        Spawned(SpawnedIn::Rows(table, first..table.len()))
    }

    pub(super) fn spawn_each<B: Bundle>(
        &mut self,
        mut bundles: impl Iterator<Item = B>,
    ) -> Vec<Entity> {
        let mut spawned = Vec::new();
        while let Some(bundle) = self.storage.held_panic().catch(|| bundles.next()).flatten() {
            // What a hook queued may have cleared the edges.
            let edge = self.spawn_edge::<B>();
            let mut bundle = ManuallyDrop::new(bundle);
            // SAFETY: the edge is that of `B`, and the bundle is not used again.
            spawned
                .push(unsafe { self.spawn_unsettled(edge, NonNull::from(&mut bundle).cast(), 1) });
            self.flush_hook_commands();
        }
        self.settle();
        spawned
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn spawn_edge<B: Bundle>(&mut self) -> Edge {
        self.edge(EditType::of::<(), B>(), ArchetypeId::EMPTY).or_raise()
    }

    /// # Safety
    /// As for [`spawn_unsettled`](Self::spawn_unsettled).
    unsafe fn spawn_and_settle(&mut self, edge: Edge, bundle: NonNull<u8>) -> Entity {
        // SAFETY: passed on to the caller.
        let entity = unsafe { self.spawn_unsettled(edge, bundle, 1) };
        self.settle();
        entity
    }

    /// # Safety
    /// `edge` is current, starts at the empty archetype, and describes `bundle`, which the caller
    /// gives up.
    #[inline(always)]
    pub(crate) unsafe fn spawn_unsettled(
        &mut self,
        edge: Edge,
        bundle: NonNull<u8>,
        expected: usize,
    ) -> Entity {
        let plan = &self.edges[edge];
        let entity = self.storage.allocate();
        // SAFETY: the id is new, and the rest is passed on to the caller.
        unsafe { self.storage.spawn(entity, plan, bundle, expected) };
        if plan.is_observed() {
            self.announce_added(entity, edge, &[]);
        }
        entity
    }
}

/// The handles from [`World::spawn_batch`]. The entities exist whether or not it is read.
pub struct Spawned<'w>(SpawnedIn<'w>);

enum SpawnedIn<'w> {
    Rows(&'w Table, Range<usize>),
    /// Hooks may have moved the entities.
    List(std::vec::IntoIter<Entity>),
}

impl Spawned<'_> {
    pub(crate) fn list(entities: Vec<Entity>) -> Self {
        Self(SpawnedIn::List(entities.into_iter()))
    }
}

impl Iterator for Spawned<'_> {
    type Item = Entity;

    #[inline]
    fn next(&mut self) -> Option<Entity> {
        match &mut self.0 {
            SpawnedIn::Rows(table, rows) => rows.next().map(|row| table.entity(row)),
            SpawnedIn::List(entities) => entities.next(),
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        match &self.0 {
            SpawnedIn::Rows(_, rows) => rows.size_hint(),
            SpawnedIn::List(entities) => entities.size_hint(),
        }
    }
}

impl ExactSizeIterator for Spawned<'_> {}
impl FusedIterator for Spawned<'_> {}

impl fmt::Debug for Spawned<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Spawned").field("len", &self.len()).finish()
    }
}
