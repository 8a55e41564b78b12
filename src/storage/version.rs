//! The guard on every pointer into storage that a query's plan remembers.
//!
//! Whatever such a pointer depends on is wrapped in a [`Versioned`] or a [`VersionedList`]: the
//! lists of archetypes, sparse sets and address pages, and each table's slabs, array addresses and
//! dirty flags. The only way to replace or resize one is `change`, which raises the [`Version`].
//! A plan compares versions before each use.
//!
//! Each wrapper knows its [`Scope`], and the version remembers which archetypes changed last. A plan
//! that is not far behind therefore looks at those alone.

use std::{
    collections::VecDeque,
    ops::{Deref, DerefMut},
    vec::Drain,
};

use super::ArchetypeId;

const REMEMBERED_CHANGES: usize = 256;

/// What a plan has to look at again after a change.
#[derive(Clone, Copy)]
pub(super) enum Scope {
    Everything,
    /// Its table, and the address pages that it rents.
    Archetype(ArchetypeId),
    /// Plans remember no pointer into a sparse set.
    SparseSet,
}

/// Counts the changes that put a plan out of date. Each storage has one, which only ever rises.
pub(crate) struct Version {
    matches: u64,
    addresses: u64,
    /// The archetypes that changed last, oldest first, each with the version after its change.
    changes: VecDeque<(u64, ArchetypeId)>,
    /// `changes` has every change that came after this version.
    complete_after: u64,
}

impl Version {
    /// Later than zero, which stands for a plan that was never made current.
    pub(super) fn first() -> Self {
        let changes = VecDeque::with_capacity(REMEMBERED_CHANGES);
        Self { matches: 1, addresses: 1, changes, complete_after: 1 }
    }

    /// Rises whenever anything that a plan remembers may have changed.
    #[inline(always)]
    pub fn matches(&self) -> u64 {
        self.matches
    }

    /// Rises when memory may have moved, but not when a table merely fills or empties. A plan
    /// keeps its shortcuts, which are costly to find again, until this rises.
    #[inline(always)]
    pub fn addresses(&self) -> u64 {
        self.addresses
    }

    /// The archetypes that were made, filled, emptied or moved since [`matches`](Self::matches) was
    /// `then`, or `None` if any may have been. One may come twice, or be gone by now.
    pub fn changed_since(&self, then: u64) -> Option<impl Iterator<Item = ArchetypeId> + Clone> {
        let later = self.changes.iter().rev().take_while(move |&&(version, _)| version > then);
        (then >= self.complete_after).then_some(later.map(|&(_, archetype)| archetype))
    }

    /// Plans list the archetypes that have rows, so they must hear of a first row and of a last.
    #[cold]
    #[inline(never)]
    pub(super) fn note_filled_or_emptied(&mut self, archetype: ArchetypeId) {
        self.matches += 1;
        self.remember(archetype);
    }

    fn remember(&mut self, archetype: ArchetypeId) {
        if let Some(last) = self.changes.back_mut().filter(|last| last.1 == archetype) {
            last.0 = self.matches;
            return;
        }
        if self.changes.len() == REMEMBERED_CHANGES
            && let Some((forgotten, _)) = self.changes.pop_front()
        {
            self.complete_after = self.complete_after.max(forgotten);
        }
        self.changes.push_back((self.matches, archetype));
    }

    fn raise(&mut self, scope: Scope) {
        self.matches += 1;
        self.addresses += 1;
        match scope {
            Scope::Everything => self.complete_after = self.matches,
            Scope::Archetype(id) => self.remember(id),
            Scope::SparseSet => {}
        }
    }
}

/// A value that anyone may read, and that cannot be written without raising the version.
pub(super) struct Versioned<T>(T, Scope);

impl<T> Versioned<T> {
    pub fn new(value: T, scope: Scope) -> Self {
        Self(value, scope)
    }

    #[cfg(feature = "save")]
    pub fn set_scope(&mut self, scope: Scope) {
        self.1 = scope;
    }

    pub fn change(&mut self, version: &mut Version) -> &mut T {
        version.raise(self.1);
        &mut self.0
    }

    /// [`change`](Self::change) for a caller that writes only what belongs to one archetype.
    pub fn change_for(&mut self, archetype: ArchetypeId, version: &mut Version) -> &mut T {
        version.raise(Scope::Archetype(archetype));
        &mut self.0
    }
}

impl<T> Deref for Versioned<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

/// A list whose items may be edited where they are, and that cannot grow, shrink or move without
/// raising the version.
pub(super) struct VersionedList<T>(Vec<T>, Scope);

impl<T> VersionedList<T> {
    pub fn new(scope: Scope) -> Self {
        Self(Vec::new(), scope)
    }

    #[cfg(feature = "save")]
    pub fn set_scope(&mut self, scope: Scope) {
        self.1 = scope;
    }

    pub fn change(&mut self, version: &mut Version) -> &mut Vec<T> {
        version.raise(self.1);
        &mut self.0
    }

    /// Adds an item of this `scope`. The others stay where they are, unless the list is full.
    pub fn push(&mut self, item: T, scope: Scope, version: &mut Version) {
        version.raise(if self.0.len() < self.0.capacity() { scope } else { self.1 });
        self.0.push(item);
    }

    /// Takes away the items from `first` on, and moves no other. A plan finds out which are gone
    /// from [`Storage::archetypes_as_of`](super::Storage::archetypes_as_of).
    pub fn drain_from(&mut self, first: usize, version: &mut Version) -> Drain<'_, T> {
        version.matches += 1;
        self.0.drain(first..)
    }

    /// A pointer that is good until the item moves or goes. One made from a reference to the item
    /// would be good only until the item is next borrowed mutably.
    pub fn address(&self, index: usize) -> *const T {
        self.0.as_ptr().wrapping_add(index)
    }

    pub fn allocated_bytes(&self) -> usize {
        self.0.capacity() * size_of::<T>()
    }
}

impl<T> Deref for VersionedList<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for VersionedList<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}
