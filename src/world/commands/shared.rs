//! Applying a long run of like commands on the pool.
//!
//! Invariant: all the run's entities are found first. What was found in an archetype is used only until
//! some row has left that archetype, and only while no hook or closure has run.

use super::{
    Action, Command,
    apply::{Applier, like_commands},
};
use crate::{
    storage::{ArchetypeId, Found, Sharing},
    types::pool,
};

/// A shorter run takes too little time to wake the pool for.
const FEWEST_COMMANDS: usize = 2048;
const FEWEST_PER_PIECE: usize = 128;
/// How many commands ahead the rows of scattered entities are prefetched.
const LOOKAHEAD: usize = 8;

impl Applier<'_> {
    /// Applies some leading commands on the pool, if they are enough and alike. Returns whether it did.
    /// The next command is an edit or a despawn that could start a streak.
    #[inline]
    pub(super) fn share_streaks(&mut self) -> bool {
        let is_eager = self.world.options.inline_below.is_zero();
        let (fewest, per_piece) =
            if is_eager { (2, 1) } else { (FEWEST_COMMANDS, FEWEST_PER_PIECE) };
        self.next >= self.planned.end
            && self.commands.len() - self.next >= fewest
            && self.share_run(fewest, Sharing { fewest_rows: per_piece })
    }

    #[inline(never)]
    fn share_run(&mut self, fewest: usize, sharing: Sharing) -> bool {
        let (first, all) = (self.next, self.commands);
        if !pool::wants_pieces() {
            self.planned = usize::MAX..usize::MAX;
            return false;
        }
        let run = &all[first..][..like_commands(&all[first..]).count()];
        self.planned = first + run.len()..first + run.len();
        if run.len() < fewest {
            return false;
        }
        let mut found = std::mem::take(&mut self.scratch.found);
        found.resize(found.len().max(run.len()), Found::DEAD);
        let pending = &*self.pending;
        self.world.storage.find_all(
            &mut found[..run.len()],
            |it| pending.entity(run[it].target),
            sharing,
        );
        let mut left = Vec::new();
        while self.next < self.planned.end {
            let done = self.next - first;
            // SAFETY: `left` has every archetype that a row has left since they were found.
            if !unsafe {
                self.share_streak(&run[done..], &found[done..run.len()], &mut left, sharing)
            } {
                break;
            }
        }
        // Finding the rest again pays only if this went well. Otherwise they are scattered.
        let went_well = self.next - first >= run.len() / 4;
        self.planned = if went_well { self.next..self.next } else { first..first + run.len() };
        self.scratch.found = found;
        self.next > first
    }

    /// Applies the first streak of `run`, or skips its first command, unless that needs the usual way.
    ///
    /// # Safety
    /// `run` starts at the next command. `found` is where its entities were, and since then rows have
    /// only been added, or have left the archetypes in `left`, which is sorted.
    unsafe fn share_streak(
        &mut self,
        run: &[Command],
        found: &[Found],
        left: &mut Vec<ArchetypeId>,
        sharing: Sharing,
    ) -> bool {
        let Some((entity, archetype)) = found[0].place() else {
            self.skip(None);
            return true;
        };
        let Err(place) = left.binary_search(&archetype) else { return false };
        left.insert(place, archetype);
        let at = self.world.storage.locate(entity).expect("it has not moved");
        let edge = match run[0].op.action {
            Action::Edit(edit) => self.world.edge(edit, archetype).ok(),
            Action::EditIfPresent(edit) => {
                self.world.edge_if_present(edit, entity, at).ok().flatten()
            }
            Action::Despawn if self.world.despawns_plainly() => {
                // SAFETY: passed on to the caller.
                self.next += unsafe {
                    self.world.storage.despawn_shared_streak(found, self.scratch, sharing)
                };
                return true;
            }
            _ => None,
        };
        let transition = edge.map(|edge| &self.world.edges[edge]).filter(|it| it.moves_in_bulk());
        let Some(transition) = transition else { return false };
        let streak = (found, |index: usize| run[index].payload);
        // SAFETY: the commands share this op, and those that applied end up behind `next`.
        self.next += unsafe {
            self.world.storage.edit_shared_streak(transition, streak, self.scratch, sharing)
        };
        true
    }

    /// In a run whose entities are scattered, starts to load the row of one that comes soon.
    #[inline]
    pub(super) fn prefetch_scattered(&self) {
        if self.planned.contains(&(self.next + LOOKAHEAD)) && self.next >= self.planned.start {
            let soon = self.scratch.found[self.next + LOOKAHEAD - self.planned.start];
            self.world.storage.prefetch_row(soon);
        }
    }
}
