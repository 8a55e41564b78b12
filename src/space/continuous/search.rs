//! Searching a space within a radius, around one place or around each point.

use std::cmp::Ordering;

use super::{
    Point, Scalar, Space, SpaceKey, lanes::LANES, ranges::Ranges, ruler::Ruler, strip::Interval,
};
use crate::Entity;

/// A point that a search found.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Neighbour<S, const N: usize, T = (), K = Entity> {
    /// Whose point it is: a handle, or in a space keyed by [`Uid`](crate::Uid), that.
    pub entity: K,
    /// Where it is.
    pub position: [S; N],
    /// The data that was given with it.
    pub data: T,
    /// The shortest vector to it from the centre of the search, across a seam if need be.
    pub offset: [S; N],
    /// The squared length of the offset.
    pub distance_squared: S,
}

impl<S: Scalar, const N: usize, T, K: SpaceKey> Neighbour<S, N, T, K> {
    /// Puts the nearer first, and on a tie the lower key. The nearest prey in sight is
    /// `space.within(at, sight).filter(is_prey).min_by(Neighbour::by_distance)`.
    #[inline]
    pub fn by_distance(&self, other: &Self) -> Ordering {
        let distances = self.distance_squared.partial_cmp(&other.distance_squared);
        distances.unwrap_or(Ordering::Equal).then(self.entity.cmp(&other.entity))
    }
}

impl<S: Scalar, const N: usize, T: Copy + Send, K: SpaceKey> Space<S, N, T, K> {
    /// The points at most `radius` from `centre`, each once, in the order of [`iter`](Self::iter).
    /// A point at the centre is included, so a searcher finds itself.
    ///
    /// It allocates nothing, and costs the strips and points near the centre. A negative or NaN
    /// radius finds nothing, and so does a bad centre.
    #[inline(always)]
    pub fn within(
        &self,
        centre: impl Into<[S; N]>,
        radius: S,
    ) -> impl Iterator<Item = Neighbour<S, N, T, K>> {
        let mut search = Search::idle(self, centre.into(), radius);
        #[cfg(feature = "lab")]
        crate::types::probe::lookups::by_position(
            self.axes[1].strip(search.ruler.centre[1]),
            self.len,
        );
        if search.test_at_once(self, radius).is_none() {
            std::hint::cold_path();
            search.start(self, radius, (0, 0));
        }
        search
    }

    /// Each pair of points at most `radius` apart, once: the earlier in the order of
    /// [`iter`](Self::iter), and the later as seen from it.
    ///
    /// It allocates nothing, and costs about half a search for each point.
    pub fn pairs(
        &self,
        radius: S,
    ) -> impl Iterator<Item = (Point<S, N, T, K>, Neighbour<S, N, T, K>)> {
        self.strips.iter().enumerate().flat_map(move |(number, strip)| {
            strip.points.iter().enumerate().flat_map(move |(at, &point)| {
                let mut later = Search::idle(self, point.position, radius);
                later.start(self, radius, (number, at + 1));
                later.map(move |neighbour| (point, neighbour))
            })
        })
    }
}

/// How many blocks are tested before their hits are handed out. The loop over hits ends in a
/// mispredicted branch, so a usual search should have only one.
const BLOCKS: usize = 4;

/// Cuts the ranges of candidates into blocks of `LANES`, and tests a batch of blocks at a time.
struct Search<'s, S, const N: usize, T, K> {
    ruler: Ruler<'s, S, N>,
    /// What is still to be tested.
    ranges: Option<Ranges<'s, S, N, T, K>>,
    radius_squared: S,
    /// A bit for each lane of each block.
    hits: u64,
    blocks: [&'s [Point<S, N, T, K>]; BLOCKS],
}

impl<'s, S: Scalar, const N: usize, T: Copy + Send, K: SpaceKey> Search<'s, S, N, T, K> {
    /// It finds nothing until one of the next two is called.
    #[inline(always)]
    fn idle(space: &'s Space<S, N, T, K>, centre: [S; N], radius: S) -> Self {
        let ruler = Ruler { axes: &space.axes, centre, meets_seam: false };
        Self {
            ruler,
            ranges: None,
            radius_squared: radius * radius,
            hits: 0,
            blocks: [&[]; BLOCKS],
        }
    }

    #[inline(always)]
    fn start(&mut self, space: &'s Space<S, N, T, K>, radius: S, from: (usize, usize)) {
        self.ruler = self.ranges.insert(Ranges::new(space, self.ruler.centre, radius, from)).ruler;
    }

    /// The usual search in a plane needs nothing remembered: it is clear of the edges, and takes one
    /// block from each of three strips. `None` for any other.
    #[inline(always)]
    fn test_at_once(&mut self, space: &'s Space<S, N, T, K>, radius: S) -> Option<()> {
        let Ruler { axes, centre, .. } = self.ruler;
        let xs = axes[0].plain_window(centre[0], radius);
        let ys = axes[1].plain_window(centre[1], radius);
        if !(N == 2 && radius >= S::ZERO && axes[0].contains(xs) && axes[1].contains(ys)) {
            return None;
        }
        let (first, last) = (axes[1].strip(ys.low) as usize, axes[1].strip(ys.high) as usize);
        let strips = space.strips[first..].first_chunk::<3>().filter(|_| last == first + 2)?;
        let (xs, mut hits) = (Interval::new([xs.low, xs.high], &axes[0]), 0);
        let ruler = Ruler { axes, centre, meets_seam: false };
        for (block, strip) in strips.iter().enumerate() {
            let range = strip.in_buckets(xs);
            if range.end > range.start + LANES {
                return None;
            }
            if !strip.points.is_empty() {
                self.blocks[block] = &strip.points[range.start..];
                hits |= u64::from(ruler.hits(strip, range, self.radius_squared)) << (block * LANES);
            }
        }
        self.hits = hits;
        Some(())
    }

    /// `None` if no candidate was left.
    #[inline(always)]
    fn test_batch(&mut self) -> Option<()> {
        let ranges = self.ranges.as_mut()?;
        for block in 0..BLOCKS {
            while ranges.range.is_empty() {
                if ranges.advance().is_none() {
                    return (block > 0).then_some(());
                }
            }
            let hits = self.ruler.hits(ranges.strip, ranges.range.clone(), self.radius_squared);
            self.hits |= u64::from(hits) << (block * LANES);
            self.blocks[block] = &ranges.strip.points[ranges.range.start..];
            ranges.range.start += LANES;
        }
        Some(())
    }
}

impl<S: Scalar, const N: usize, T: Copy + Send, K: SpaceKey> Iterator for Search<'_, S, N, T, K> {
    type Item = Neighbour<S, N, T, K>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        while self.hits == 0 {
            // Leaves the registers to the caller's loop.
            std::hint::cold_path();
            self.test_batch()?;
        }
        let hit = self.hits.trailing_zeros() as usize;
        self.hits &= self.hits - 1;
        Some(self.ruler.neighbour(&self.blocks[hit / LANES][hit % LANES]))
    }
}
