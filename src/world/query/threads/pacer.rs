//! Deciding by the clock whether a loop's pieces are worth waking the pool for, and handing them out.

use std::{
    any::type_name,
    ops::Range,
    panic::Location,
    sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    time::{Duration, Instant},
};

use crate::types::{
    meter::{self, SideBySide},
    pool::{self, on_threads},
};

/// No loop is faster than this. A loop that is long enough to gain from the pool even at this speed
/// goes there without being timed first.
const MOST_ROWS_PER_MICROSECOND: u128 = 4000;

/// What a row cost when each loop was last on the pool, so that a loop of a few costly rows need not
/// run its first piece alone again. An entry is a site's tag and the bits of an `f32` of seconds.
static ROW_COSTS: [AtomicU64; 256] = [const { AtomicU64::new(0) }; 256];

/// Tells one loop in a program from the others. A mix-up costs only time.
#[derive(Clone, Copy)]
pub(crate) struct Site(u64);

impl Site {
    /// The caller's place in the source, with the closure that it passes.
    #[inline(always)]
    #[track_caller]
    pub fn of_caller<Closure>() -> Self {
        Self(Self::at(Location::caller()).0 ^ Self::at(type_name::<Closure>()).0.rotate_left(20))
    }

    #[inline(always)]
    pub fn at<T: ?Sized>(owner: &T) -> Self {
        Self(std::ptr::from_ref(owner).addr() as u64)
    }

    fn entry(self) -> (&'static AtomicU64, u64) {
        let hash = self.0.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (&ROW_COSTS[(hash >> 56) as usize], hash >> 32)
    }

    fn row_cost(self) -> Option<f32> {
        let (entry, tag) = self.entry();
        let entry = entry.load(Relaxed);
        (entry >> 32 == tag).then(|| f32::from_bits(entry as u32))
    }

    fn note_row_cost(self, seconds: f32) {
        let (entry, tag) = self.entry();
        entry.store(tag << 32 | u64::from(seconds.to_bits()), Relaxed);
    }
}

enum Choice {
    Inline,
    Pool,
    /// The first pieces run on the calling thread, and show what the rest will cost.
    Timing(Instant),
}

/// Paces one run of one loop.
pub(crate) struct Pacer {
    choice: Choice,
    site: Site,
    rows: usize,
    pieces: usize,
    inline_below: Duration,
}

impl Pacer {
    #[inline]
    pub fn new(site: Site, (pieces, rows): (usize, usize), inline_below: Duration) -> Self {
        let is_costly = |row: f32| row * rows as f32 / 2.0 >= inline_below.as_secs_f32();
        let choice = if pieces < 2 || !pool::wants_pieces() {
            Choice::Inline
        } else if rows as u128 >= 2 * inline_below.as_micros() * MOST_ROWS_PER_MICROSECOND
            || site.row_cost().is_some_and(is_costly)
        {
            Choice::Pool
        } else {
            Choice::Timing(Instant::now())
        };
        Self { choice, site, rows, pieces, inline_below }
    }

    /// How many pieces may be done in all before [`stays_inline`](Self::stays_inline) is next asked: 1,
    /// 4, 16 and so on. Reading the clock costs as much as a small piece.
    #[inline]
    pub fn next_review(&self, done: usize) -> usize {
        match (&self.choice, done) {
            (Choice::Timing(_), 0) => 1,
            (Choice::Timing(_), _) => 4 << (done.ilog2() & !1),
            _ => usize::MAX,
        }
        .min(self.pieces)
    }

    /// Whether there is a next piece, and the calling thread should run it.
    #[inline]
    pub fn stays_inline(&self, done: usize) -> bool {
        match self.choice {
            _ if done == self.pieces => false,
            Choice::Inline => true,
            Choice::Pool => false,
            Choice::Timing(_) if done == 0 || self.next_review(done - 1) != done => true,
            Choice::Timing(start) => {
                let spent = start.elapsed();
                let left = spent.as_nanos() * (self.pieces - done) as u128 / done as u128;
                // A very short sample mostly measures cold caches, so it is not trusted. The pool
                // has two threads at least, which would save half of the time that is left.
                spent < self.inline_below / 16 || left / 2 < self.inline_below.as_nanos()
            }
        }
    }

    /// Calls `work` on several threads, which share `pieces` between them. If they `may_merge`, a thread
    /// takes many at a time, and fewer towards the end, so that all finish together.
    pub fn share_out(
        &self,
        pieces: Range<usize>,
        may_merge: bool,
        side_by_side: &SideBySide,
        work: &(dyn Fn(&Dealer<'_>) + Sync),
    ) {
        // A profile is to show what many cores would gain, so it merges nothing.
        let shares = 8 * rayon_core::current_num_threads();
        let dealer = Dealer {
            next: AtomicUsize::new(pieces.start),
            end: pieces.end,
            shares: if may_merge && !meter::is_on() { shares } else { usize::MAX },
            side_by_side,
        };
        let busy_nanoseconds = AtomicU64::new(0);
        on_threads(pieces.len(), &|| {
            let start = Instant::now();
            work(&dealer);
            busy_nanoseconds.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        });
        let rows = self.rows as f32 * pieces.len() as f32 / self.pieces as f32;
        self.site.note_row_cost(busy_nanoseconds.into_inner() as f32 * 1e-9 / rows);
    }

    /// Calls `work` on ranges that cover all the pieces once. Unless they `may_merge`, each is one piece.
    pub fn run(&self, may_merge: bool, work: &(dyn Fn(Range<usize>) + Sync)) {
        let mut done = 0;
        while self.stays_inline(done) {
            let reached = if may_merge { self.next_review(done) } else { done + 1 };
            work(std::mem::replace(&mut done, reached)..reached);
        }
        if done < self.pieces {
            let take_all = |dealer: &Dealer<'_>| dealer.take_each(&mut |pieces| work(pieces));
            self.share_out(done..self.pieces, may_merge, &SideBySide::new(), &take_all);
        }
    }
}

/// Gives each piece to one thread.
pub(crate) struct Dealer<'a> {
    next: AtomicUsize,
    end: usize,
    /// A thread takes one in this many of the pieces that are left, and one at least.
    shares: usize,
    side_by_side: &'a SideBySide,
}

impl Dealer<'_> {
    /// Calls `work` with rising ranges of pieces until none is left.
    pub fn take_each(&self, work: &mut dyn FnMut(Range<usize>)) {
        loop {
            let taken = (self.end.saturating_sub(self.next.load(Relaxed)) / self.shares).max(1);
            let first = self.next.fetch_add(taken, Relaxed);
            if first >= self.end {
                return;
            }
            self.side_by_side.piece(|| work(first..self.end.min(first + taken)));
        }
    }
}
