//! Where each live entity is, in 8 bytes per slot.
//!
//! An archetype and a row would take 8 bytes by themselves. Instead, archetypes rent *pages* of
//! one 32-bit address space, and a slot holds a generation and an address.

use super::{ArchetypeId, block};
use crate::Entity;

const LARGEST_PAGE_SHIFT: u32 = 10;
/// Below this, the unused part of a huge page would be a large share of the table.
const HUGE_FROM_BYTES: usize = 2 * block::HUGE_PAGE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Location {
    pub archetype: ArchetypeId,
    pub row: usize,
}

/// Generation zero, which no handle has, marks a slot with no live entity.
#[derive(Clone, Copy, Default)]
struct Slot {
    generation: u32,
    address: u32,
}

#[derive(Clone, Copy)]
struct Page {
    archetype: ArchetypeId,
    /// Added to an address, with wrapping, it gives the row.
    row_bias: u32,
}

/// The first address of each page that one archetype rents, in row order.
#[derive(Default)]
pub(crate) struct RentedPages(Vec<u32>);

pub(crate) struct Locations {
    slots: Vec<Slot>,
    pages: Vec<Page>,
    free_pages: Vec<u32>,
    page_shift: u32,
    huge_pages: bool,
}

impl Locations {
    pub fn new(chunk_shift: u32, huge_pages: bool) -> Self {
        Self {
            slots: Vec::new(),
            pages: Vec::new(),
            free_pages: Vec::new(),
            page_shift: chunk_shift.min(LARGEST_PAGE_SHIFT),
            huge_pages,
        }
    }

    #[inline(always)]
    pub fn get(&self, entity: Entity) -> Option<Location> {
        let slot = self.slots.get(entity.index() as usize)?;
        if slot.generation != entity.generation().get() {
            return None;
        }
        let page = self.pages.get((slot.address >> self.page_shift) as usize)?;
        Some(Location {
            archetype: page.archetype,
            row: slot.address.wrapping_add(page.row_bias) as usize,
        })
    }

    #[inline(always)]
    fn address(&self, pages: &RentedPages, row: usize) -> u32 {
        pages.0[row >> self.page_shift] | (row as u32 & ((1 << self.page_shift) - 1))
    }

    /// Records that `entity`, whose slot exists, is live at `row` of the archetype with `pages`.
    #[inline(always)]
    pub fn set(&mut self, entity: Entity, pages: &RentedPages, row: usize) {
        self.slots[entity.index() as usize] =
            Slot { generation: entity.generation().get(), address: self.address(pages, row) };
    }

    /// [`set`](Self::set) for adjacent rows.
    pub fn set_run(&mut self, mut entities: &[Entity], pages: &RentedPages, mut row: usize) {
        let page_rows = 1 << self.page_shift;
        while !entities.is_empty() {
            let (in_page, rest) =
                entities.split_at(entities.len().min(page_rows - row % page_rows));
            let first = self.address(pages, row);
            let slots = &mut self.slots[..];
            for (offset, entity) in in_page.iter().enumerate() {
                slots[entity.index() as usize] =
                    Slot { generation: entity.generation().get(), address: first + offset as u32 };
            }
            row += in_page.len();
            entities = rest;
        }
    }

    #[inline(always)]
    pub fn clear(&mut self, entity: Entity) {
        self.slots[entity.index() as usize] = Slot::default();
    }

    /// Makes the slots below `count` exist.
    #[inline]
    pub fn cover(&mut self, count: u32) {
        let count = count as usize;
        if count > self.slots.len() {
            self.reserve(count);
            self.slots.resize(count, Slot::default());
        }
    }

    #[inline]
    pub fn reserve(&mut self, count: usize) {
        if count > self.slots.capacity() {
            self.reallocate(count.max(self.slots.capacity() * 2).max(16));
        }
    }

    /// Gives back what a size hint reserved in vain.
    pub fn release_unused(&mut self) {
        if self.slots.capacity() / 4 > self.slots.len().max(1024) {
            self.reallocate(self.slots.len());
        }
    }

    /// By hand, because the advice must come before the first touch.
    #[cold]
    fn reallocate(&mut self, capacity: usize) {
        let mut slots = Vec::with_capacity(capacity);
        if self.huge_pages && capacity * size_of::<Slot>() >= HUGE_FROM_BYTES {
            block::advise_huge_pages(slots.spare_capacity_mut());
        }
        slots.extend_from_slice(&self.slots);
        self.slots = slots;
    }

    /// Rents or returns pages until they cover `rows` rows.
    pub fn fit(&mut self, rented: &mut RentedPages, archetype: ArchetypeId, rows: usize) {
        let wanted = rows.div_ceil(1 << self.page_shift);
        let surplus = rented.0.drain(wanted.min(rented.0.len())..);
        self.free_pages.extend(surplus.rev());
        while rented.0.len() < wanted {
            let address = self.free_pages.pop().unwrap_or_else(|| {
                let next = u32::try_from((self.pages.len() as u64) << self.page_shift);
                let address = next.expect("a world has room for 2^32 rows");
                self.pages.push(Page { archetype, row_bias: 0 });
                address
            });
            let first_row = (rented.0.len() << self.page_shift) as u32;
            self.pages[(address >> self.page_shift) as usize] =
                Page { archetype, row_bias: first_row.wrapping_sub(address) };
            rented.0.push(address);
        }
    }

    /// The indices of the slots that claim to hold a live entity.
    pub fn live_slots(&self) -> impl Iterator<Item = usize> {
        (0..self.slots.len()).filter(|&index| self.slots[index].generation != 0)
    }

    /// Whether each page is either free or rented by exactly one of `renters`.
    pub fn pages_are_shared_out<'a>(&self, renters: impl Iterator<Item = &'a RentedPages>) -> bool {
        let mut addresses = self.free_pages.clone();
        renters.for_each(|rented| addresses.extend(&rented.0));
        addresses.sort_unstable();
        let every_page = (0..self.pages.len() as u32).map(|page| page << self.page_shift);
        addresses.into_iter().eq(every_page)
    }

    pub fn bytes(&self) -> usize {
        self.slots.capacity() * size_of::<Slot>()
            + self.pages.capacity() * (size_of::<Page>() + size_of::<u32>())
    }
}
