//! Making a failing case as short and as plain as it can be.
//!
//! It works on operations, wherever they came from. A library's shrinker needs to have made the case itself,
//! which rules out those from libFuzzer.

use super::{
    case::{Operation, Target},
    execute::{Breach, Done, Execution},
};

/// Keeps the wait bounded for a model that is slow to build. It counts runs and not time, so that the result
/// is the same on every machine.
const MOST_RUNS: usize = 5000;

struct Shrinker<'a> {
    execute: &'a dyn Fn(&[Operation]) -> Execution,
    /// The smallest failing case so far.
    done: Vec<Done>,
    breach: Breach,
    runs: usize,
    improvements: usize,
}

pub(super) fn shrink(
    done: Vec<Done>,
    breach: Breach,
    execute: &dyn Fn(&[Operation]) -> Execution,
) -> (Vec<Done>, Breach) {
    let mut shrinker = Shrinker { execute, done, breach, runs: 0, improvements: 0 };
    loop {
        let before = shrinker.improvements;
        shrinker.drop_stretches();
        shrinker.postpone_steps();
        shrinker.simplify_operations();
        if shrinker.improvements == before {
            return (shrinker.done, shrinker.breach);
        }
    }
}

impl Shrinker<'_> {
    /// Keeps a change if the case then fails in the same way. Every change must make the case smaller,
    /// or move a step later, so that shrinking ends.
    fn attempt(&mut self, change: impl FnOnce(&mut Vec<Operation>)) -> bool {
        let mut operations = Vec::from_iter(self.done.iter().map(|it| it.operation.clone()));
        change(&mut operations);
        let is_unchanged = operations.iter().eq(self.done.iter().map(|it| &it.operation));
        if is_unchanged || self.runs == MOST_RUNS {
            return false;
        }
        self.runs += 1;
        let Execution { done, breach } = (self.execute)(&operations);
        let is_alike = |it: &Breach| {
            it.culprit == self.breach.culprit && it.fault.system == self.breach.fault.system
        };
        let Some(breach) = breach.filter(is_alike) else { return false };
        (self.done, self.breach) = (done, breach);
        self.improvements += 1;
        true
    }

    /// Tries long stretches first, and ends with every pair of neighbours and every single operation.
    fn drop_stretches(&mut self) {
        let mut length = self.done.len().next_power_of_two() / 2;
        while length > 0 {
            let mut start = 0;
            while start + length <= self.done.len() {
                let is_dropped = self.attempt(|all| drop(all.drain(start..start + length)))
                    || (length == 1 && self.drop_and_renumber(start));
                if !is_dropped {
                    start += if length > 2 { length } else { 1 };
                }
            }
            length /= 2;
        }
    }

    /// Without a spawn, older entities have lower numbers, and later operations must follow them.
    fn drop_and_renumber(&mut self, index: usize) -> bool {
        let mut aimed_later =
            Vec::from_iter(self.done[index + 1..].iter().flat_map(|it| it.entities.clone()));
        aimed_later.sort_unstable();
        aimed_later.dedup();
        // Which entities are older than the one that was spawned is not known, so each guess is tried.
        aimed_later.into_iter().any(|newest_older| {
            let entities = Vec::from_iter(self.done.iter().map(|it| it.entities.clone()));
            self.attempt(|all| {
                for (operation, entities) in all.iter_mut().zip(entities).skip(index + 1) {
                    for (target, entity) in operation.targets.iter_mut().zip(entities) {
                        if entity <= newest_older {
                            lower(target, |number| number.saturating_sub(1));
                        }
                    }
                }
                all.remove(index);
            })
        })
    }

    /// An edit that follows a step needs its entity to survive that step. Once the edits come first, values
    /// can often be lowered and steps dropped.
    fn postpone_steps(&mut self) {
        for index in (1..self.done.len()).rev() {
            self.attempt(|all| {
                if index < all.len() && all[index - 1] == Operation::STEP {
                    all.swap(index - 1, index);
                }
            });
        }
    }

    fn simplify_operations(&mut self) {
        // An improvement may cut the case short, so nothing below relies on its length.
        for index in 0..self.done.len() {
            let mut attempt = |change: &dyn Fn(&mut Operation)| {
                self.attempt(|all| all.get_mut(index).into_iter().for_each(change))
            };
            for position in 0..2 {
                for smaller in [|_| 0, |number: usize| number.saturating_sub(1)] {
                    attempt(&|it| {
                        it.targets
                            .iter_mut()
                            .skip(position)
                            .take(1)
                            .for_each(|it| lower(it, smaller))
                    });
                }
            }
            attempt(&|it| it.value.clear());
            while attempt(&|it| it.value.truncate(it.value.len() / 2)) {}
            while attempt(&|it| _ = it.value.pop()) {}
            let bytes = self.done.get(index).map_or(0, |it| it.operation.value.len());
            (0..bytes).for_each(|position| self.lower_byte(index, position));
        }
    }

    /// Tries zero, and then ever smaller steps down, which finds a threshold in a few runs.
    fn lower_byte(&mut self, index: usize, position: usize) {
        for step in [255, 128, 64, 32, 16, 8, 4, 2, 1] {
            self.attempt(|all| {
                if let Some(byte) = all.get_mut(index).and_then(|it| it.value.get_mut(position)) {
                    *byte = if step == 255 { 0 } else { byte.checked_sub(step).unwrap_or(*byte) };
                }
            });
        }
    }
}

fn lower(target: &mut Target, smaller: fn(usize) -> usize) {
    if let Target::Nth(number) = target {
        *number = smaller(*number);
    }
}
