//! The [`Shortcuts`] of `World::get`, which has no query to keep them in.
//!
//! Invariant: while a line's version is the storage's version of addresses, the line points at the
//! entries of current shortcuts for the one type that owns it. Those entries move only in a refresh,
//! which does nothing until that version has risen. Raising it takes `&mut World`.
#![allow(unsafe_code)]

use std::{
    ptr::NonNull,
    sync::atomic::{
        AtomicPtr, AtomicU64,
        Ordering::{Acquire, Relaxed, Release},
    },
};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::shortcuts::{Lookup, Shortcuts};
use crate::{
    Component, Entity, World,
    storage::Cell,
    types::component::{ComponentId, TYPE_LINES},
};

#[derive(Default)]
struct Line {
    /// Zero, which no storage has, until the line is first used.
    version: AtomicU64,
    entries: AtomicPtr<AtomicPtr<u8>>,
}

pub(crate) struct ShortcutsByType {
    lines: [Line; TYPE_LINES],
    /// By line, each with the storage's version at its last refresh.
    owned: Mutex<FxHashMap<usize, (Shortcuts, u64)>>,
}

impl Default for ShortcutsByType {
    fn default() -> Self {
        Self { lines: std::array::from_fn(|_| Line::default()), owned: Mutex::default() }
    }
}

impl World {
    /// The entity's `T`, if there is a shortcut to it.
    #[inline(always)]
    pub(in crate::world) fn value_by_shortcut<T: Component>(
        &self,
        entity: Entity,
    ) -> Option<NonNull<T>> {
        let line = &self.shortcuts.lines[self.catalog.line_of::<T>()?];
        if line.version.load(Acquire) != self.storage.version().addresses() {
            return None;
        }
        // SAFETY: by the invariant the entries are current, so there is one for each page. Only pages
        // whose rows have a `T` are learnt.
        unsafe {
            let lookup = Lookup::of_one_term(self.storage.locations(), line.entries.load(Relaxed));
            let shortcut = lookup.shortcut(lookup.slots.address(entity)?, 1)?;
            Some(shortcut.value(0, size_of::<T>()).cast())
        }
    }

    /// Makes a shortcut to the page of `entity`, if that can have one.
    ///
    /// # Safety
    /// The component `id` owns `line`, and `cell` is the entity's value of it.
    pub(in crate::world) unsafe fn learn_shortcut(
        &self,
        (id, line): (ComponentId, usize),
        entity: Entity,
        cell: Cell<'_>,
    ) {
        let (storage, locations) = (&self.storage, self.storage.locations());
        let address = locations.slots().address(entity);
        let (Some(address), None) = (address, self.catalog[id].sparse_set) else { return };
        let mut owned = self.shortcuts.owned.lock();
        let (shortcuts, refreshed) = owned.entry(line).or_default();
        shortcuts.refresh(storage, std::mem::replace(refreshed, storage.version().matches()), 1);
        let value = (cell.address(), cell.table.value_size(cell.column));
        shortcuts.learn(locations, address, 1, |_| Some(value));
        let line = &self.shortcuts.lines[line];
        line.entries.store(shortcuts.first_entry().cast_mut(), Relaxed);
        line.version.store(storage.version().addresses(), Release);
    }
}
