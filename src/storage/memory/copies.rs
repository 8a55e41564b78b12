//! Copies of raw memory that are listed first, and then made together on the pool.
//!
//! Invariant: each listed copy may be made on any thread, in any order, until the list is run or
//! dropped.
#![allow(unsafe_code)]

use std::ptr::NonNull;

use super::block::HUGE_PAGE;
use crate::types::{bulk, pool::Workers};

/// Its target lies within one huge page.
struct Stretch {
    from: NonNull<u8>,
    to: NonNull<u8>,
    len: usize,
}

// SAFETY: the module's invariant lets any thread make the copy.
unsafe impl Sync for Stretch {}

impl Stretch {
    fn page(&self) -> usize {
        self.to.addr().get() / HUGE_PAGE
    }
}

/// Dropping it copies nothing.
#[derive(Default)]
pub(in crate::storage) struct Copies {
    stretches: Vec<Stretch>,
    bytes: usize,
}

impl Copies {
    /// # Safety
    /// If [`run`](Self::run) is called, both ends are valid for `len` bytes until it returns.
    /// Meanwhile nothing writes at `from`, and nothing else uses `to`, other copies included.
    pub unsafe fn push(&mut self, mut from: NonNull<u8>, mut to: NonNull<u8>, mut len: usize) {
        self.bytes += len;
        while len > 0 {
            let in_page = len.min(HUGE_PAGE - to.addr().get() % HUGE_PAGE);
            self.stretches.push(Stretch { from, to, len: in_page });
            // SAFETY: both stay within their `len` bytes, or at their end.
            (from, to) = unsafe { (from.add(in_page), to.add(in_page)) };
            len -= in_page;
        }
    }

    pub fn run(mut self) {
        let copy = |stretches: &[Stretch]| {
            for &Stretch { from, to, len } in stretches {
                // SAFETY: the caller of `push` promised it.
                unsafe { from.copy_to_nonoverlapping(to, len) };
            }
        };
        if bulk::workers_for(self.bytes) == Workers::ThisThread {
            return copy(&self.stretches);
        }
        // One thread takes all of a huge page. If two touched a fresh one together, the system
        // would clear a page for each, and throw one away.
        self.stretches.sort_unstable_by_key(|stretch| stretch.to);
        let pages = Vec::from_iter(self.stretches.chunk_by(|a, b| a.page() == b.page()));
        Workers::Pool.for_each(pages.into_iter(), copy);
    }
}
