//! Applying a difference that came from outside, and so may be anything.

use rustc_hash::FxHashMap;

use super::{End, Graph, LinkDifference, Pair, Side, difference::PlacedLink};
use crate::interactions::relations::Kind;

/// One step of a search costs about as much as this many links of a pass over the whole graph.
const LINKS_PER_STEP: usize = 8;

/// What is wrong, in words that follow the relation's name.
type Refusal = &'static str;

fn require(holds: bool, refusal: Refusal) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(refusal) }
}

impl Graph {
    /// A changed copy, which shares what the difference leaves alone. The entities in the slots `gone`
    /// must lose all their links, and `is_live` says which slots hold an entity afterwards.
    pub fn patched(
        &self,
        LinkDifference { cut, made }: &LinkDifference,
        kind: Kind,
        gone: &mut dyn Iterator<Item = u32>,
        is_live: &dyn Fn(u32) -> bool,
    ) -> Result<Self, Refusal> {
        let is_sorted = cut.is_sorted() && made.is_sorted_by(|a, b| a.slots < b.slots);
        require(is_sorted, "lists links out of order")?;
        let mut graph = self.clone();
        for &[source, target] in cut {
            require(graph.weight(source, target).is_some(), "lacks a link that is to be cut")?;
            graph.remove(source, target);
        }
        for slot in gone {
            let is_unlinked =
                graph.targets.of(slot).is_empty() && graph.sources.of(slot).is_empty();
            require(is_unlinked, "would keep a link of a despawned entity")?;
        }
        for &PlacedLink { slots: [source, target], weight, .. } in made {
            require(is_live(source) && is_live(target), "would link an entity that is not alive")?;
            require(!weight.is_nan(), "would have a weight that is NaN")?;
            require(graph.weight(source, target).is_none(), "has a link that is to be made")?;
            graph.slot_count = graph.slot_count.max(source.max(target) as usize + 1);
        }
        insert_ends(&mut graph.targets, made, 0)?;
        insert_ends(&mut graph.sources, made, 1)?;
        graph.len += made.len();
        if kind.many_targets {
            require(graph.keeps_one_history(made), "would list links in orders that disagree")?;
        } else {
            let is_alone = |link: &PlacedLink| graph.targets.of(link.slots[0]).len() == 1;
            require(made.iter().all(is_alone), "would give a source two targets")?;
        }
        require(!(kind.acyclic && graph.has_cycle_through(made)), "would have a cycle")?;
        Ok(graph)
    }

    /// The graph had no cycle before it got these links.
    fn has_cycle_through(&self, links: &[PlacedLink]) -> bool {
        let mut steps = 0;
        for &PlacedLink { slots: [source, target], weight, .. } in links {
            if steps > self.len / LINKS_PER_STEP {
                return self.has_cycle();
            }
            if self.would_cycle(Pair { source, target, weight }, &mut steps) {
                return true;
            }
        }
        false
    }

    /// Whether some order of linking still gives the lists of both sides, as a save requires. That is
    /// so unless going from link to next link, on either side, leads from a new one back to itself.
    fn keeps_one_history(&self, new_links: &[PlacedLink]) -> bool {
        let next_on = |side: usize, slots: [u32; 2]| {
            let list = [&self.targets, &self.sources][side].of(slots[side]);
            let mut next = slots;
            next[1 - side] = list.get(list.rank_of(slots[1 - side])? + 1)?.slot;
            Some(next)
        };
        // For each link that the search has reached: whether it is on the present path.
        let (mut is_on_path, mut path) = (FxHashMap::default(), Vec::new());
        for start in new_links.iter().map(|link| link.slots) {
            let mut next = Some(start);
            loop {
                if is_on_path.len() > self.len / LINKS_PER_STEP {
                    return self.history().len() == self.len;
                }
                match next.map(|link| (link, is_on_path.get(&link))) {
                    Some((_, Some(true))) => return false,
                    Some((link, None)) => {
                        is_on_path.insert(link, true);
                        path.push((link, 0..2));
                    }
                    _ => {}
                }
                let Some((link, sides)) = path.last_mut() else { break };
                let (link, side) = (*link, sides.next());
                next = side.and_then(|side| next_on(side, link));
                if side.is_none() {
                    is_on_path.insert(link, false);
                    path.pop();
                }
            }
        }
        true
    }
}

/// `own_end` is 0 for the side whose owners are sources, and 1 for the other.
fn insert_ends(side: &mut Side, links: &[PlacedLink], own_end: usize) -> Result<(), Refusal> {
    let mut links = links.to_vec();
    links.sort_unstable_by_key(|link| (link.slots[own_end], link.ranks[own_end]));
    let mut ranked = Vec::new();
    for links in links.chunk_by(|a, b| a.slots[own_end] == b.slots[own_end]) {
        let owner = links[0].slots[own_end];
        ranked.clear();
        ranked.extend(links.iter().map(|&PlacedLink { slots, weight, ranks }| {
            (ranks[own_end] as usize, End { slot: slots[1 - own_end], weight })
        }));
        let fits = ranked.is_sorted_by(|a, b| a.0 < b.0)
            && ranked[ranked.len() - 1].0 < side.of(owner).len() + ranked.len();
        require(fits, "has no such place for a link")?;
        side.edit(owner, |shelf, owner| shelf.insert_all(owner, &ranked));
    }
    Ok(())
}
