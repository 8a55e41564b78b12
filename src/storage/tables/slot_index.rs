//! From an entity's slot to its row in a sparse set, in memory that follows the holders.
//!
//! Slots come in *pages*, and a set *has* a page once it has had a holder there. Where it has a good
//! share of the pages, the index is one flat list, which is the fastest to read. Pages beyond that list
//! are kept one by one.

use std::mem::take;

use crate::Entity;

const PAGE_SLOTS: usize = 256;
/// The flat list grows to the last page once the set has at least one page in this many.
const FLAT_FROM_ONE_IN: usize = 4;
/// The entry of a slot with no row, in a page that the set has.
pub(super) const ABSENT: u32 = u32::MAX;
/// The entry of a slot in any other page. No set has this many rows.
const PAGELESS: u32 = u32::MAX - 1;

#[inline(always)]
fn page_of(entity: Entity) -> usize {
    entity.index() as usize / PAGE_SLOTS
}

#[derive(Default)]
pub(super) struct SlotIndex {
    /// The entries of the first slots, in whole pages.
    flat: Vec<u32>,
    /// The entries of later pages, in the order that the set got them.
    scattered: Vec<u32>,
    /// For each page up to the last of those, its place among them, counting from one; or zero.
    places: Vec<u32>,
    /// How many pages the set has.
    pages: usize,
}

impl SlotIndex {
    /// The entity's entry, which is a row only if it is below the set's length. With `FLAT_ONLY` it
    /// gives up beyond the flat list, which keeps an inlined caller short.
    #[inline(always)]
    pub fn entry<const FLAT_ONLY: bool>(&self, entity: Entity) -> Option<u32> {
        match self.flat.get(entity.index() as usize) {
            Some(&entry) => Some(entry),
            None if FLAT_ONLY => None,
            None => Some(self.scattered[self.scattered_index(entity)?]),
        }
    }

    /// A pointer to the entity's [`entry`](Self::entry). Taking another leaves it good.
    #[inline(always)]
    pub fn address<const FLAT_ONLY: bool>(&mut self, entity: Entity) -> Option<*mut u32> {
        let slot = entity.index() as usize;
        Some(match slot < self.flat.len() {
            true => self.flat.as_mut_ptr().wrapping_add(slot),
            false if FLAT_ONLY => return None,
            false => self.scattered.as_mut_ptr().wrapping_add(self.scattered_index(entity)?),
        })
    }

    #[inline(always)]
    fn scattered_index(&self, entity: Entity) -> Option<usize> {
        let place = self.places.get(page_of(entity))?.checked_sub(1)?;
        Some(place as usize * PAGE_SLOTS + entity.index() as usize % PAGE_SLOTS)
    }

    #[inline(always)]
    pub fn row(&self, entity: Entity) -> Option<usize> {
        self.entry::<false>(entity).filter(|&row| row < PAGELESS).map(|row| row as usize)
    }

    #[inline(always)]
    pub fn has_page(&self, entity: Entity) -> bool {
        self.entry::<false>(entity).is_some_and(|row| row != PAGELESS)
    }

    /// The set must have the entity's page.
    #[inline(always)]
    pub fn set(&mut self, entity: Entity, entry: u32) {
        debug_assert!(self.has_page(entity));
        if let Some(old) = self.flat.get_mut(entity.index() as usize) {
            *old = entry;
        } else if let Some(index) = self.scattered_index(entity) {
            self.scattered[index] = entry;
        }
    }

    /// The set must lack the entity's page.
    #[cold]
    pub fn add_page(&mut self, entity: Entity) {
        let page = page_of(entity);
        let reach = self.places.len().max(page + 1);
        self.pages += 1;
        if reach <= self.pages * FLAT_FROM_ONE_IN {
            self.flatten(reach);
        }
        if let Some(entries) = self.flat.chunks_exact_mut(PAGE_SLOTS).nth(page) {
            return entries.fill(ABSENT);
        }
        self.scattered.resize(self.scattered.len() + PAGE_SLOTS, ABSENT);
        self.places.resize(reach, 0);
        self.places[page] = (self.scattered.len() / PAGE_SLOTS) as u32;
    }

    /// Makes the flat list reach over this many pages, which include all the scattered ones.
    fn flatten(&mut self, pages: usize) {
        self.flat.resize(self.flat.len().max(pages * PAGE_SLOTS), PAGELESS);
        let (places, scattered) = (take(&mut self.places), take(&mut self.scattered));
        for (entries, place) in self.flat.chunks_exact_mut(PAGE_SLOTS).zip(places) {
            if let Some(place) = (place as usize).checked_sub(1) {
                entries.copy_from_slice(&scattered[place * PAGE_SLOTS..][..PAGE_SLOTS]);
            }
        }
    }

    pub fn count_rows(&self) -> usize {
        self.flat.iter().chain(&self.scattered).filter(|&&row| row < PAGELESS).count()
    }

    pub fn shrink_to_fit(&mut self) {
        [&mut self.flat, &mut self.scattered, &mut self.places]
            .into_iter()
            .for_each(Vec::shrink_to_fit);
    }

    pub fn bytes(&self) -> usize {
        (self.flat.capacity() + self.scattered.capacity() + self.places.capacity())
            * size_of::<u32>()
    }
}

/// For each page of slots, the sparse sets whose index has that page, in order. A despawn asks only
/// those. It changes only with the pages, so adding and removing a value does not pay for it.
#[derive(Default)]
pub(in crate::storage) struct SetsByPage(Vec<Vec<u32>>);

impl SetsByPage {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The sets that `entity` may be in.
    #[inline(always)]
    pub fn near(&self, entity: Entity) -> &[u32] {
        self.0.get(page_of(entity)).map_or(&[], |sets| sets)
    }

    pub(super) fn add(&mut self, entity: Entity, set: u32) {
        self.0.resize_with(self.0.len().max(page_of(entity) + 1), Vec::new);
        let sets = &mut self.0[page_of(entity)];
        sets.insert(sets.partition_point(|&earlier| earlier < set), set);
    }

    pub fn bytes(&self) -> usize {
        let lists: usize = self.0.iter().map(|sets| sets.capacity() * size_of::<u32>()).sum();
        lists + self.0.capacity() * size_of::<Vec<u32>>()
    }
}
