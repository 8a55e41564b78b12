//! Sharing out passes over much memory. Their cost is given as the number of bytes that could be
//! copied in the same time.

use super::pool::{self, Workers};

/// The cost of a few instructions for one row.
pub(crate) const ROW_COST: usize = 64;
/// Less than this may well be in the caller's cache, and is done before the pool would be awake.
pub(crate) const LEAST_FOR_THE_POOL: usize = 4 << 20;
const PIECE_COST: usize = 256 << 10;

/// The pool's first use panics if the system gives it no threads. Callers may be half way through
/// a change by then, so the work stays on this thread instead.
pub(crate) fn workers_for(cost: usize) -> Workers {
    let pays =
        cost >= LEAST_FOR_THE_POOL && std::panic::catch_unwind(pool::wants_pieces).unwrap_or(false);
    if pays { Workers::Pool } else { Workers::ThisThread }
}

/// Calls `work` with each item, in no fixed order. `cost` is that of all the items together.
pub(crate) fn for_each<T: Send>(items: &mut [T], cost: usize, work: impl Fn(&mut T) + Sync) {
    if workers_for(cost) == Workers::ThisThread {
        return items.iter_mut().for_each(work);
    }
    let piece_len = items.len().div_ceil(cost / PIECE_COST).max(1);
    Workers::Pool.for_each(items.chunks_mut(piece_len), |piece| piece.iter_mut().for_each(&work));
}

/// What `work` gives for each item, in the items' order.
pub(crate) fn map<T: Sync, R: Send>(
    items: &[T],
    cost: usize,
    work: impl Fn(&T) -> R + Sync,
) -> impl Iterator<Item = R> {
    let mut results = Vec::from_iter(items.iter().map(|item| (item, None)));
    for_each(&mut results, cost, |(item, result)| *result = Some(work(item)));
    results.into_iter().filter_map(|(_, result)| result)
}
