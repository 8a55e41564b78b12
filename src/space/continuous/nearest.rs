//! Finding the nearest points, by searching ever wider circles.

use std::ops::Range;

use super::{Neighbour, Scalar, Space, SpaceKey, lanes::LANES, ranges::Ranges, strip::Interval};

/// With more candidates than this in the centre's strip, the first circle is made smaller.
const DENSE: usize = 256;
/// Keeps the number of circles small, however close together some points are.
const MOST_SHRINKING: f64 = (1 << 20) as f64;

/// The nearest points so far, among up to as many others.
pub(super) struct Shortlist<'f, S, const N: usize, T, K> {
    found: &'f mut Vec<Neighbour<S, N, T, K>>,
    count: usize,
    /// The greatest squared distance that is still of use.
    pub limit: S,
    /// At just that distance, the greatest key that is, once there are enough points.
    pub last_key: Option<K>,
}

impl<S: Scalar, const N: usize, T, K: SpaceKey> Shortlist<'_, S, N, T, K> {
    #[inline(always)]
    pub fn offer(&mut self, neighbour: Neighbour<S, N, T, K>) {
        if neighbour.distance_squared <= self.limit {
            self.found.push(neighbour);
            if self.found.len() == 2 * self.count {
                self.found.select_nth_unstable_by(self.count - 1, Neighbour::by_distance);
                self.found.truncate(self.count);
                let last = &self.found[self.count - 1];
                (self.limit, self.last_key) = (last.distance_squared, Some(last.entity));
            }
        }
    }
}

impl<S: Scalar, const N: usize, T: Copy + Send, K: SpaceKey> Space<S, N, T, K> {
    /// Replaces the contents of `found` by the `count` nearest of the points
    /// [`within`](Self::within) `radius`, in the order of [`Neighbour::by_distance`]. The radius
    /// may be infinite.
    ///
    /// It searches ever wider circles, and grows `found` to twice `count`. It allocates nothing else,
    /// except that thousands of points in one place get an index if they are searched often.
    pub fn nearest(
        &self,
        centre: impl Into<[S; N]>,
        radius: S,
        count: usize,
        found: &mut Vec<Neighbour<S, N, T, K>>,
    ) {
        found.clear();
        let Some(centre) = self.admit(centre.into()).filter(|_| radius >= S::ZERO) else { return };
        #[cfg(feature = "lab")]
        crate::types::probe::lookups::by_position(self.axes[1].strip(centre[1]), self.len);
        let count = count.min(self.len);
        let all_sides = self.extent().into_iter().fold(S::ZERO, |sum, side| sum + side);
        let mut reach = self.first_reach(centre, radius, count);
        while found.len() < count {
            found.clear();
            let mut shortlist = Shortlist { found, count, limit: reach * reach, last_key: None };
            self.search_circle(Ranges::new(self, centre, reach, (0, 0)), &mut shortlist);
            reach = match reach < radius {
                true if reach < all_sides => least(reach + reach, radius),
                true => radius,
                false => break,
            };
        }
        found.sort_unstable_by(Neighbour::by_distance);
        found.truncate(count);
    }

    /// Half a strip, or among dense points what is likely to be enough.
    fn first_reach(&self, centre: [S; N], radius: S, count: usize) -> S {
        let half_strip = self.axes[1].extent / S::of(2.0 * f64::from(self.axes[1].strips));
        let (x, usual) = (centre[0], least(least(self.radius, half_strip), radius));
        let strip = &self.strips[self.strip_of(centre)];
        let near = strip.candidates(Interval::new([x - usual, x + usual], &self.axes[0]));
        if near.len() <= DENSE {
            return usual;
        }
        // If these fill a square evenly, a circle that reaches this many places along `x` holds nearly
        // twice `count`.
        let places = count.saturating_mul(near.len()).isqrt() * 3 / 4;
        let xs = &strip.coordinates[0][near];
        let middle = xs.partition_point(|&other| other < x);
        let sides = [middle.wrapping_sub(places), middle + places].map(|place| xs.get(place));
        let gaps = sides.into_iter().flatten().map(|&other| (other - x).magnitude());
        gaps.filter(|&gap| gap > usual / S::of(MOST_SHRINKING)).fold(usual, least)
    }

    #[inline(always)]
    fn search_circle(
        &self,
        mut ranges: Ranges<'_, S, N, T, K>,
        shortlist: &mut Shortlist<'_, S, N, T, K>,
    ) {
        while let Some(candidates) = ranges.next_strip() {
            let (strip, ruler) = (ranges.strip, ranges.ruler);
            let cost = candidates.iter().map(Range::len).sum();
            if let Some(tree) = strip.crowd.tree(cost, &strip.points, self) {
                tree.search(&strip.points, ruler, shortlist);
                continue;
            }
            for Range { start, end } in candidates {
                for start in (start..end).step_by(LANES) {
                    let mut hits = ruler.hits(strip, start..end, shortlist.limit);
                    while hits != 0 {
                        let point = &strip.points[start + hits.trailing_zeros() as usize];
                        shortlist.offer(ruler.neighbour(point));
                        hits &= hits - 1;
                    }
                }
            }
        }
    }
}

fn least<S: Scalar>(a: S, b: S) -> S {
    if a < b { a } else { b }
}
