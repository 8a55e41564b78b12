//! Setting the locations of many entities, on the pool.
//!
//! Invariant: while the slots are shared between threads, each is written by at most one, and none
//! is read.

use std::ops::Range;

use super::{Locations, RentedPages, SharedSlots, Slot};
use crate::{
    Entity,
    storage::Archetype,
    types::bulk::{self, ROW_COST},
};

/// The entities of adjacent rows, and where they are to be found from now on.
pub(in crate::storage) struct Placement<'a> {
    entities: &'a [Entity],
    /// Their archetype's pages, and the first one's row.
    place: Option<(&'a RentedPages, usize)>,
}

impl<'a> Placement<'a> {
    /// `rows` are live, and lie in one chunk.
    pub fn at(archetype: &'a Archetype, rows: Range<usize>) -> Self {
        let place = Some((&archetype.pages, rows.start));
        Self { entities: archetype.table.entities(rows), place }
    }

    pub fn nowhere(entities: &'a [Entity]) -> Self {
        Self { entities, place: None }
    }
}

impl SharedSlots<'_> {
    /// # Safety
    /// No other thread is given any of these entities.
    unsafe fn place(&self, &Placement { entities, place }: &Placement<'_>) {
        let slots = self.0;
        let Some((pages, mut row)) = place else {
            return entities.iter().for_each(|it| slots[it.index() as usize].set(Slot::default()));
        };
        let (mut rest, page_rows) = (entities, 1 << pages.shift);
        while !rest.is_empty() {
            let in_page;
            (in_page, rest) = rest.split_at(rest.len().min(page_rows - row % page_rows));
            let first = pages.address(row);
            for (offset, &entity) in in_page.iter().enumerate() {
                slots[entity.index() as usize].set(Slot::of(entity, first + offset as u32));
            }
            row += in_page.len();
        }
    }
}

impl Locations {
    /// The entities' slots exist.
    ///
    /// # Safety
    /// No slot is listed twice.
    pub(in crate::storage) unsafe fn place_all(&mut self, placements: &mut [Placement<'_>]) {
        let rows: usize = placements.iter().map(|placement| placement.entities.len()).sum();
        let slots = self.share_slots();
        // SAFETY: passed on to the caller.
        bulk::for_each(placements, rows.saturating_mul(ROW_COST), |it| unsafe { slots.place(it) });
    }
}
