//! Making many links, with the result of making them one by one.

use std::{ops::Range, sync::Arc};

use super::{
    graph::{Graph, Pairs},
    store::{Handles, Network},
};

/// Building a graph anew costs as much for this many slots as for one link.
const SLOTS_PER_LINK: usize = 16;

impl Network {
    /// Stops at the first link that would close a forbidden cycle, and returns its position.
    pub fn link_all(&mut self, pairs: &Pairs, handles: Handles<'_>) -> Result<(), usize> {
        let end = match (self.kind.many_targets, self.kind.acyclic) {
            // While a forest grows, the searches for cycles add up to O(links log links).
            (false, _) => pairs.iter().take_while(|&pair| self.link(pair, handles)).count(),
            (true, true) => self.link_while_acyclic(pairs, handles),
            (true, false) => {
                self.link_all_lawful(pairs, 0..pairs.len(), handles);
                pairs.len()
            }
        };
        if end < pairs.len() { Err(end) } else { Ok(()) }
    }

    /// For a kind with many targets, as are the functions below.
    fn link_all_lawful(&mut self, pairs: &Pairs, range: Range<usize>, handles: Handles<'_>) {
        match self.feed.is_none() && range.len() > self.cost_of_rebuilding(pairs) {
            true => self.set_graph(Arc::new(self.graph_with(pairs, range))),
            false => range.for_each(|at| self.link_lawful(pairs.get(at), handles)),
        }
    }

    /// What a new graph costs beyond its new links, counted in links.
    fn cost_of_rebuilding(&self, pairs: &Pairs) -> usize {
        self.graph().len() + pairs.slot_count().max(self.graph().slot_count()) / SLOTS_PER_LINK
    }

    /// One search for a cycle can cover the whole graph. So links are checked singly only until
    /// that has cost as much as checking all the rest at once. Returns how many were made.
    fn link_while_acyclic(&mut self, pairs: &Pairs, handles: Handles<'_>) -> usize {
        let budget = pairs.len() + self.cost_of_rebuilding(pairs);
        let mut steps = 0;
        for (at, pair) in pairs.iter().enumerate() {
            if steps > budget {
                let end = self.end_of_acyclic(pairs, at);
                self.link_all_lawful(pairs, at..end, handles);
                return end;
            }
            if self.graph().would_cycle(pair, &mut steps) {
                return at;
            }
            self.link_lawful(pair, handles);
        }
        pairs.len()
    }

    /// How far from `start` the pairs can be linked without a cycle, found by bisection.
    fn end_of_acyclic(&self, pairs: &Pairs, start: usize) -> usize {
        let (mut lawful, mut unlawful, mut end) = (start, pairs.len() + 1, pairs.len());
        while lawful < end {
            match self.graph_with(pairs, start..end).has_cycle() {
                true => unlawful = end,
                false => lawful = end,
            }
            end = lawful.midpoint(unlawful);
        }
        lawful
    }

    fn graph_with(&self, pairs: &Pairs, range: Range<usize>) -> Graph {
        if self.graph().len() == 0 && range.len() == pairs.len() {
            return Graph::of(pairs);
        }
        let mut all = self.graph().history();
        all.extend(range.map(|at| pairs.get(at)));
        Graph::of(&all)
    }
}
