//! The points of one strip, sorted by `x` and then key, and the index that follows from them.

use std::{cmp::Ordering, ops::Range};

use super::{Point, Scalar, SpaceKey, axis::Axis, crowd::Crowd, lanes::LANES};

/// More points than this in a range of buckets are a cluster, which bisection narrows down.
const CLUSTER: usize = 4 * LANES;

#[derive(Clone)]
pub(super) struct Strip<S, const N: usize, T, K> {
    /// The state. Nothing that a user sees depends on the other fields.
    pub points: Vec<Point<S, N, T, K>>,
    /// The positions again, one array an axis, each padded with `LANES` zeros.
    pub coordinates: [Vec<S>; N],
    /// Where each bucket of equal width starts in `points`, and then the end. Empty until indexed.
    starts: Vec<u32>,
    /// Every edit resets it.
    pub crowd: Crowd<S, N, K>,
}

/// A range of `x`, ready to be looked up in any strip.
#[derive(Clone, Copy)]
pub(super) struct Interval<S> {
    ends: [S; 2],
    marks: [u32; 2],
}

impl<S: Scalar> Interval<S> {
    #[inline(always)]
    pub fn new(ends: [S; 2], along: &Axis<S>) -> Self {
        Self { ends, marks: [along.mark(ends[0]), along.mark(ends[1])] }
    }
}

fn order<S: Scalar, const N: usize, T, K: Ord>(
    point: &Point<S, N, T, K>,
    x: S,
    entity: K,
) -> Ordering {
    point.position[0].partial_cmp(&x).unwrap_or(Ordering::Equal).then(point.entity.cmp(&entity))
}

impl<S: Scalar, const N: usize, T: Copy, K: SpaceKey> Strip<S, N, T, K> {
    pub fn new() -> Self {
        let coordinates = [const { Vec::new() }; N];
        Self { points: Vec::new(), coordinates, starts: Vec::new(), crowd: Crowd::default() }
    }

    pub fn clear(&mut self) {
        self.points.clear();
        self.starts.clear();
    }

    #[inline(always)]
    fn bucket(&self, mark: u32) -> usize {
        ((u64::from(mark) * (self.starts.len() as u64 - 1)) >> 32) as usize
    }

    pub fn index_all(strips: &mut [Self], along: &Axis<S>) {
        let scratch = &mut (Vec::new(), Vec::new());
        strips.iter_mut().for_each(|strip| strip.index(along, scratch));
    }

    /// Sorts the points, which may be in any order, and indexes them.
    fn index(&mut self, along: &Axis<S>, scratch: &mut (Vec<Point<S, N, T, K>>, Vec<u32>)) {
        self.crowd = Crowd::default();
        self.starts.clear();
        let len = self.points.len();
        if len == 0 {
            // A crowd that passes through must not leave its memory in every strip.
            return *self = Self::new();
        }
        assert!(len < 1 << 31, "a space holds fewer than 2^31 points side by side");
        let buckets = len + len / 2;
        self.starts.resize(buckets + 1, 0);
        let (unsorted, homes) = scratch;
        unsorted.clone_from(&self.points);
        homes.clear();
        homes.extend(unsorted.iter().map(|it| self.bucket(along.mark(it.position[0])) as u32));
        if self.distribute(unsorted, homes) > LANES {
            self.points.sort_by(|a, b| order(a, b.position[0], b.entity));
        } else {
            self.sort_within_buckets();
        }
        for (axis, coordinates) in self.coordinates.iter_mut().enumerate() {
            coordinates.clear();
            coordinates.reserve(len + LANES);
            coordinates.extend(self.points.iter().map(|point| point.position[axis]));
            coordinates.extend([S::ZERO; LANES]);
        }
        if self.points.capacity() > 4 * len + CLUSTER {
            self.points.shrink_to_fit();
            self.starts.shrink_to_fit();
            self.coordinates.iter_mut().for_each(Vec::shrink_to_fit);
        }
    }

    /// A stable counting sort by bucket, given that of each point. Gives the size of the fullest.
    fn distribute(&mut self, unsorted: &[Point<S, N, T, K>], buckets: &[u32]) -> usize {
        let (starts, points) = (&mut self.starts[..], &mut self.points[..]);
        buckets.iter().for_each(|&bucket| starts[bucket as usize] += 1);
        let (mut end, mut fullest) = (0, 0);
        for count in &mut *starts {
            fullest = fullest.max(*count);
            end += *count;
            *count = end;
        }
        for (point, &bucket) in unsorted.iter().zip(buckets).rev() {
            let start = &mut starts[bucket as usize];
            *start -= 1;
            points[*start as usize] = *point;
        }
        fullest as usize
    }

    /// An insertion sort, since few points are out of place and none by far.
    fn sort_within_buckets(&mut self) {
        let points = &mut self.points[..];
        for mut at in 1..points.len() {
            while at > 0
                && points[at - 1].position[0] >= points[at].position[0]
                && order(&points[at - 1], points[at].position[0], points[at].entity).is_gt()
            {
                points.swap(at - 1, at);
                at -= 1;
            }
        }
    }

    /// Includes every point in the interval, and a few more.
    #[inline(always)]
    pub fn candidates(&self, interval: Interval<S>) -> Range<usize> {
        let (Range { start, end }, [low, high]) = (self.in_buckets(interval), interval.ends);
        if end > start + CLUSTER { self.narrow(start..end, low, high) } else { start..end }
    }

    /// The points of the buckets that the interval touches.
    #[inline(always)]
    pub fn in_buckets(&self, interval: Interval<S>) -> Range<usize> {
        if self.starts.is_empty() {
            return 0..0;
        }
        let start = self.starts[self.bucket(interval.marks[0])] as usize;
        start..self.starts[self.bucket(interval.marks[1]) + 1] as usize
    }

    #[inline(never)]
    fn narrow(&self, range: Range<usize>, low: S, high: S) -> Range<usize> {
        let (start, xs) = (range.start, &self.coordinates[0][range]);
        start + xs.partition_point(|&x| x < low)..start + xs.partition_point(|&x| x <= high)
    }

    /// The place of the entity's point at `x`, or the place that it would take.
    pub fn find(&self, x: S, entity: K, along: &Axis<S>) -> usize {
        let near = self.candidates(Interval::new([x; 2], along));
        near.start + self.points[near].partition_point(|point| order(point, x, entity).is_lt())
    }

    pub fn insert(&mut self, point: Point<S, N, T, K>, along: &Axis<S>) {
        self.crowd = Crowd::default();
        let at = self.find(point.position[0], point.entity, along);
        self.points.insert(at, point);
        if self.points.len() > self.starts.len() {
            return Self::index_all(std::slice::from_mut(self), along);
        }
        let bucket = self.bucket(along.mark(point.position[0]));
        self.coordinates.iter_mut().zip(point.position).for_each(|(all, new)| all.insert(at, new));
        self.starts[bucket + 1..].iter_mut().for_each(|start| *start += 1);
    }

    pub fn remove(&mut self, at: usize, along: &Axis<S>) -> Point<S, N, T, K> {
        self.crowd = Crowd::default();
        let point = self.points.remove(at);
        for coordinates in &mut self.coordinates {
            coordinates.remove(at);
        }
        let bucket = self.bucket(along.mark(point.position[0]));
        self.starts[bucket + 1..].iter_mut().for_each(|start| *start -= 1);
        point
    }

    /// `remove` and `insert`, at the cost of only the points in between.
    pub fn replace(&mut self, from: usize, point: Point<S, N, T, K>, along: &Axis<S>) {
        self.crowd = Crowd::default();
        let [old, new] =
            [self.points[from], point].map(|point| self.bucket(along.mark(point.position[0])));
        let gap = self.find(point.position[0], point.entity, along);
        let to = if gap > from { gap - 1 } else { gap };
        relocate(&mut self.points, from, to, point);
        for (coordinates, coordinate) in self.coordinates.iter_mut().zip(point.position) {
            relocate(coordinates, from, to, coordinate);
        }
        if old < new {
            self.starts[old + 1..=new].iter_mut().for_each(|start| *start -= 1);
        } else {
            self.starts[new + 1..=old].iter_mut().for_each(|start| *start += 1);
        }
    }
}

fn relocate<V: Copy>(values: &mut [V], from: usize, to: usize, value: V) {
    if from < to {
        values.copy_within(from + 1..=to, from);
    } else {
        values.copy_within(to..from, to + 1);
    }
    values[to] = value;
}
