//! Where each live entity is, in 5 bytes per slot.
//!
//! An archetype and a row would take 8 bytes by themselves. Instead, archetypes rent *pages* of
//! one 32-bit address space, and a slot holds an address. A page lies within one chunk, so its
//! entry turns an address into a place in the table with one addition.
//!
//! The fifth byte is the generation. Once that no longer fits, a handle is compared with the one
//! in the row instead, which may cost another cache miss.
//!
//! Invariant: the address of a live slot is in a page that the entity's archetype rents.
#![allow(unsafe_code)]

mod placement;

use std::{cell::Cell, num::NonZeroU32};

pub(in crate::storage) use placement::Placement;

use crate::{
    Entity,
    storage::{
        ArchetypeId, Position, Table,
        memory::block,
        version::{Scope, Version, Versioned},
    },
    types::{prefetch::prefetch, sorting},
};

const LARGEST_PAGE_SHIFT: u32 = 10;
/// A shorter list of slots gets no huge pages, whose unused part would be a large share of it.
const HUGE_FROM_BYTES: usize = 2 * block::HUGE_PAGE;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Location {
    pub archetype: ArchetypeId,
    pub row: usize,
    /// The same row, for computing addresses.
    pub position: Position,
    pub address: u32,
}

/// The first page is never rented, so address zero marks a slot with no live entity.
#[derive(Clone, Copy, Default)]
#[repr(C, packed)]
struct Slot {
    address: u32,
    /// Zero, which no handle has, if the slot is vacant or the generation is too large.
    generation: u8,
}

impl Slot {
    #[inline(always)]
    fn of(entity: Entity, address: u32) -> Self {
        Self { address, generation: entity.generation().get().try_into().unwrap_or(0) }
    }
}

#[derive(Clone, Copy, Default)]
struct Page {
    archetype: ArchetypeId,
    /// Added to an address, with wrapping, it gives the row.
    row_bias: u32,
    /// Likewise for the row's offset in its chunk.
    offset_bias: u32,
    /// As in [`Position`].
    first_array: u32,
}

/// The pages that one archetype rents.
#[derive(Default)]
pub(crate) struct RentedPages {
    /// The first address of each, in row order.
    starts: Vec<u32>,
    /// Each holds `1 << shift` rows. A table with short chunks uses only the front of its pages.
    shift: u32,
    last_offset: u32,
}

impl RentedPages {
    pub fn starts(&self) -> &[u32] {
        &self.starts
    }

    #[inline(always)]
    fn address(&self, row: usize) -> u32 {
        self.starts[row >> self.shift] | (row as u32 & self.last_offset)
    }
}

/// What a lookup reads, as a copy that a loop of lookups can keep in registers.
#[derive(Clone, Copy)]
pub(crate) struct Slots<'a> {
    slots: &'a [Slot],
    page_shift: u32,
}

impl Slots<'_> {
    /// The address of `entity`, if it is live and its generation fits in its slot.
    #[inline(always)]
    pub fn address(self, entity: Entity) -> Option<u32> {
        let Slot { address, generation } = *self.slots.get(entity.index() as usize)?;
        (u32::from(generation) == entity.generation().get()).then_some(address)
    }

    /// The entity in `slot`, if there is one and its generation fits there.
    #[inline(always)]
    pub fn entity(self, slot: u32) -> Option<Entity> {
        let generation = self.slots.get(slot as usize)?.generation;
        Some(Entity::new(slot, NonZeroU32::new(generation.into())?))
    }

    #[inline(always)]
    pub fn prefetch(self, entity: Entity) {
        prefetch(self.slots.as_ptr().wrapping_add(entity.index() as usize));
    }

    #[inline(always)]
    pub fn page(self, address: u32) -> usize {
        (address >> self.page_shift) as usize
    }
}

/// The slots, for threads that each write those of different entities.
pub(in crate::storage) struct SharedSlots<'a>(&'a [Cell<Slot>]);

// SAFETY: the callers of its methods keep to slots of their own.
unsafe impl Sync for SharedSlots<'_> {}

impl SharedSlots<'_> {
    /// # Safety
    /// No other thread uses the slot of `entity`.
    #[inline(always)]
    pub unsafe fn set(&self, entity: Entity, pages: &RentedPages, row: usize) {
        self.0[entity.index() as usize].set(Slot::of(entity, pages.address(row)));
    }

    /// # Safety
    /// No other thread uses the slot of `entity`.
    #[inline(always)]
    pub unsafe fn clear(&self, entity: Entity) {
        self.0[entity.index() as usize].set(Slot::default());
    }

    /// [`Locations::set`] for adjacent rows.
    ///
    /// # Safety
    /// No other thread is given any of these entities.
    pub unsafe fn move_span(&self, entities: &[Entity], pages: &RentedPages, first: usize) {
        const AHEAD: usize = 16;
        for (offset, &entity) in entities.iter().enumerate() {
            if let Some(later) = entities.get(offset + AHEAD) {
                prefetch(self.0.as_ptr().wrapping_add(later.index() as usize));
            }
            // SAFETY: passed on to the caller.
            unsafe { self.set(entity, pages, first + offset) };
        }
    }
}

pub(crate) struct Locations {
    slots: Vec<Slot>,
    pages: Versioned<Vec<Page>>,
    free_pages: Vec<u32>,
    page_shift: u32,
    huge_pages: bool,
}

impl Locations {
    pub fn new(chunk_shift: u32, huge_pages: bool) -> Self {
        Self {
            slots: Vec::new(),
            pages: Versioned::new(vec![Page::default()], Scope::Everything),
            free_pages: Vec::new(),
            page_shift: chunk_shift.min(LARGEST_PAGE_SHIFT),
            huge_pages,
        }
    }

    /// Where `entity` is, if it is live. `table_of` is called only for a generation that does not
    /// fit in a slot, to compare handles. If it gives no table, the entity is not found.
    #[inline(always)]
    pub fn get<'t>(
        &self,
        entity: Entity,
        table_of: impl FnOnce(ArchetypeId) -> Option<&'t Table>,
    ) -> Option<Location> {
        let address = match self.slots().address(entity) {
            Some(address) => address,
            None => self.address_by_row(entity, table_of)?.get(),
        };
        // SAFETY: the slot is live.
        Some(unsafe { self.location(address) })
    }

    /// Where the entity in `slot` is, if there is one.
    pub fn of_slot(&self, slot: u32) -> Option<Location> {
        let address = self.slots.get(slot as usize)?.address;
        // SAFETY: the slot is live.
        (address != 0).then(|| unsafe { self.location(address) })
    }

    #[inline(always)]
    pub fn slots(&self) -> Slots<'_> {
        Slots { slots: &self.slots, page_shift: self.page_shift }
    }

    pub(in crate::storage) fn share_slots(&mut self) -> SharedSlots<'_> {
        SharedSlots(Cell::from_mut(&mut self.slots[..]).as_slice_of_cells())
    }

    /// The address of `entity`, if it is live and its generation does not fit in its slot.
    #[cold]
    #[inline(never)]
    fn address_by_row<'t>(
        &self,
        entity: Entity,
        table_of: impl FnOnce(ArchetypeId) -> Option<&'t Table>,
    ) -> Option<NonZeroU32> {
        let overflowed = |slot: &&Slot| slot.generation == 0 && slot.address != 0;
        let address = self.slots.get(entity.index() as usize).filter(overflowed)?.address;
        // SAFETY: the slot is live.
        let at = unsafe { self.location(address) };
        NonZeroU32::new(address)
            .filter(|_| table_of(at.archetype).is_some_and(|table| table.entity(at.row) == entity))
    }

    /// # Safety
    /// `address` is that of a live slot.
    #[inline(always)]
    pub unsafe fn location(&self, address: u32) -> Location {
        // SAFETY: its page was rented, and the list of pages never shrinks.
        let page = unsafe { self.pages.get_unchecked(self.slots().page(address)) };
        Location {
            archetype: page.archetype,
            row: address.wrapping_add(page.row_bias) as usize,
            position: Position {
                first_array: page.first_array as usize,
                offset: address.wrapping_add(page.offset_bias) as usize,
            },
            address,
        }
    }

    /// Records that `entity`, whose slot exists, is live at `row` of the archetype with `pages`.
    #[inline(always)]
    pub fn set(&mut self, entity: Entity, pages: &RentedPages, row: usize) {
        self.slots[entity.index() as usize] = Slot::of(entity, pages.address(row));
    }

    /// [`set`](Self::set) for an entity that is live already.
    #[inline(always)]
    pub fn move_to(&mut self, entity: Entity, pages: &RentedPages, row: usize) {
        self.slots[entity.index() as usize].address = pages.address(row);
    }

    /// Records that the live `entity` has taken over the row at `place`.
    #[inline(always)]
    pub fn set_like(&mut self, entity: Entity, place: Location) {
        self.slots[entity.index() as usize].address = place.address;
    }

    /// [`set`](Self::set) for adjacent rows.
    pub fn set_span(&mut self, mut entities: &[Entity], pages: &RentedPages, mut row: usize) {
        let page_rows = 1 << pages.shift;
        while !entities.is_empty() {
            let (in_page, rest) =
                entities.split_at(entities.len().min(page_rows - row % page_rows));
            let first = pages.address(row);
            let slots = &mut self.slots[..];
            for (offset, entity) in in_page.iter().enumerate() {
                slots[entity.index() as usize] = Slot::of(*entity, first + offset as u32);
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
    #[inline(always)]
    pub fn cover(&mut self, count: u32) {
        if count as usize > self.slots.len() {
            self.lengthen(count as usize);
        }
    }

    fn lengthen(&mut self, count: usize) {
        self.reserve(count);
        self.slots.resize(count, Slot::default());
    }

    #[inline]
    pub fn reserve(&mut self, count: usize) {
        if count > self.slots.capacity() {
            self.reallocate(count.max(self.slots.capacity() * 2).max(16));
        }
    }

    /// Frees the room for slots that an iterator's size hint promised and did not fill.
    pub fn release_unused(&mut self) {
        if self.slots.capacity() / 4 > self.slots.len().max(1024) {
            self.reallocate(self.slots.len());
        }
    }

    /// Not `Vec::reserve`, because huge pages must be asked for before the new memory is written.
    #[cold]
    fn reallocate(&mut self, capacity: usize) {
        let mut slots = self.list_for_lookups(capacity);
        slots.extend_from_slice(&self.slots);
        self.slots = slots;
    }

    /// An empty list that will be read at random, as the slots are, and so gets huge pages if they do.
    pub fn list_for_lookups<T>(&self, capacity: usize) -> Vec<T> {
        let mut list = Vec::with_capacity(capacity);
        if self.huge_pages && capacity * size_of::<T>() >= HUGE_FROM_BYTES {
            block::advise_huge_pages(list.spare_capacity_mut());
        }
        list
    }

    /// Rents or returns pages until they cover the table's capacity.
    pub(in crate::storage) fn fit(
        &mut self,
        rented: &mut RentedPages,
        archetype: ArchetypeId,
        table: &Table,
        version: &mut Version,
    ) {
        rented.shift = self.page_shift.min(table.chunk_shift());
        rented.last_offset = (1 << rented.shift) - 1;
        let wanted = table.capacity.div_ceil(1 << rented.shift);
        let kept = wanted.min(rented.starts.len());
        self.free_pages.extend(rented.starts.drain(kept..).rev());
        while rented.starts.len() < wanted {
            let address = self.free_pages.pop().unwrap_or_else(|| {
                let next = u32::try_from((self.pages.len() as u64) << self.page_shift);
                let address = next.unwrap_or_else(|_| out_of_addresses());
                self.pages.change_for(archetype, version).push(Page::default());
                address
            });
            rented.starts.push(address);
        }
        if kept < wanted {
            self.label(rented, kept, archetype, table, version);
        }
    }

    /// Points the rented pages from `first` on at their rows of `table`.
    pub(in crate::storage) fn label(
        &mut self,
        rented: &RentedPages,
        first: usize,
        archetype: ArchetypeId,
        table: &Table,
        version: &mut Version,
    ) {
        let pages = self.pages.change_for(archetype, version);
        for (index, &address) in rented.starts.iter().enumerate().skip(first) {
            let row = index << rented.shift;
            let Position { first_array, offset } = table.position(row);
            pages[(address >> self.page_shift) as usize] = Page {
                archetype,
                row_bias: (row as u32).wrapping_sub(address),
                offset_bias: (offset as u32).wrapping_sub(address),
                first_array: u32::try_from(first_array).unwrap_or_else(|_| out_of_addresses()),
            };
        }
    }

    /// How many pages there are, rented or free.
    #[inline(always)]
    pub fn pages(&self) -> usize {
        self.pages.len()
    }

    /// The indices of the slots that claim to hold a live entity.
    pub fn live_slots(&self) -> impl Iterator<Item = usize> {
        (0..self.slots.len()).filter(|&index| self.slots[index].address != 0)
    }

    /// Whether each page is either free or rented by exactly one of `renters`.
    pub fn pages_are_shared_out<'a>(&self, renters: impl Iterator<Item = &'a RentedPages>) -> bool {
        let mut addresses = self.free_pages.clone();
        renters.for_each(|rented| addresses.extend(&rented.starts));
        sorting::sort(&mut addresses);
        let every_page = (1..self.pages.len() as u32).map(|page| page << self.page_shift);
        addresses.into_iter().eq(every_page)
    }

    pub fn bytes(&self) -> usize {
        self.slots.capacity() * size_of::<Slot>()
            + self.pages.capacity() * (size_of::<Page>() + size_of::<u32>())
    }
}

/// Like running out of memory, this ends the process: unwinding would leave rows half moved.
#[cold]
fn out_of_addresses() -> ! {
    eprintln!("a Shoal world has room for 2^32 rows, and this one has run out");
    std::process::abort()
}
