//! Cutting a loop into pieces, and joining their output.
//!
//! Cuts that a user's code can see depend only on the row count and the batch size. The clock
//! decides nothing but where and when the pieces run.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::{
    pacer::{Pacer, Site},
    sink::{InUse, Sink, Unjoined},
};
use crate::{
    types::meter::SideBySide,
    world::query::loops::{cursor::Cursor, span::View},
};

const MOST_ROWS: usize = 8192;
/// A sink's part costs about as much as this many light rows, so finer cuts stop here.
const FEWEST_ROWS_PER_PART: usize = 32;
/// Parts that may be large are made in waves that last about this long. No code can fill much memory
/// in so short a time.
const WAVE: Duration = Duration::from_micros(500);
const FEWEST_PARTS_PER_THREAD: usize = 4;

/// Whether the user's code can tell where one piece ends and the next begins.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cuts {
    /// They decide how `par_fold` groups its items, so they must never change.
    Promised,
    Visible,
    Invisible,
}

impl Cuts {
    /// The rows of each piece, of a loop over `rows`.
    #[inline]
    pub fn piece_rows(self, rows: usize) -> usize {
        let for_at_most = |pieces: usize| (rows / pieces).next_power_of_two().min(MOST_ROWS);
        match self {
            Self::Promised => for_at_most(64),
            Self::Visible => for_at_most(256).max(for_at_most(64).min(FEWEST_ROWS_PER_PART)),
            Self::Invisible => for_at_most(512),
        }
    }
}

/// Runs `work` once on each piece of the view, and joins the parts in order. Pieces share no row,
/// which the `unsafe` code of its caller relies on.
pub(in crate::world::query) fn run_pieces<'w, S: Sink>(
    view: View<'w>,
    (batch_size, cuts): (Option<usize>, Cuts),
    (site, inline_below): (Site, Duration),
    sink: S,
    work: impl Fn(&mut S::Part, Cursor<'w>) + Sync,
) {
    let InUse(sink) = &mut InUse(sink);
    let rows = view.candidates();
    let piece_rows = batch_size.unwrap_or(cuts.piece_rows(rows));
    let pieces = rows.div_ceil(piece_rows);
    let mut cursor = Cursor::new(view);
    let (pacer, mut done) = (Pacer::new(site, (pieces, rows), inline_below), 0);
    while pacer.stays_inline(done) {
        let taken = if cuts == Cuts::Invisible { pacer.next_review(done) - done } else { 1 };
        let mut part = Unjoined::new(sink.fork());
        part.fill(|part| work(part, cursor.split_off(taken.saturating_mul(piece_rows))));
        part.join(sink);
        done += taken;
    }
    if done == pieces {
        return;
    }
    let may_merge = cuts == Cuts::Invisible && batch_size.is_none();
    let side_by_side = SideBySide::new();
    in_waves(done..pieces, S::PARTS_MAY_BE_LARGE, &mut |wave| {
        let parts = Parts::fork(sink, wave.clone());
        let rows = cursor.split_off(wave.len().saturating_mul(piece_rows));
        pacer.share_out(wave.clone(), may_merge, &side_by_side, &|dealer| {
            let (mut rows, mut reached) = (rows, wave.start);
            dealer.take_each(&mut |taken| {
                rows.split_off((taken.start - reached) * piece_rows);
                let own = rows.split_off(taken.len() * piece_rows);
                parts.fill(taken.start, |part| work(part, own));
                reached = taken.end;
            });
        });
        parts.join(sink);
    });
}

/// Calls `run` with all the pieces at once or, if their parts `may_be_large`, with a few at a time.
fn in_waves(mut pieces: Range<usize>, may_be_large: bool, run: &mut dyn FnMut(Range<usize>)) {
    if !may_be_large {
        return run(pieces);
    }
    let fewest = FEWEST_PARTS_PER_THREAD * rayon_core::current_num_threads();
    let mut count = fewest;
    while !pieces.is_empty() {
        let (start, end) = (Instant::now(), pieces.end.min(pieces.start + count));
        run(std::mem::replace(&mut pieces.start, end)..end);
        count = if start.elapsed() < WAVE / 2 { 2 * count } else { (count / 2).max(fewest) };
    }
}

/// A sink's parts for some pieces.
struct Parts<S: Sink> {
    first_piece: usize,
    parts: Vec<Mutex<Option<Unjoined<S>>>>,
}

impl<S: Sink> Parts<S> {
    fn fork(sink: &mut S, pieces: Range<usize>) -> Self {
        let fork = |_| Mutex::new(Some(Unjoined::new(sink.fork())));
        Self { first_piece: pieces.start, parts: pieces.map(fork).collect() }
    }

    /// The part is taken out meanwhile, so that no lock is held across user code.
    fn fill(&self, piece: usize, work: impl FnOnce(&mut S::Part)) {
        let place = &self.parts[piece - self.first_piece];
        let mut part = place.lock().take().expect("one thread takes each piece");
        part.fill(work);
        *place.lock() = Some(part);
    }

    fn join(self, sink: &mut S) {
        sink.join_all(self.parts.into_iter().filter_map(Mutex::into_inner).map(Unjoined::take));
    }
}

/// Runs `work` once with the number of each piece, and joins the parts in order. The pieces have about
/// `rows` rows in all.
pub(in crate::world::query) fn run_numbered<S: Sink, W: Fn(&mut S::Part, usize) + Sync>(
    (pieces, rows): (usize, usize),
    inline_below: Duration,
    sink: S,
    work: W,
) {
    let InUse(sink) = &mut InUse(sink);
    let (pacer, mut done) = (Pacer::new(Site::of_caller::<W>(), (pieces, rows), inline_below), 0);
    while pacer.stays_inline(done) {
        let mut part = Unjoined::new(sink.fork());
        part.fill(|part| work(part, done));
        part.join(sink);
        done += 1;
    }
    if done < pieces {
        let parts = Parts::fork(sink, done..pieces);
        pacer.share_out(done..pieces, false, &SideBySide::new(), &|dealer| {
            dealer.take_each(&mut |taken| parts.fill(taken.start, |part| work(part, taken.start)));
        });
        parts.join(sink);
    }
}

/// Calls `work` on ranges that cover `0..len` once, and returns when all are done. Where they are
/// cut depends on the clock, so `work` must not let that show.
pub(crate) fn run_ranges<W: Fn(Range<usize>) + Sync>(len: usize, inline_below: Duration, work: &W) {
    // So that a deep and narrow graph does not read the clock at each level.
    const FEWEST_ROWS: usize = 8;
    let piece_rows = Cuts::Visible.piece_rows(len).max(FEWEST_ROWS);
    let pacer = Pacer::new(Site::of_caller::<W>(), (len.div_ceil(piece_rows), len), inline_below);
    pacer.run(true, &|pieces| work(pieces.start * piece_rows..len.min(pieces.end * piece_rows)));
}
