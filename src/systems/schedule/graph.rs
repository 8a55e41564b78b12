//! Cutting the total order at its sync points, and finding what may overlap in between.

use std::{ops::Range, time::Duration};

use super::{fusing::chain_at, gates::first_member, node::Node, order::Place};
use crate::{systems::system::Users, types::sorting};

/// The systems between two sync points. A `&mut World` system is alone in its segment.
pub(super) struct Segment {
    pub nodes: Range<usize>,
    /// Who waits for each system, by index within the segment. Any two systems that collide or
    /// are ordered are joined by a path, and no edge repeats a longer path. Paths enter a chain at its
    /// first member and leave at its last.
    pub followers: Vec<Vec<usize>>,
    pub waits_for: Vec<usize>,
    pub records_commands: bool,
    pub has_chains: bool,
    pub has_pinned: bool,
    pub costs: Costs,
}

/// What timing has shown about a segment. It decides only where systems run.
#[derive(Default)]
pub(super) struct Costs {
    /// What running it on the pool would save; `None` until it has been timed.
    pub gain: Option<Duration>,
    /// The sum of its systems' costs.
    pub expected: Duration,
    /// Runs left before its systems are timed again.
    pub untimed_runs: u32,
    /// How many runs on the pool in a row saved less than was hoped.
    pub poor_runs: u32,
    /// Runs left before the pool is tried again.
    pub resting_runs: u32,
    /// Reused by the search for the longest path.
    pub starts: Vec<Duration>,
}

/// For each of a list of systems, the earlier ones that it transitively follows.
pub(super) struct Ancestry {
    words_per_row: usize,
    bits: Vec<u64>,
}

impl Ancestry {
    pub fn new(systems: usize) -> Self {
        let words_per_row = systems.div_ceil(64);
        Self { words_per_row, bits: vec![0; words_per_row * systems] }
    }

    pub fn follows(&self, later: usize, earlier: usize) -> bool {
        self.bits[later * self.words_per_row + earlier / 64] >> (earlier % 64) & 1 == 1
    }

    /// All edges into `earlier` must be known already.
    pub fn link(&mut self, later: usize, earlier: usize) {
        self.inherit(later, earlier);
        self.bits[later * self.words_per_row + earlier / 64] |= 1 << (earlier % 64);
    }

    /// Has `later` follow all that `earlier` does.
    pub fn inherit(&mut self, later: usize, earlier: usize) {
        for word in 0..=earlier / 64 {
            self.bits[later * self.words_per_row + word] |=
                self.bits[earlier * self.words_per_row + word];
        }
    }
}

/// The ranges of the total order that lie between sync points.
pub(super) fn cut(nodes: &[Node], places: &[Place]) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        let continues = |last: &&mut Range<usize>| {
            if nodes[index - 1].is_gate() {
                return !node.is_exclusive();
            }
            // A gate sees the same commands as its first member.
            let member = first_member(nodes, index);
            places[last.start].stage == places[index].stage
                && !nodes[member].is_exclusive()
                && !nodes[last.start].is_exclusive()
                && places[member].synced.iter().all(|&earlier| earlier < last.start)
        };
        match ranges.last_mut().filter(continues) {
            Some(last) => last.end += 1,
            None => ranges.push(index..index + 1),
        }
    }
    ranges
}

impl Segment {
    /// The nodes must be bound.
    pub fn new(range: Range<usize>, nodes: &[Node], places: &[Place]) -> Self {
        let (first, nodes) = (range.start, &nodes[range.clone()]);
        let mut followers = vec![Vec::new(); nodes.len()];
        let mut waits_for = vec![0; nodes.len()];
        let mut ancestry = Ancestry::new(nodes.len());
        let (mut users, mut awaited) = (Users::default(), Vec::new());
        for later in 0..nodes.len() {
            let follows = places[first + later].follows.iter();
            awaited.extend(follows.filter_map(|earlier| earlier.checked_sub(first)));
            if !nodes[later].placement.is_fused {
                // A chain goes by its last member, which is the one that others wait for.
                let chain = chain_at(nodes, later);
                let last = chain.end - 1;
                nodes[chain].iter().for_each(|node| users.add(last, &node.access, &mut awaited));
            }
            // Nearest first, so that an edge which a longer path implies is never added.
            sorting::sort(&mut awaited);
            for earlier in awaited.drain(..).rev().filter(|&earlier| earlier < later) {
                if !ancestry.follows(later, earlier) {
                    ancestry.link(later, earlier);
                    followers[earlier].push(later);
                    waits_for[later] += 1;
                }
            }
        }
        Self {
            nodes: range,
            followers,
            waits_for,
            records_commands: nodes.iter().any(|node| node.records_commands),
            has_chains: nodes.iter().any(|node| node.placement.is_fused),
            has_pinned: nodes.iter().any(|node| node.is_pinned),
            costs: Costs::default(),
        }
    }
}
