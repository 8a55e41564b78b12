//! The guard on every pointer into storage that a query's plan remembers.
//!
//! Whatever such a pointer depends on is wrapped in a [`Versioned`] or a [`VersionedList`]: the
//! lists of archetypes, sparse sets and address pages, and each table's slabs, array addresses and
//! dirty flags. The only way to replace or resize one is `change`, which raises the [`Version`].
//! A plan compares versions before each use.

use std::ops::{Deref, DerefMut};

/// Counts the changes that put a plan out of date. Each storage has one, which only ever rises.
pub(crate) struct Version {
    matches: u64,
    addresses: u64,
}

impl Version {
    /// Later than zero, which stands for a plan that was never made current.
    pub(super) fn first() -> Self {
        Self { matches: 1, addresses: 1 }
    }

    /// Rises whenever anything that a plan remembers may have changed.
    #[inline(always)]
    pub fn matches(&self) -> u64 {
        self.matches
    }

    /// Rises when memory may have moved, but not when a table merely fills or empties. A plan
    /// keeps its shortcuts, which are costly to find again, until this rises.
    pub fn addresses(&self) -> u64 {
        self.addresses
    }

    /// Plans list the archetypes that have rows, so they must hear of a first row and of a last.
    #[inline(always)]
    pub(super) fn note_filled_or_emptied(&mut self) {
        self.matches += 1;
    }

    fn raise(&mut self) {
        self.matches += 1;
        self.addresses += 1;
    }
}

/// A value that anyone may read, and that cannot be written without raising the version.
#[derive(Default)]
pub(super) struct Versioned<T>(T);

impl<T> Versioned<T> {
    pub fn new(value: T) -> Self {
        Self(value)
    }

    pub fn change(&mut self, version: &mut Version) -> &mut T {
        version.raise();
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
pub(super) struct VersionedList<T>(Vec<T>);

impl<T> VersionedList<T> {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    pub fn change(&mut self, version: &mut Version) -> &mut Vec<T> {
        version.raise();
        &mut self.0
    }

    /// A pointer that is good until the next `change`. One made from a reference to the item would
    /// be good only until the item is next borrowed mutably.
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
