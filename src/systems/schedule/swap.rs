//! Which parts of the total order the `add` calls alone decide, and trying them the other way.

use super::{Schedule, fusing::chain_at, gates, graph::Ancestry, order};
use crate::{Error, World, types::sorting};

/// Who is sure to be ahead of whom within a stage, in whichever order the systems were added.
pub(super) struct Precedence {
    /// By `before` and `after` alone.
    pub ordered: Ancestry,
    /// By priorities as well.
    pub settled: Ancestry,
}

impl Schedule {
    /// Exchanges the systems at two positions of the [plan](crate::SchedulePlan::systems), as if
    /// they had been added the other way round. Their commands apply in the new order too.
    ///
    /// A chain moves as a whole. A system between the two moves only if it must stay ahead of one or behind the other.
    /// A set's conditions stay just before its first member, so swapping them swaps that member.
    /// Adding a system or a set, or placing a stage, undoes every swap. It costs about as much as
    /// [`plan`](Self::plan).
    ///
    /// # Errors
    /// If a stage, a sync point, `before`, `after` or priority puts the two in order, if there is no
    /// such position, or if [`prepare`](Self::prepare) fails. The order stays as it was.
    pub fn swap(&mut self, world: &mut World, a: usize, b: usize) -> Result<(), Error> {
        self.prepare(world)?;
        let (first, second, count) = (a.min(b), a.max(b), self.nodes.len());
        if second >= count {
            let cause = format!("there is no position {second} among {count} systems");
            return Err(Error::Misuse(cause));
        }
        let precedence = self.precedence();
        let obstacle = self.obstacle(first, second, &precedence);
        let names = [first, second].map(|position| self.nodes[position].qualified_name());
        let [first, second] = [first, second].map(|it| gates::first_member(&self.nodes, it));
        if let Some(obstacle) = obstacle.or_else(|| self.obstacle(first, second, &precedence)) {
            let [first, second] = names;
            let cause = format!("`{first}` and `{second}` cannot be swapped: {obstacle}");
            return Err(Error::Misuse(cause));
        }
        let mut order: Vec<_> = (0..count).collect();
        let [early, late] = [first, second].map(|position| chain_at(&self.nodes, position));
        // No system both precedes `second` and follows `first`, or it would order the two.
        sorting::sort_by_key(&mut order[early.start..late.end], |&old| match old {
            _ if late.contains(&old) => (1, old),
            _ if early.contains(&old) => (3, old),
            _ if self.chain_follows(second, old, &precedence.settled) => (0, old),
            _ if self.chain_follows(old, first, &precedence.settled) => (4, old),
            _ => (2, old),
        });
        let order = gates::seat(&self.nodes, order);
        self.places = order::rearrange(&mut self.nodes, &mut self.places, &order);
        self.build_segments();
        Ok(())
    }

    fn obstacle(&self, first: usize, second: usize, precedence: &Precedence) -> Option<String> {
        let [early, late] = [first, second].map(|at| &self.stage_names[self.places[at].stage]);
        let exclusive = self.nodes[first..=second].iter().find(|node| node.is_exclusive());
        Some(match exclusive {
            _ if first == second => "they are one system".into(),
            _ if early != late => format!("they are in the stages `{early}` and `{late}`"),
            Some(node) => {
                format!(
                    "a sync point separates them, since `{}` takes `&mut World`",
                    node.qualified_name()
                )
            }
            None if chain_at(&self.nodes, first).contains(&second) => "they are fused".into(),
            None if self.chain_follows(second, first, &precedence.ordered) => {
                "`before` or `after` orders them, directly or through other systems".into()
            }
            None if self.chain_follows(second, first, &precedence.settled) => {
                "priority orders them, their own or that of a system between them".into()
            }
            None => return None,
        })
    }

    /// Whether any system of one chain follows any of the other. Each member follows the one before it.
    fn chain_follows(&self, later: usize, earlier: usize, ancestry: &Ancestry) -> bool {
        ancestry.follows(chain_at(&self.nodes, later).end - 1, chain_at(&self.nodes, earlier).start)
    }

    pub(super) fn precedence(&self) -> Precedence {
        let [mut ordered, mut settled] = [(); 2].map(|()| Ancestry::new(self.nodes.len()));
        for (later, place) in self.places.iter().enumerate() {
            for &earlier in &place.follows {
                ordered.link(later, earlier);
                settled.link(later, earlier);
            }
            for earlier in 0..later {
                if !settled.follows(later, earlier) && self.outranks(earlier, later, &settled) {
                    settled.link(later, earlier);
                }
            }
        }
        Precedence { ordered, settled }
    }

    /// A lower priority wins only if nothing can be holding its system back. A gate has no priority, and
    /// holds nothing back.
    pub(super) fn outranks(&self, earlier: usize, later: usize, settled: &Ancestry) -> bool {
        let is_gate = |position: usize| self.nodes[position].is_gate();
        let is_harmless = |&holder: &usize| is_gate(holder) || settled.follows(later, holder);
        self.nodes[earlier].placement.priority < self.nodes[later].placement.priority
            && !(is_gate(earlier) || is_gate(later))
            && self.places[earlier].follows.iter().all(is_harmless)
    }
}
