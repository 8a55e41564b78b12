//! Cutting a loop into pieces, and deciding where they run.
//!
//! Cuts that a user's code can see depend only on the row count and the batch size. The clock
//! decides nothing but whether the pool is woken.

use std::{
    ops::Range,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::sink::{InUse, Sink, Unjoined};
use crate::{
    types::pool::{Workers, on_threads},
    world::query::loops::{cursor::Cursor, span::View},
};

/// About this many pieces, unless that would make them longer than `MOST_ROWS`.
const PIECES: usize = 64;
/// The same where the user's code cannot see the cuts. Threads then take many pieces at a time, and
/// fewer towards the end, so that they finish together.
const UNSEEN_PIECES: usize = 512;
const MOST_ROWS: usize = 8192;
/// No loop is faster than this. A loop that is long enough to gain from the pool even at this speed
/// goes there without being timed first.
const MOST_ROWS_PER_MICROSECOND: u128 = 4000;

/// Whether the user's code can tell where one piece ends and the next begins.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::world::query) enum Cuts {
    Visible,
    Invisible,
}

/// Runs `work` once on each piece of the view, and joins the parts in order. Pieces share no row,
/// which the `unsafe` code of its caller relies on.
pub(in crate::world::query) fn run_pieces<'w, S: Sink>(
    view: View<'w>,
    batch_size: Option<usize>,
    cuts: Cuts,
    inline_below: Duration,
    sink: S,
    work: impl Fn(&mut S::Part, Cursor<'w>) + Sync,
) {
    let InUse(sink) = &mut InUse(sink);
    let rows = view.candidates();
    let wanted = if cuts == Cuts::Visible { PIECES } else { UNSEEN_PIECES };
    let piece_rows = batch_size.unwrap_or((rows / wanted).next_power_of_two().min(MOST_ROWS));
    let pieces = rows.div_ceil(piece_rows);
    let mut cursor = Cursor::new(view);
    let mut choice = Choice::new(rows, pieces, inline_below);
    let mut done = 0;
    while done < pieces && !choice.is_worth_the_pool(done) {
        let taken =
            if cuts == Cuts::Visible { 1 } else { choice.next_review(done).min(pieces) - done };
        let mut part = Unjoined::new(sink.fork());
        part.fill(|part| work(part, cursor.split_off(taken.saturating_mul(piece_rows))));
        part.join(sink);
        done += taken;
    }
    if done == pieces {
        return;
    }
    // A part is taken out while it is filled, so no lock is held across user code.
    let parts: Vec<_> =
        (done..pieces).map(|_| Mutex::new(Some(Unjoined::<S>::new(sink.fork())))).collect();
    let may_merge = cuts == Cuts::Invisible && batch_size.is_none();
    share_out(cursor, piece_rows, (parts.len(), may_merge), &|piece, rows| {
        let Some(mut part) = parts[piece].lock().take() else { return };
        part.fill(|part| work(part, rows));
        *parts[piece].lock() = Some(part);
    });
    for part in parts.into_iter().filter_map(Mutex::into_inner) {
        part.join(sink);
    }
}

/// Runs `work` once with the number of each piece, and joins the parts in order. The pieces have about
/// `rows` rows in all.
pub(in crate::world::query) fn run_numbered<S: Sink>(
    (pieces, rows): (usize, usize),
    inline_below: Duration,
    sink: S,
    work: impl Fn(&mut S::Part, usize) + Sync,
) {
    let InUse(sink) = &mut InUse(sink);
    let (mut choice, mut done) = (Choice::new(rows, pieces, inline_below), 0);
    while done < pieces && !choice.is_worth_the_pool(done) {
        let mut part = Unjoined::new(sink.fork());
        part.fill(|part| work(part, done));
        part.join(sink);
        done += 1;
    }
    let mut parts = Vec::from_iter((done..pieces).map(|_| Unjoined::<S>::new(sink.fork())));
    Workers::Pool.for_each(parts.iter_mut().zip(done..pieces), |(part, piece)| {
        part.fill(|part| work(part, piece));
    });
    parts.into_iter().for_each(|part| part.join(sink));
}

/// Runs the pieces on the pool.
fn share_out<'w>(
    cursor: Cursor<'w>,
    piece_rows: usize,
    (pieces, may_merge): (usize, bool),
    work: &(dyn Fn(usize, Cursor<'w>) + Sync),
) {
    let (next, threads) = (AtomicUsize::new(0), rayon_core::current_num_threads());
    on_threads(pieces, &|| {
        let (mut cursor, mut reached) = (cursor, 0);
        loop {
            let left = pieces.saturating_sub(next.load(Relaxed));
            let taken = if may_merge { (left / (8 * threads)).max(1) } else { 1 };
            let piece = next.fetch_add(taken, Relaxed);
            if piece >= pieces {
                break;
            }
            cursor.split_off((piece - reached) * piece_rows);
            work(piece, cursor.split_off(taken * piece_rows));
            reached = piece + taken;
        }
    });
}

/// Calls `work` on ranges that cover `0..len` once, and returns when all are done. Where they are
/// cut depends on the clock, so `work` must not let that show.
pub(crate) fn run_ranges(len: usize, inline_below: Duration, work: &(dyn Fn(Range<usize>) + Sync)) {
    // So that a deep and narrow graph does not read the clock at each level.
    const LEAST_ROWS: usize = 8;
    let piece_rows = (len / PIECES).clamp(LEAST_ROWS, MOST_ROWS);
    let pieces = len.div_ceil(piece_rows);
    let run =
        |pieces: Range<usize>| work(pieces.start * piece_rows..len.min(pieces.end * piece_rows));
    let (mut choice, mut done) = (Choice::new(len, pieces, inline_below), 0);
    while done < pieces && !choice.is_worth_the_pool(done) {
        let reached = choice.next_review(done).min(pieces);
        run(std::mem::replace(&mut done, reached)..reached);
    }
    if done < pieces {
        Workers::Pool.for_each(done..pieces, |piece| run(piece..piece + 1));
    }
}

/// Judges from the first pieces whether the rest are worth waking the pool for.
enum Choice {
    Inline,
    Pool,
    Timing { start: Instant, pieces: usize, inline_below: Duration },
}

impl Choice {
    fn new(rows: usize, pieces: usize, inline_below: Duration) -> Self {
        if pieces < 2 || rayon_core::current_num_threads() < 2 {
            Self::Inline
        } else if rows as u128 >= 2 * inline_below.as_micros() * MOST_ROWS_PER_MICROSECOND {
            Self::Pool
        } else {
            Self::Timing { start: Instant::now(), pieces, inline_below }
        }
    }

    /// After how many pieces the clock is next read: 1, 4, 16 and so on. Reading it costs as much
    /// as a small piece.
    fn next_review(&self, done: usize) -> usize {
        match (self, done) {
            (Self::Timing { .. }, 0) => 1,
            (Self::Timing { .. }, _) => 4 << (done.ilog2() & !1),
            _ => usize::MAX,
        }
    }

    fn is_worth_the_pool(&mut self, done: usize) -> bool {
        match *self {
            Self::Inline => false,
            Self::Pool => true,
            Self::Timing { .. } if done == 0 || self.next_review(done - 1) != done => false,
            Self::Timing { start, pieces, inline_below } => {
                let spent = start.elapsed();
                let left = spent.as_nanos() * (pieces - done) as u128 / done as u128;
                // A very short sample mostly measures cold caches, so it is not trusted. The pool
                // has two threads at least, which would save half of the time that is left.
                spent >= inline_below / 16 && left / 2 >= inline_below.as_nanos()
            }
        }
    }
}
