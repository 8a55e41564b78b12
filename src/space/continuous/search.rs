//! Searching a space. Nearest points and close pairs are both built on the search within a radius.

use std::{array, cmp::Ordering, ops::Range};

use super::{Point, Scalar, Space, SpaceKey, ranges::Ranges, strip::LANES};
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
        Search::new(self, centre.into(), radius, (0, 0))
    }

    /// Replaces the contents of `found` by the `count` nearest of the points
    /// [`within`](Self::within) `radius`, in the order of [`Neighbour::by_distance`]. The radius
    /// may be infinite.
    ///
    /// It searches ever wider circles, and allocates only to grow `found` to twice `count`.
    pub fn nearest(
        &self,
        centre: impl Into<[S; N]>,
        radius: S,
        count: usize,
        found: &mut Vec<Neighbour<S, N, T, K>>,
    ) {
        found.clear();
        let (centre, count) = (centre.into(), count.min(self.len));
        let least = |a: S, b: S| if a < b { a } else { b };
        let all_sides = self.extent().into_iter().fold(S::ZERO, |sum, side| sum + side);
        let half_strip = self.axes[1].extent / S::of(2.0 * f64::from(self.axes[1].strips));
        let mut reach = least(least(self.radius, half_strip), radius);
        while found.len() < count {
            found.clear();
            let mut farthest = S::INFINITY;
            for neighbour in self.within(centre, reach) {
                if neighbour.distance_squared <= farthest {
                    found.push(neighbour);
                }
                if found.len() == 2 * count {
                    found.select_nth_unstable_by(count - 1, Neighbour::by_distance);
                    found.truncate(count);
                    farthest = found[count - 1].distance_squared;
                }
            }
            reach = match reach < radius {
                true if reach < all_sides => least(reach + reach, radius),
                true => radius,
                false => break,
            };
        }
        found.sort_unstable_by(Neighbour::by_distance);
        found.truncate(count);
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
                let later = Search::new(self, point.position, radius, (number, at + 1));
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
    ranges: Ranges<'s, S, N, T, K>,
    centre: [S; N],
    radius_squared: S,
    /// A bit for each lane of each block.
    hits: u64,
    blocks: [&'s [Point<S, N, T, K>]; BLOCKS],
}

impl<'s, S: Scalar, const N: usize, T: Copy + Send, K: SpaceKey> Search<'s, S, N, T, K> {
    #[inline(always)]
    fn new(space: &'s Space<S, N, T, K>, centre: [S; N], radius: S, from: (usize, usize)) -> Self {
        let admitted = space.admit(centre).filter(|_| radius >= S::ZERO);
        let centre = admitted.unwrap_or(centre);
        let mut ranges = Ranges::new(space, centre, radius, from);
        if admitted.is_none() {
            ranges.finish();
        }
        Self { ranges, centre, radius_squared: radius * radius, hits: 0, blocks: [&[]; BLOCKS] }
    }

    /// `None` if no candidate was left.
    #[inline(always)]
    fn test_batch(&mut self) -> Option<()> {
        for block in 0..BLOCKS {
            while self.ranges.range.is_empty() {
                if self.ranges.advance().is_none() {
                    return (block > 0).then_some(());
                }
            }
            let Range { start, end } = self.ranges.range;
            let hits = match self.ranges.meets_seam {
                true => self.test_block::<true>(start),
                false => self.test_block::<false>(start),
            };
            let in_run = (1 << (end - start).min(LANES)) - 1;
            self.hits |= u64::from(hits & in_run) << (block * LANES);
            self.blocks[block] = &self.ranges.strip.points[start..];
            self.ranges.range.start += LANES;
        }
        Some(())
    }

    #[inline(always)]
    fn offset<const MEETS_SEAM: bool>(&self, axis: usize, to: S) -> S {
        let from = self.centre[axis];
        if MEETS_SEAM { self.ranges.space.axes[axis].offset(from, to) } else { to - from }
    }

    /// Has no branch, so that it vectorises.
    #[inline(always)]
    fn test_block<const MEETS_SEAM: bool>(&self, start: usize) -> u32 {
        let mut distances_squared = [S::ZERO; LANES];
        for axis in 0..N {
            let coordinates = &self.ranges.strip.coordinates[axis][start..start + LANES];
            for lane in 0..LANES {
                let offset = self.offset::<MEETS_SEAM>(axis, coordinates[lane]);
                distances_squared[lane] = distances_squared[lane] + offset * offset;
            }
        }
        let mut hits = 0;
        for (lane, &distance_squared) in distances_squared.iter().enumerate() {
            hits |= u32::from(distance_squared <= self.radius_squared) << lane;
        }
        hits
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
        let Point { entity, position, data } = self.blocks[hit / LANES][hit % LANES];
        let offset: [S; N] = if self.ranges.meets_seam {
            std::hint::cold_path();
            array::from_fn(|axis| self.offset::<true>(axis, position[axis]))
        } else {
            array::from_fn(|axis| self.offset::<false>(axis, position[axis]))
        };
        let squares = offset.map(|length| length * length);
        let distance_squared = (1..N).fold(squares[0], |sum, axis| sum + squares[axis]);
        Some(Neighbour { entity, position, data, offset, distance_squared })
    }
}
