//! Adding into numbered bins from a parallel loop.

mod bins;
mod order_free;

use std::fmt;

pub use bins::{Bin, Count, Max, Min, Number, Sum};
pub use order_free::OrderFreeSum;

use super::buckets::{Bucketed, Record, buckets_for};
use crate::{Sink, types::pool::Workers, world::query::threads::sink::Sealed};

/// A piece with this many additions for each bin adds them up itself, if the order makes no difference.
const ADDITIONS_PER_BIN: usize = 8;

#[derive(Clone, Copy)]
struct Addition<V> {
    bin: u32,
    value: V,
}

impl<V: Copy + Send + Sync> Record for Addition<V> {
    #[inline(always)]
    fn destination(&self) -> u32 {
        self.bin
    }
}

/// Numbered bins that a parallel loop adds into. It is a [`Sink`], and ends up as a serial loop would
/// have left it.
///
/// Its memory follows the bins plus the additions of the latest loop. Keep it in a
/// [`Scratch`](crate::Scratch) to use that memory again in each step.
///
/// ```
/// use shoal_ecs::{prelude::*, tally::{Count, Sum, Tally}};
///
/// struct Earner { region: usize, income: f32 }
///
/// let mut world = World::new();
/// world.spawn_batch((0..9).map(|i| (Earner { region: i % 2, income: 10.0 },)));
/// let (mut heads, mut incomes) = (Tally::<Count>::new(2), Tally::<Sum<f32>>::new(2));
/// world.query::<&Earner>().par_for_each_with((&mut heads, &mut incomes), |(heads, incomes), earner| {
///     heads.add(earner.region, ());
///     incomes.add(earner.region, earner.income);
/// });
/// assert_eq!(heads.bins(), [Count(5), Count(4)]);
/// assert_eq!(incomes.bins()[1].0, 40.0);
/// ```
pub struct Tally<B: Bin> {
    bins: Vec<B>,
    /// Empty but during a loop.
    waiting: Bucketed<Addition<B::Value>>,
}

impl<B: Bin> Tally<B> {
    /// Empty bins, numbered from zero. O(bins).
    ///
    /// # Panics
    /// If there are 2^32 or more.
    #[track_caller]
    pub fn new(bins: usize) -> Self {
        let mut tally = Self::default();
        tally.reset(bins);
        tally
    }

    /// Makes it as [`new`](Self::new) would, and keeps its memory.
    #[track_caller]
    pub fn reset(&mut self, bins: usize) {
        assert!(u32::try_from(bins).is_ok(), "a tally has fewer than 2^32 bins, not {bins}");
        self.bins.clear();
        self.bins.resize(bins, B::default());
        self.waiting.set_buckets(buckets_for(bins));
    }

    /// Adds a value outside a parallel loop. O(1).
    ///
    /// # Panics
    /// If there is no such bin.
    #[inline]
    #[track_caller]
    pub fn add(&mut self, bin: usize, value: B::Value) {
        check_bin(bin, self.bins.len());
        self.bins[bin].add(value);
    }

    /// What has been added since it was made or reset.
    pub fn bins(&self) -> &[B] {
        &self.bins
    }
}

/// What one piece of a parallel loop adds to. See [`Tally`].
pub struct TallyBatch<B: Bin> {
    bin_count: usize,
    additions: Bucketed<Addition<B::Value>>,
    /// Empty unless the piece added up its latest additions itself.
    own_bins: Vec<B>,
}

impl<B: Bin> TallyBatch<B> {
    /// Adds a value. Amortised O(1).
    ///
    /// # Panics
    /// If there is no such bin.
    #[inline(always)]
    #[track_caller]
    pub fn add(&mut self, bin: usize, value: B::Value) {
        check_bin(bin, self.bin_count);
        self.additions.push(Addition { bin: bin as u32, value });
    }
}

#[inline(always)]
#[track_caller]
fn check_bin(bin: usize, count: usize) {
    #[cold]
    #[track_caller]
    fn refuse(bin: usize, count: usize) -> ! {
        panic!("a tally of {count} bins has no bin {bin}; give `new` or `reset` the number of bins")
    }
    if bin >= count {
        refuse(bin, count);
    }
}

impl<B: Bin> Sealed for &mut Tally<B> {}

impl<B: Bin> Sink for &mut Tally<B> {
    type Part = TallyBatch<B>;

    fn fork(&mut self) -> TallyBatch<B> {
        let additions = self.waiting.fork();
        TallyBatch { bin_count: self.bins.len(), additions, own_bins: Vec::new() }
    }

    fn seal(TallyBatch { bin_count, additions, own_bins }: &mut TallyBatch<B>) {
        let latest = additions.unsorted();
        if B::MERGE.is_some() && latest.len() / ADDITIONS_PER_BIN >= *bin_count {
            own_bins.resize(*bin_count, B::default());
            latest.drain(..).for_each(|Addition { bin, value }| own_bins[bin as usize].add(value));
        }
        additions.seal();
    }

    fn join(&mut self, part: TallyBatch<B>) {
        assert_eq!(part.bin_count, self.bins.len(), "a batch was swapped with one of another sink");
        if let Some(merge) = B::MERGE {
            self.bins.iter_mut().zip(part.own_bins).for_each(|(bin, own)| merge(bin, own));
        }
        self.waiting.join(part.additions);
    }

    fn finish(&mut self) {
        let Tally { bins, waiting } = &mut **self;
        waiting.sort();
        let width = waiting.buckets().width();
        let buckets = bins.chunks_mut(width).enumerate();
        Workers::for_items(waiting.len()).for_each(buckets, |(bucket, bins)| {
            for &Addition { bin, value } in waiting.bucket(bucket).flatten() {
                bins[bin as usize & (width - 1)].add(value);
            }
        });
        waiting.clear();
    }
}

/// It has no bins.
impl<B: Bin> Default for Tally<B> {
    fn default() -> Self {
        Self { bins: Vec::new(), waiting: Bucketed::default() }
    }
}

impl<B: Bin> Clone for Tally<B> {
    fn clone(&self) -> Self {
        let mut clone = Self::new(self.bins.len());
        clone.bins.copy_from_slice(&self.bins);
        clone
    }
}

impl<B: Bin + fmt::Debug> fmt::Debug for Tally<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tally").field(&self.bins).finish()
    }
}

impl<B: Bin> fmt::Debug for TallyBatch<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TallyBatch").finish_non_exhaustive()
    }
}
