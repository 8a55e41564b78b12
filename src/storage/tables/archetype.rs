//! The table of the entities that have one set of components, and the upkeep of their locations.
//!
//! Invariant: between operations, the rented pages cover the table's capacity, and the version has
//! risen since the table last went from no rows to some, or from some to none.
#![allow(unsafe_code)]

use super::{
    locations::{Location, RentedPages},
    rows::Gap,
    table::{Position, Table},
};
use crate::{
    Entity,
    storage::Ledger,
    types::component::{Catalog, ComponentId},
};

/// An archetype's place in the order of creation, which is the order of iteration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ArchetypeId(pub(in crate::storage) u32);

impl ArchetypeId {
    /// The archetype with no components, which every world starts with.
    pub const EMPTY: Self = Self(0);

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The entities that have one set of table components.
pub(crate) struct Archetype {
    pub(in crate::storage) id: ArchetypeId,
    /// Sorted. Component `i` is column `i + 1`.
    pub(in crate::storage) components: Box<[ComponentId]>,
    pub(in crate::storage) table: Table,
    pub(in crate::storage) pages: RentedPages,
}

impl Archetype {
    pub fn new(id: ArchetypeId, components: &[ComponentId], catalog: &Catalog, shift: u32) -> Self {
        Self {
            id,
            components: components.into(),
            table: Table::new(components.iter().map(|&id| &catalog[id]), shift),
            pages: RentedPages::default(),
        }
    }

    pub fn id(&self) -> ArchetypeId {
        self.id
    }

    /// Sorted. Component `i` is column `i + 1`.
    pub fn components(&self) -> &[ComponentId] {
        &self.components
    }

    #[inline(always)]
    pub fn table(&self) -> &Table {
        &self.table
    }

    #[inline]
    pub fn column(&self, component: ComponentId) -> Option<usize> {
        // The processor can predict a scan's branches and start on the loads that follow. It has to
        // wait for the result of a binary search.
        let index = if self.components.len() <= 16 {
            self.components.iter().position(|&own| own == component)
        } else {
            self.components.binary_search(&component).ok()
        };
        index.map(|index| index + 1)
    }

    /// Makes sure of one spare row. `expected` rows are likely to come, and only guide the size.
    #[inline(always)]
    pub(in crate::storage) fn make_room(&mut self, expected: usize, ledger: &mut Ledger) {
        if self.table.spare_rows() == 0 {
            self.grow(expected, ledger);
        }
    }

    pub(in crate::storage) fn reserve(&mut self, rows: usize, ledger: &mut Ledger) {
        while self.table.spare_rows() < rows {
            self.grow(rows, ledger);
        }
    }

    #[cold]
    fn grow(&mut self, wanted: usize, ledger: &mut Ledger) {
        self.table.grow(wanted, ledger);
        self.fit_pages(ledger);
    }

    /// Rents or returns address pages after the table's capacity has changed.
    pub(in crate::storage) fn fit_pages(&mut self, ledger: &mut Ledger) {
        ledger.locations.fit(&mut self.pages, self.id, &self.table, &mut ledger.version);
    }

    /// # Safety
    /// As for [`Table::push`], except that room is made here.
    #[inline(always)]
    pub(in crate::storage) unsafe fn push(
        &mut self,
        entity: Entity,
        expected: usize,
        ledger: &mut Ledger,
    ) -> Position {
        self.make_room(expected, ledger);
        let row = self.table.len();
        if row == 0 {
            std::hint::cold_path();
            ledger.version.note_filled_or_emptied();
        }
        ledger.locations.set(entity, &self.pages, row);
        // SAFETY: there is room, and the caller writes the values.
        unsafe { self.table.push(entity) }
    }

    /// # Safety
    /// As for [`Table::extend`].
    pub(in crate::storage) unsafe fn extend(&mut self, count: usize, ledger: &mut Ledger) {
        let first = self.table.len();
        if first == 0 {
            ledger.version.note_filled_or_emptied();
        }
        // SAFETY: passed on to the caller.
        unsafe { self.table.extend(count) };
        for rows in self.table.spans(first..first + count) {
            let entities = self.table.entities(rows.clone());
            ledger.locations.set_span(entities, &self.pages, rows.start);
        }
    }

    /// [`extend`](Self::extend) with all the rows that `source` had, in their order. If this table
    /// is empty and has the same chunk size, the two archetypes swap their address pages, so the
    /// entities' addresses stay right and no slot is written.
    ///
    /// # Safety
    /// As for `extend`, and `source` has no rows left.
    pub(in crate::storage) unsafe fn extend_from(
        &mut self,
        source: &mut Self,
        count: usize,
        ledger: &mut Ledger,
    ) {
        if self.table.len() > 0 || self.table.chunk_shift() != source.table.chunk_shift() {
            // SAFETY: passed on to the caller.
            return unsafe { self.extend(count, ledger) };
        }
        // SAFETY: passed on to the caller.
        unsafe { self.table.extend(count) };
        std::mem::swap(&mut self.pages, &mut source.pages);
        for renter in [source, self] {
            ledger.locations.label(&renter.pages, 0, renter.id, &renter.table, &mut ledger.version);
            renter.fit_pages(ledger);
        }
    }

    /// # Safety
    /// As for [`Table::swap_remove`]. The caller sees to the leaving entity's location.
    #[inline(always)]
    pub(in crate::storage) unsafe fn swap_remove(
        &mut self,
        at: Location,
        ledger: &mut Ledger,
    ) -> Gap {
        // SAFETY: passed on to the caller.
        let gap = unsafe { self.table.swap_remove(at.row, at.position) };
        if let Some(filler) = gap.filler {
            ledger.locations.set_like(filler, at);
        }
        gap
    }

    /// Ends an operation that took rows away, once every gap is filled: it returns spare memory.
    #[inline(always)]
    pub(in crate::storage) fn after_removal(&mut self, ledger: &mut Ledger) {
        if self.table.len() == 0 {
            std::hint::cold_path();
            ledger.version.note_filled_or_emptied();
        }
        if self.table.should_shrink() {
            self.table.shrink(ledger);
            self.fit_pages(ledger);
        }
    }
}
