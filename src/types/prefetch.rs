//! Asking for memory ahead of its use.
//!
//! Invariant: a prefetch reads nothing and cannot fault, so any address will do.
#![allow(unsafe_code)]

pub(crate) const CACHE_LINE: usize = 64;

/// Starts to load the cache line of `address`. On processors other than x86-64 it does nothing.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    // SAFETY: every x86-64 processor has the instruction.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    let _ = address;
}

/// Starts to load the beginning of `items`. The processor follows a longer list by itself.
#[inline(always)]
pub(crate) fn prefetch_start<T>(items: &[T]) {
    for offset in (0..size_of_val(items).min(16 * CACHE_LINE)).step_by(CACHE_LINE) {
        prefetch(items.as_ptr().wrapping_byte_add(offset));
    }
}
