//! The table of the entities that have one set of components, and its address pages.
//!
//! Invariant: between operations, the rented pages cover the table's capacity, and the version has
//! risen since the table last went from no rows to some, or from some to none.

use super::{
    locations::{Locations, RentedPages},
    table::Table,
};
use crate::{
    storage::{Ledger, version::Scope},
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
    /// The storage's version once it was made. A restore can give its id to another archetype.
    pub(in crate::storage) made_at: u64,
}

impl Archetype {
    pub fn new(id: ArchetypeId, components: &[ComponentId], catalog: &Catalog, shift: u32) -> Self {
        Self {
            id,
            components: components.into(),
            table: Table::new(
                components.iter().map(|&id| &catalog[id]),
                shift,
                Scope::Archetype(id),
            ),
            pages: RentedPages::default(),
            made_at: 0,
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

    /// The numbers of the address pages that it rents.
    pub fn page_numbers(&self, locations: &Locations) -> impl Iterator<Item = usize> {
        self.pages.starts().iter().map(|&address| locations.slots().page(address))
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

    /// Ends an operation that took rows away, once every gap is filled: it returns spare memory.
    #[inline(always)]
    pub(in crate::storage) fn after_removal(&mut self, ledger: &mut Ledger) {
        if self.table.len() == 0 {
            std::hint::cold_path();
            ledger.version.note_filled_or_emptied(self.id);
        }
        if self.table.should_shrink() {
            self.table.shrink(ledger);
            self.fit_pages(ledger);
        }
    }
}
