//! Comparing a block of numbers at once, into a bit for each.
//!
//! The compiler vectorises the comparisons by itself, but would then take longer to collect their bits
//! than the whole test of a block should take.
//!
//! Invariant: every x86-64 processor has SSE2, and nothing here uses more.
#![allow(unsafe_code)]

/// How many candidates a search tests at once.
pub(super) const LANES: usize = 16;

/// A bit for each of `values` that is at most `limit`.
#[cfg(all(target_arch = "x86_64", not(miri)))]
#[inline(always)]
pub(super) fn at_most<S: PartialOrd>(values: [S; LANES], limit: S) -> u32 {
    let mut signs = [0_i8; LANES];
    for (sign, value) in signs.iter_mut().zip(values) {
        *sign = -i8::from(value <= limit);
    }
    // SAFETY: the processor has SSE2.
    unsafe { std::arch::x86_64::_mm_movemask_epi8(bytemuck::must_cast(signs)) as u32 }
}

/// A bit for each of `values` that is at most `limit`.
#[cfg(not(all(target_arch = "x86_64", not(miri))))]
#[inline(always)]
pub(super) fn at_most<S: PartialOrd>(values: [S; LANES], limit: S) -> u32 {
    let mut bits = 0;
    for (lane, value) in values.into_iter().enumerate() {
        bits |= u32::from(value <= limit) << lane;
    }
    bits
}
