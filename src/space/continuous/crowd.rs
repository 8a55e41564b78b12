//! A k-d tree over a crowded strip, for finding the nearest points.
//!
//! The order by `x` is no help to a search from beside a crowd, or among points that share an `x`. A
//! tree is, but costs as much as many such searches, and the next edit spoils it. So it is made only once
//! they have cost about that much. It changes no result.

use std::{
    array,
    cmp::Ordering,
    ops::Range,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use super::{Point, Scalar, Space, SpaceKey, nearest::Shortlist, ruler::Ruler};

/// Up to this many candidates are tested about as soon as a tree is searched.
const FEW_CANDIDATES: usize = 4096;
/// How many candidates are tested, for each point of the space, before a tree is made.
const PRICE: usize = 32;
const LEAF_POINTS: usize = 16;

pub(super) struct Crowd<S, const N: usize, K> {
    tested: AtomicUsize,
    tree: OnceLock<Option<Box<Tree<S, N, K>>>>,
}

impl<S, const N: usize, K> Default for Crowd<S, N, K> {
    fn default() -> Self {
        Self { tested: AtomicUsize::new(0), tree: OnceLock::new() }
    }
}

/// A snapshot does not pay for the tree.
impl<S, const N: usize, K> Clone for Crowd<S, N, K> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl<S: Scalar, const N: usize, K: SpaceKey> Crowd<S, N, K> {
    /// The tree over the strip's `points`, if it is the better way than testing so many `candidates`.
    #[inline(always)]
    pub fn tree<T: Copy + Send>(
        &self,
        candidates: usize,
        points: &[Point<S, N, T, K>],
        space: &Space<S, N, T, K>,
    ) -> Option<&Tree<S, N, K>> {
        let is_due = || self.tested.fetch_add(candidates, Relaxed) / PRICE >= space.len();
        if candidates <= FEW_CANDIDATES || self.tree.get().is_none() && !is_due() {
            return None;
        }
        // Two points of one entity can tie, and then the order of the search would show.
        let make = || (!space.has_repeats()).then(|| Box::new(Tree::new(points)));
        self.tree.get_or_init(make).as_deref()
    }
}

/// Node 1 has all the entries, and nodes `2n` and `2n + 1` have the halves of node `n`.
pub(super) struct Tree<S, const N: usize, K> {
    /// Each point's position, and its place in the strip.
    entries: Vec<([S; N], u32)>,
    nodes: Vec<Node<S, N, K>>,
}

#[derive(Clone, Copy)]
struct Node<S, const N: usize, K> {
    low: [S; N],
    high: [S; N],
    least_key: K,
}

fn halves(node: usize, entries: Range<usize>) -> [(usize, Range<usize>); 2] {
    let middle = entries.start + entries.len() / 2;
    [(2 * node, entries.start..middle), (2 * node + 1, middle..entries.end)]
}

fn compare<V: PartialOrd>(a: V, b: V) -> Ordering {
    a.partial_cmp(&b).unwrap_or(Ordering::Equal)
}

impl<S: Scalar, const N: usize, K: SpaceKey> Tree<S, N, K> {
    #[cold]
    fn new<T>(points: &[Point<S, N, T, K>]) -> Self {
        let blank = Node { low: [S::ZERO; N], high: [S::ZERO; N], least_key: points[0].entity };
        let mut tree = Self {
            entries: points.iter().map(|point| point.position).zip(0..).collect(),
            nodes: vec![blank; 2 * points.len().div_ceil(LEAF_POINTS).next_power_of_two()],
        };
        tree.divide((1, 0..points.len()), &|place| points[place as usize].entity);
        tree
    }

    /// Fills in a node and those below it, and gives its least key.
    fn divide(&mut self, (node, range): (usize, Range<usize>), key: &dyn Fn(u32) -> K) -> K {
        let entries = &mut self.entries[range.clone()];
        let (mut low, mut high) = (entries[0].0, entries[0].0);
        for &(at, _) in &*entries {
            low = array::from_fn(|axis| if at[axis] < low[axis] { at[axis] } else { low[axis] });
            high = array::from_fn(|axis| if at[axis] > high[axis] { at[axis] } else { high[axis] });
        }
        let least_key = if entries.len() <= LEAF_POINTS {
            entries.iter().fold(key(entries[0].1), |least, entry| least.min(key(entry.1)))
        } else {
            let width = |axis: usize| high[axis] - low[axis];
            let axis = (0..N).max_by(|&a, &b| compare(width(a), width(b))).unwrap_or(0);
            // Points in one spot are thus divided by key, since that is their order in the strip.
            entries.select_nth_unstable_by(entries.len() / 2, |a, b| {
                compare((a.0[axis], a.1), (b.0[axis], b.1))
            });
            let [first, second] = halves(node, range).map(|half| self.divide(half, key));
            first.min(second)
        };
        self.nodes[node] = Node { low, high, least_key };
        least_key
    }

    /// Offers all those of the strip's `points` that may be among the nearest.
    pub fn search<T: Copy + Send>(
        &self,
        points: &[Point<S, N, T, K>],
        ruler: Ruler<'_, S, N>,
        shortlist: &mut Shortlist<'_, S, N, T, K>,
    ) {
        self.visit((1, 0..self.entries.len()), points, ruler, shortlist);
    }

    fn visit<T: Copy + Send>(
        &self,
        (node, range): (usize, Range<usize>),
        points: &[Point<S, N, T, K>],
        ruler: Ruler<'_, S, N>,
        shortlist: &mut Shortlist<'_, S, N, T, K>,
    ) {
        if range.len() <= LEAF_POINTS {
            for &(_, place) in &self.entries[range] {
                shortlist.offer(ruler.neighbour(&points[place as usize]));
            }
            return;
        }
        let mut halves = halves(node, range).map(|half| (self.best_case(half.0, ruler), half));
        if halves[1].0 < halves[0].0 {
            halves.swap(0, 1);
        }
        for ((distance_squared, key), half) in halves {
            let wins_tie = shortlist.last_key.is_none_or(|last| key < last);
            if distance_squared < shortlist.limit || distance_squared == shortlist.limit && wins_tie
            {
                self.visit(half, points, ruler, shortlist);
            }
        }
    }

    /// No point of the node has a lower squared distance or key. That holds after rounding too, since
    /// the steps are those of a point's distance, and rounding never reverses an order.
    fn best_case(&self, node: usize, ruler: Ruler<'_, S, N>) -> (S, K) {
        let Node { low, high, least_key } = self.nodes[node];
        let square = |axis: usize| {
            let centre = ruler.centre[axis];
            if low[axis] <= centre && centre <= high[axis] {
                return S::ZERO;
            }
            let offsets = [low, high].map(|end| ruler.axes[axis].offset(centre, end[axis]));
            let [a, b] = offsets.map(|offset| offset * offset);
            if a < b { a } else { b }
        };
        ((1..N).fold(square(0), |sum, axis| sum + square(axis)), least_key)
    }
}
