//! The orders in which a whole graph can be listed.

use super::{Graph, Pair, Pairs};

/// A count for each slot. It takes memory only near the slots that are counted.
#[derive(Default)]
struct Counts(Vec<Vec<u32>>);

impl Counts {
    const PART: usize = 256;

    #[inline]
    fn of(&mut self, slot: u32) -> &mut u32 {
        let (part, at) = (slot as usize / Self::PART, slot as usize % Self::PART);
        if self.0.len() <= part {
            self.0.resize(part + 1, Vec::new());
        }
        if self.0[part].is_empty() {
            self.0[part] = vec![0; Self::PART];
        }
        &mut self.0[part][at]
    }
}

/// The linked slots that are neither on nor under a cycle: roots in order, then breadth first.
pub(crate) struct Levels {
    pub slots: Vec<u32>,
    /// Where each level ends in `slots`. All the targets of a slot are in earlier levels.
    pub ends: Vec<usize>,
}

impl Graph {
    /// The slots that have sources and no target, in order.
    pub fn roots(&self) -> impl Iterator<Item = u32> {
        self.sources.owners().filter(|&slot| self.targets.of(slot).is_empty())
    }

    pub fn levels(&self) -> Levels {
        let mut levels = Levels { slots: self.roots().collect(), ends: Vec::new() };
        let (mut listed_targets, mut start) = (Counts::default(), 0);
        while start < levels.slots.len() {
            let end = levels.slots.len();
            levels.ends.push(end);
            for at in std::mem::replace(&mut start, end)..end {
                for source in self.sources.of(levels.slots[at]) {
                    let listed = listed_targets.of(source.slot);
                    *listed += 1;
                    if *listed as usize == self.targets.of(source.slot).len() {
                        levels.slots.push(source.slot);
                    }
                }
            }
        }
        levels
    }

    pub fn has_cycle(&self) -> bool {
        self.levels().slots.len() < self.roots().count() + self.targets.owners().count()
    }

    /// The levels, and then the other linked slots in order.
    pub fn targets_first(&self) -> Vec<u32> {
        let (mut order, mut listed) = (self.levels().slots, Counts::default());
        order.iter().for_each(|&slot| *listed.of(slot) = 1);
        order.extend(self.targets.owners().filter(|&slot| *listed.of(slot) == 0));
        order
    }

    /// Every link, in an order of linking that gives these lists on both sides. It depends only on
    /// the lists. A link is due once it is the oldest one left at both of its entities.
    pub fn history(&self) -> Pairs {
        let mut history = Pairs::with_capacity(self.len);
        let (mut targets_done, mut sources_done) = (Counts::default(), Counts::default());
        let mut woken = Vec::new();
        for reached in self.targets.owners() {
            woken.push(reached);
            while let Some(source) = woken.pop() {
                let (targets, done) = (self.targets.of(source), targets_done.of(source));
                while let Some(end) = targets.get(*done as usize) {
                    let (sources, turn) = (self.sources.of(end.slot), sources_done.of(end.slot));
                    if sources.get(*turn as usize).is_none_or(|oldest| oldest.slot != source) {
                        break;
                    }
                    history.push(Pair { source, target: end.slot, weight: end.weight });
                    (*done, *turn) = (*done + 1, *turn + 1);
                    // The next in line may have been waiting for this link.
                    let next = sources.get(*turn as usize).map(|next| next.slot);
                    woken.extend(next.filter(|&next| next <= reached));
                }
            }
        }
        history
    }
}
