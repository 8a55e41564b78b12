//! Cutting the total order at its sync points, and finding what may overlap in between.

use std::{ops::Range, time::Duration};

use super::{node::Node, order::Place};

/// The systems between two sync points. A `&mut World` system is alone in its segment.
pub(super) struct Segment {
    pub nodes: Range<usize>,
    /// Who waits for each system, by index within the segment. Any two systems that collide or
    /// are ordered are joined by a path, and no edge repeats a longer path.
    pub followers: Vec<Vec<usize>>,
    pub waits_for: Vec<usize>,
    pub records_commands: bool,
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
        for word in 0..self.words_per_row {
            self.bits[later * self.words_per_row + word] |=
                self.bits[earlier * self.words_per_row + word];
        }
        self.bits[later * self.words_per_row + earlier / 64] |= 1 << (earlier % 64);
    }
}

/// The ranges of the total order that lie between sync points.
pub(super) fn cut(nodes: &[Node], places: &[Place]) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        let continues = |last: &&mut Range<usize>| {
            places[last.start].stage == places[index].stage
                && !node.is_exclusive()
                && !nodes[last.start].is_exclusive()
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
        for later in 0..nodes.len() {
            // Nearest first, so that an edge which a longer path implies is never added.
            for earlier in (0..later).rev() {
                let needs_edge = !ancestry.follows(later, earlier)
                    && (places[first + later].follows.contains(&(first + earlier))
                        || nodes[later].access.collisions(&nodes[earlier].access).next().is_some());
                if needs_edge {
                    ancestry.link(later, earlier);
                    followers[earlier].push(later);
                    waits_for[later] += 1;
                }
            }
        }
        let records_commands = nodes.iter().any(|node| node.records_commands);
        Self { nodes: range, followers, records_commands, waits_for, costs: Costs::default() }
    }
}
