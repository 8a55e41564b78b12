//! Shortcuts from an entity's address straight to its data, for random access.
//!
//! How many lookups overlap their cache misses depends on how few instructions each has, so a
//! plan remembers where the arrays of each page are, once it has found one entity there.
//!
//! Invariant: a page's first entry is non-null only if the page's archetype is plain for the
//! plan. Then entry `slot`, advanced by an address times the component's size, is that row's value.
#![allow(unsafe_code)]

use std::{
    ptr::NonNull,
    sync::atomic::{
        AtomicBool, AtomicPtr,
        Ordering::{Acquire, Relaxed, Release},
    },
};

use crate::storage::{Location, Locations};

/// Atomic because shared queries fill it in. Racing threads store the same values.
#[derive(Default)]
pub(crate) struct Shortcuts {
    /// One for each page and data slot; one for each page if there is no data slot.
    entries: Vec<AtomicPtr<u8>>,
    is_used: AtomicBool,
    layout: u64,
}

/// The entries of one page, with an address in it.
#[derive(Clone, Copy)]
pub(crate) struct Shortcut<'w> {
    first: *mut u8,
    entries: &'w [AtomicPtr<u8>],
    address: usize,
}

impl Shortcuts {
    /// Forgets everything if any table's memory has moved.
    pub fn refresh(&mut self, locations: &Locations, slots: usize) {
        if self.layout != locations.layout() {
            self.layout = locations.layout();
            if std::mem::take(self.is_used.get_mut()) {
                self.entries.clear();
            }
            self.entries.resize_with(locations.pages() * slots.max(1), AtomicPtr::default);
        }
    }

    /// # Safety
    /// The plan is current and has this many data slots, and `at` is a location in its world.
    #[inline(always)]
    pub unsafe fn get(&self, at: Location, slots: usize) -> Option<Shortcut<'_>> {
        let stride = slots.max(1);
        // SAFETY: a current plan has entries for every page.
        let entries =
            unsafe { self.entries.get_unchecked(at.page * stride..(at.page + 1) * stride) };
        let first = entries[0].load(Acquire);
        (!first.is_null()).then_some(Shortcut { first, entries, address: at.address as usize })
    }

    /// Remembers the page of `at`. `value` gives that row's value in a slot and its size, if any.
    pub fn learn(
        &self,
        at: Location,
        slots: usize,
        value: impl Fn(usize) -> Option<(NonNull<u8>, usize)>,
    ) {
        self.is_used.store(true, Relaxed);
        let stride = slots.max(1);
        // The first entry goes last, since it publishes the others.
        for slot in (0..stride).rev() {
            let known = (slot < slots).then(|| value(slot)).flatten();
            let (value, size) = known.unwrap_or((NonNull::dangling(), 0));
            let origin = value.as_ptr().wrapping_sub(size.wrapping_mul(at.address as usize));
            self.entries[at.page * stride + slot].store(origin, Release);
        }
    }
}

impl Shortcut<'_> {
    /// # Safety
    /// The row has the component of this data slot, which has this `size`.
    #[inline(always)]
    pub unsafe fn value(self, slot: usize, size: usize) -> NonNull<u8> {
        let origin = if slot == 0 { self.first } else { self.entries[slot].load(Relaxed) };
        // SAFETY: by the invariant, this is the address of a value.
        unsafe { NonNull::new_unchecked(origin.wrapping_add(size.wrapping_mul(self.address))) }
    }
}
