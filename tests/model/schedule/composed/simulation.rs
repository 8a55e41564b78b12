//! A program's steps, on plain values.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    MODES, Moment, Work,
    order::{Item, Program},
};
use crate::schedule::systems::mix;

/// What one step showed.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// For each system that ran: how many buffers had applied, and a digest of what it read.
    pub saw: BTreeMap<usize, (usize, u64)>,
    /// The systems whose commands applied, in order.
    pub journal: Vec<usize>,
    pub mode: u8,
    pub scoped_entities: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Runs,
    Waits,
    OutOfState,
}

pub struct Simulation<'a> {
    program: &'a Program,
    total: u64,
    events: Vec<u64>,
    cursors: Vec<usize>,
    tries: BTreeMap<Item, u32>,
    disabled: BTreeSet<Item>,
    /// `None` until the first is entered.
    mode: Option<u8>,
    asked_for: Option<u8>,
    /// The mode of each scoped entity.
    scoped: Vec<u8>,
}

/// What lasts one step.
#[derive(Default)]
struct Step {
    report: Report,
    verdicts: BTreeMap<usize, Verdict>,
    waiting_commands: Vec<usize>,
    leaving_for: Option<u8>,
    has_entered: bool,
    pinned: u64,
}

pub fn mode_of(digest: u64) -> u8 {
    (digest % u64::from(MODES)) as u8
}

impl<'a> Simulation<'a> {
    pub fn new(program: &'a Program) -> Self {
        let (events, tries, disabled, scoped) = Default::default();
        let cursors = vec![0; program.systems.len()];
        Self {
            program,
            total: 0,
            events,
            cursors,
            tries,
            disabled,
            mode: None,
            asked_for: None,
            scoped,
        }
    }

    /// Returns whether it is now enabled.
    pub fn toggle(&mut self, item: Item) -> bool {
        self.disabled.remove(&item) || !self.disabled.insert(item)
    }

    pub fn give_input(&mut self, event: u64, request: Option<u8>) {
        self.events.push(event);
        self.asked_for = request.or(self.asked_for);
    }

    pub fn step(&mut self, items: &[Item]) -> Report {
        let (mut step, syncs) = (Step::default(), self.program.syncs(items));
        for (position, &item) in items.iter().enumerate() {
            match (item, self.verdict(item, &step)) {
                (Item::Set(set), verdict) => _ = step.verdicts.insert(set, verdict),
                (Item::System(system), Verdict::Runs) => self.run(system, &mut step),
                (Item::System(system), Verdict::OutOfState) => {
                    self.cursors[system] = self.events.len()
                }
                (Item::System(_), Verdict::Waits) => {}
            }
            if syncs.get(position + 1) != Some(&syncs[position]) {
                self.apply_commands(&mut step);
            }
        }
        Report { mode: self.mode.unwrap(), scoped_entities: self.scoped.len(), ..step.report }
    }

    fn verdict(&mut self, item: Item, step: &Step) -> Verdict {
        let (condition, moment) = match item {
            Item::System(it) => {
                (self.program.systems[it].condition, self.program.systems[it].moment)
            }
            Item::Set(it) => (self.program.sets[it].condition, Moment::DefaultStage),
        };
        let is_due = match moment {
            Moment::Entering(mode) => step.has_entered && self.mode == Some(mode),
            Moment::Leaving(mode) => step.leaving_for.is_some() && self.mode == Some(mode),
            _ => true,
        };
        let (formula, sets) = (condition.map(|it| (it.formula)()), self.program.sets_of(item));
        let any_set = |verdict| sets.iter().any(|set| step.verdicts.get(set) == Some(&verdict));
        let is_ruled_out = formula.as_ref().is_some_and(|it| it.is_ruled_out(self.mode));
        if !is_due || is_ruled_out || any_set(Verdict::OutOfState) {
            return Verdict::OutOfState;
        }
        let mut switches = sets.iter().copied().map(Item::Set).chain([item]);
        let is_held = any_set(Verdict::Waits) || switches.any(|it| self.disabled.contains(&it));
        let tries = self.tries.entry(item).or_default();
        match !is_held && formula.is_none_or(|it| it.holds(self.total, self.mode, tries)) {
            true => Verdict::Runs,
            false => Verdict::Waits,
        }
    }

    fn run(&mut self, system: usize, step: &mut Step) {
        let salt = system as u64;
        let digest = match self.program.systems[system].work {
            Work::Begins => return step.leaving_for = self.asked_for.take(),
            Work::Changes => {
                step.has_entered = self.mode.is_none() || step.leaving_for.is_some();
                if let Some(next) = step.leaving_for.take() {
                    self.scoped.retain(|&it| Some(it) != self.mode);
                    self.mode = Some(next);
                }
                return self.mode = self.mode.or(Some(0));
            }
            Work::WritesTotal | Work::Exclusive => {
                self.total = mix(self.total, salt);
                self.total
            }
            Work::ReadsTotal | Work::AsksForMode | Work::SpawnsScoped => mix(self.total, salt),
            Work::Sends => *self.events.push_mut(salt),
            Work::Receives => {
                let first = std::mem::replace(&mut self.cursors[system], self.events.len());
                self.events[first..].iter().copied().fold(1, mix)
            }
            Work::Pinned => {
                step.pinned = mix(step.pinned, salt);
                step.pinned
            }
        };
        step.report.saw.insert(system, (step.report.journal.len(), digest));
        step.waiting_commands.push(system);
    }

    fn apply_commands(&mut self, step: &mut Step) {
        for system in step.waiting_commands.drain(..) {
            let mode = mode_of(step.report.saw[&system].1);
            match self.program.systems[system].work {
                // Before the first mode is entered no user's system can run, as none is due.
                Work::AsksForMode => self.asked_for = Some(mode),
                Work::SpawnsScoped => self.scoped.push(mode),
                _ => {}
            }
            step.report.journal.push(system);
        }
    }
}
