//! Raw memory: large blocks straight from Linux, the rest from the global allocator.
//!
//! Invariant: a `Block` alone owns `layout.size()` bytes at `start`, and never reads them.
#![allow(unsafe_code)]

use std::{
    alloc::{self, Layout},
    mem::MaybeUninit,
    ptr::NonNull,
};

pub(in crate::storage) const HUGE_PAGE: usize = 2 << 20;

pub(crate) struct Block {
    start: NonNull<u8>,
    layout: Layout,
    /// The bytes of its allocation that were skipped to align `start`.
    lead: usize,
}

/// What to ask the global allocator for. A large block is aligned here instead, because glibc
/// cannot serve an aligned request from the last one that was freed, and takes fresh pages.
fn allocation(layout: Layout) -> Layout {
    const LARGE: usize = 64 << 10;
    let padded = Layout::array::<u8>(layout.size() + layout.align() - 1);
    padded.ok().filter(|_| layout.size() >= LARGE).unwrap_or(layout)
}

// SAFETY: a block is untyped memory with a single owner.
unsafe impl Send for Block {}
// SAFETY: a shared block only tells its address and size.
unsafe impl Sync for Block {}

impl Block {
    /// Uninitialised memory of at least one byte.
    pub fn new(layout: Layout) -> Self {
        let layout = Layout::from_size_align(layout.size().max(1), layout.align())
            .expect("one byte fits any alignment");
        let start = if os::maps(layout) {
            os::map(layout.size())
        } else {
            // SAFETY: the size is not zero.
            NonNull::new(unsafe { alloc::alloc(allocation(layout)) })
        };
        let start = start.unwrap_or_else(|| alloc::handle_alloc_error(layout));
        let lead = start.addr().get().wrapping_neg() % layout.align();
        // SAFETY: memory that is not aligned already was padded for this.
        Self { start: unsafe { start.add(lead) }, layout, lead }
    }

    pub fn start(&self) -> NonNull<u8> {
        self.start
    }

    pub fn layout(&self) -> Layout {
        self.layout
    }

    pub fn size(&self) -> usize {
        self.layout.size()
    }

    pub fn contains(&self, byte: NonNull<u8>) -> bool {
        byte.addr().get().wrapping_sub(self.start.addr().get()) < self.size()
    }

    pub fn advise_huge_pages(&self) {
        os::advise_huge_pages(self.start, self.size());
    }

    /// Under AddressSanitizer, makes every access to the block a finding.
    pub fn poison(&self) {
        set_poisoned(self.start, self.size(), true);
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        set_poisoned(self.start, self.size(), false);
        // SAFETY: the memory goes back the way that `new` chose for this same layout.
        unsafe {
            if os::maps(self.layout) {
                os::unmap(self.start, self.size());
            } else {
                alloc::dealloc(self.start.sub(self.lead).as_ptr(), allocation(self.layout));
            }
        }
    }
}

/// Asks for huge pages behind a buffer that is about to be filled.
pub(in crate::storage) fn advise_huge_pages<T>(buffer: &mut [MaybeUninit<T>]) {
    let bytes = size_of_val(buffer);
    os::advise_huge_pages(NonNull::from(buffer).cast(), bytes);
}

/// AddressSanitizer cannot see inside a slab unless it is told which parts are vacant.
#[inline(always)]
#[cfg_attr(not(asan), expect(unused_variables))]
pub(in crate::storage) fn set_poisoned(start: NonNull<u8>, bytes: usize, poisoned: bool) {
    #[cfg(asan)]
    {
        unsafe extern "C" {
            fn __asan_poison_memory_region(start: *const u8, bytes: usize);
            fn __asan_unpoison_memory_region(start: *const u8, bytes: usize);
        }
        // SAFETY: these change only the sanitizer's own records.
        unsafe {
            if poisoned {
                __asan_poison_memory_region(start.as_ptr(), bytes);
            } else {
                __asan_unpoison_memory_region(start.as_ptr(), bytes);
            }
        }
    }
}

#[cfg(all(target_os = "linux", not(miri)))]
mod os {
    use std::{alloc::Layout, ptr::NonNull};

    use super::HUGE_PAGE;

    /// A multiple of every base page size that Linux uses on common processors.
    const GRANULE: usize = 64 << 10;

    /// A mapping of its own can start on a huge page, and returns to the system when it is freed.
    pub fn maps(layout: Layout) -> bool {
        layout.size() >= HUGE_PAGE && layout.align() <= HUGE_PAGE
    }

    pub fn map(bytes: usize) -> Option<NonNull<u8>> {
        let bytes = bytes.next_multiple_of(GRANULE);
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: a new anonymous mapping touches no existing memory, and only its own unused
        // ends are unmapped.
        unsafe {
            let anywhere = std::ptr::null_mut();
            let mapped = libc::mmap(anywhere, bytes + HUGE_PAGE, protection, flags, -1, 0);
            if mapped == libc::MAP_FAILED {
                return None;
            }
            let lead = mapped.addr().next_multiple_of(HUGE_PAGE) - mapped.addr();
            if lead > 0 {
                libc::munmap(mapped, lead);
            }
            libc::munmap(mapped.byte_add(lead + bytes), HUGE_PAGE - lead);
            NonNull::new(mapped.byte_add(lead).cast())
        }
    }

    /// # Safety
    /// `start` came from `map(bytes)` and is not used again.
    pub unsafe fn unmap(start: NonNull<u8>, bytes: usize) {
        // SAFETY: exactly the range that `map` kept.
        unsafe { libc::munmap(start.as_ptr().cast(), bytes.next_multiple_of(GRANULE)) };
    }

    pub fn advise_huge_pages(start: NonNull<u8>, bytes: usize) {
        let lead = start.addr().get().next_multiple_of(HUGE_PAGE) - start.addr().get();
        let whole_pages = bytes.saturating_sub(lead) / HUGE_PAGE * HUGE_PAGE;
        if whole_pages > 0 {
            let first = start.as_ptr().wrapping_add(lead);
            // SAFETY: this advice changes no contents. A refusal costs only speed.
            unsafe { libc::madvise(first.cast(), whole_pages, libc::MADV_HUGEPAGE) };
        }
    }
}

#[cfg(not(all(target_os = "linux", not(miri))))]
mod os {
    use std::{alloc::Layout, ptr::NonNull};

    pub fn maps(_: Layout) -> bool {
        false
    }

    pub fn map(_: usize) -> Option<NonNull<u8>> {
        None
    }

    /// # Safety
    /// Nothing is ever mapped here, so there is nothing to uphold.
    pub unsafe fn unmap(_: NonNull<u8>, _: usize) {}

    pub fn advise_huge_pages(_: NonNull<u8>, _: usize) {}
}

/// Calls `work` with `size`, as a constant if it is a common one, so that its copies are plain
/// moves and its addresses need no multiplication.
#[inline(always)]
pub(in crate::storage) fn with_known_size(size: usize, work: impl FnOnce(usize)) {
    match size {
        4 => work(4),
        8 => work(8),
        12 => work(12),
        16 => work(16),
        64 => work(64),
        _ => work(size),
    }
}

/// Copies one value.
///
/// # Safety
/// As for [`std::ptr::copy_nonoverlapping`] of `size` bytes.
#[inline(always)]
pub(crate) unsafe fn copy_value(from: NonNull<u8>, to: NonNull<u8>, size: usize) {
    // SAFETY: passed on to the caller.
    unsafe { copy_values([(from, to)], size) }
}

/// Copies values of one size, in order. Most components are a few words, where a call to `memmove`
/// costs more than the copy: two overlapping moves of a fixed size cover each range of sizes.
///
/// # Safety
/// As for [`std::ptr::copy`] of `size` bytes. The ends of one copy are the same, or are apart.
#[inline(always)]
pub(in crate::storage) unsafe fn copy_values<const N: usize>(
    copies: [(NonNull<u8>, NonNull<u8>); N],
    size: usize,
) {
    macro_rules! both_ends {
        ($step:expr) => {
            for (from, to) in copies {
                from.copy_to(to, $step);
                from.add(size - $step).copy_to(to.add(size - $step), $step);
            }
        };
    }
    // SAFETY: each arm has `step <= size <= 2 * step`, so both moves stay inside the value.
    unsafe {
        if size <= 16 {
            if size >= 8 {
                both_ends!(8);
            } else if size >= 4 {
                both_ends!(4);
            } else if size >= 2 {
                both_ends!(2);
            } else if size == 1 {
                both_ends!(1);
            }
        } else if size <= 32 {
            both_ends!(16);
        } else if size <= 64 {
            both_ends!(32);
        } else {
            copies.into_iter().for_each(|(from, to)| from.copy_to(to, size));
        }
    }
}
