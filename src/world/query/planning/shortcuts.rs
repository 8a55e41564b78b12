//! Shortcuts from an entity's address straight to its data, for random access.
//!
//! A processor overlaps the cache misses of as many lookups as fit in its instruction window, so
//! shorter lookups are much faster. Once a plan has found one entity in an address page, it
//! therefore remembers where that page's arrays are.
//!
//! Invariant: a page's first entry is non-null only if every row of the page's archetype matches
//! and no data is sparse. A term's entry, plus an address times the component's size, then points
//! at that row's value.
#![allow(unsafe_code)]

use std::{
    ptr::NonNull,
    sync::atomic::{
        AtomicBool, AtomicPtr,
        Ordering::{Acquire, Relaxed, Release},
    },
};

use crate::storage::{Locations, Slots, Storage};

/// Atomic because shared queries fill it in. Racing threads store the same values.
#[derive(Default)]
pub(crate) struct Shortcuts {
    /// One for each page and data term; one for each page if there is no data term.
    entries: Vec<AtomicPtr<u8>>,
    is_used: AtomicBool,
    /// The storage's version of addresses when the entries were learnt.
    version: u64,
}

/// The entries of one page, with an address in it.
#[derive(Clone, Copy)]
pub(crate) struct Shortcut<'w> {
    first: *mut u8,
    entries: &'w [AtomicPtr<u8>],
    address: usize,
}

impl Shortcuts {
    /// Forgets the pages of the tables whose memory may have moved since the plan's last refresh, at
    /// the version `then`. A page that has changed hands is among those of its new renter.
    pub fn refresh(&mut self, storage: &Storage, then: u64, terms: usize) {
        if self.version == storage.version().addresses() {
            return;
        }
        self.version = storage.version().addresses();
        let (locations, stride) = (storage.locations(), terms.max(1));
        if *self.is_used.get_mut() {
            match storage.version().changed_since(then) {
                Some(changed) => {
                    let archetypes = changed.filter_map(|id| storage.archetypes().get(id.index()));
                    for page in archetypes.flat_map(|archetype| archetype.page_numbers(locations)) {
                        if let Some(first) = self.entries.get_mut(page * stride) {
                            *first = AtomicPtr::default();
                        }
                    }
                }
                None => {
                    self.entries.clear();
                    *self.is_used.get_mut() = false;
                }
            }
        }
        self.entries.resize_with(locations.pages() * stride, AtomicPtr::default);
    }

    /// It is good until a refresh finds that memory has moved.
    pub fn first_entry(&self) -> *const AtomicPtr<u8> {
        self.entries.as_ptr()
    }

    /// Remembers the page of `address`. For each term, `value` gives a pointer to that row's value
    /// and its size, or `None` if the row lacks the component.
    pub fn learn(
        &self,
        locations: &Locations,
        address: u32,
        terms: usize,
        value: impl Fn(usize) -> Option<(NonNull<u8>, usize)>,
    ) {
        let page = locations.slots().page(address);
        self.is_used.store(true, Relaxed);
        let stride = terms.max(1);
        // The first entry is stored last, since a reader that sees it goes on to trust the others.
        for term in (0..stride).rev() {
            let known = (term < terms).then(|| value(term)).flatten();
            let (value, size) = known.unwrap_or((NonNull::dangling(), 0));
            let origin = value.as_ptr().wrapping_sub(size.wrapping_mul(address as usize));
            self.entries[page * stride + term].store(origin, Release);
        }
    }
}

/// All that a lookup by shortcut reads. A query holds it, so that it can stay in registers.
#[derive(Clone, Copy)]
pub(crate) struct Lookup<'w> {
    pub slots: Slots<'w>,
    entries: &'w [AtomicPtr<u8>],
}

impl<'w> Lookup<'w> {
    #[inline(always)]
    pub fn new(locations: &'w Locations, shortcuts: &'w Shortcuts) -> Self {
        Self { slots: locations.slots(), entries: &shortcuts.entries }
    }

    /// # Safety
    /// `first` is the first entry of shortcuts for one term, which are current for `'w`.
    #[inline(always)]
    pub unsafe fn of_one_term(locations: &'w Locations, first: *const AtomicPtr<u8>) -> Self {
        // SAFETY: they have an entry for each page.
        let entries = unsafe { std::slice::from_raw_parts(first, locations.pages()) };
        Self { slots: locations.slots(), entries }
    }

    /// # Safety
    /// The plan is current and has this many data terms, and `address` is a live one in its world.
    #[inline(always)]
    pub unsafe fn shortcut(self, address: u32, terms: usize) -> Option<Shortcut<'w>> {
        let (page, stride) = (self.slots.page(address), terms.max(1));
        // SAFETY: a current plan has entries for every page.
        let entries = unsafe { self.entries.get_unchecked(page * stride..(page + 1) * stride) };
        let first = entries[0].load(Acquire);
        (!first.is_null()).then_some(Shortcut { first, entries, address: address as usize })
    }
}

impl Shortcut<'_> {
    /// # Safety
    /// The row has the component of this data term, which has this `size`.
    #[inline(always)]
    pub unsafe fn value(self, term: usize, size: usize) -> NonNull<u8> {
        let origin = if term == 0 { self.first } else { self.entries[term].load(Relaxed) };
        // SAFETY: by the invariant, this is the address of a value.
        unsafe { NonNull::new_unchecked(origin.wrapping_add(size.wrapping_mul(self.address))) }
    }
}
