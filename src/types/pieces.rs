//! Making lists on the pool.
//!
//! Invariant: a list gets its length only once every piece of it has been written.
#![allow(unsafe_code)]

use super::pool::Workers;

/// How many pieces a large job is cut into.
pub(crate) const PIECES: usize = 128;

/// Calls `work` with each of `pieces`, and gives the results in their order.
pub(crate) fn map_pieces<P, R: Default + Send>(
    workers: Workers,
    pieces: P,
    work: impl Fn(P::Item) -> R + Sync,
) -> Vec<R>
where
    P: ExactSizeIterator + Send,
{
    let mut results = Vec::from_iter((0..pieces.len()).map(|_| R::default()));
    workers.for_each(pieces.zip(&mut results), |(piece, result)| *result = work(piece));
    results
}

/// A list of `len` defaults. With `vec!`, one thread might touch every fresh page.
pub(crate) fn defaults<T: Default + Send>(len: usize) -> Vec<T> {
    let mut list = Vec::with_capacity(len);
    let pieces = list.spare_capacity_mut()[..len].chunks_mut(len.div_ceil(PIECES).max(4096));
    Workers::for_items(len).for_each(pieces, |piece| {
        piece.iter_mut().for_each(|place| _ = place.write(T::default()));
    });
    // SAFETY: `for_each` returns only when all the pieces are done.
    unsafe { list.set_len(len) };
    list
}
