//! Looking for mistakes that repeat perfectly, and so show in no twin.

use std::collections::BTreeMap;

use shoal_ecs::{
    AccessKind, PlannedSystem, SystemState, SystemStateKind, Tree, World, random::Random,
};

use super::{Warning, survey::Survey};
use crate::model::Model;

/// A reader's schedule, system, kind and subject, and how many with the same came before it.
type ReaderKey = (String, String, SystemStateKind, String, usize);

#[derive(Default)]
struct ReaderHistory {
    /// All that it has missed.
    missed: u64,
    /// What it had missed, and not yet got past, at the last look.
    last_missed: u64,
    /// Its cursor at the end of the last step, if something waited for it then.
    waiting_at: Option<u64>,
    /// For how many steps in a row it has read none of what waited.
    idle_steps: u64,
}

#[derive(Default)]
pub(super) struct Traps {
    /// The name of the schedule of a step, once that has a plan.
    schedule: Option<String>,
    steps: u64,
    /// For how many steps in a row each `State` has waited to be entered.
    unentered: BTreeMap<String, u64>,
    readers: BTreeMap<ReaderKey, ReaderHistory>,
    /// The source of draws, for as long as every step has left it as it was.
    unmoved_random: Option<Random>,
}

fn keyed_states(world: &World) -> Vec<(ReaderKey, SystemState)> {
    let mut keyed = Vec::<(ReaderKey, SystemState)>::new();
    for state in world.system_states() {
        let mut key =
            (state.schedule.clone(), state.system.clone(), state.kind, state.subject.clone(), 0);
        if let Some((last, _)) = keyed.last()
            && (&last.0, &last.1, last.2, &last.3) == (&key.0, &key.1, key.2, &key.3)
        {
            key.4 = last.4 + 1;
        }
        keyed.push((key, state));
    }
    keyed
}

impl Traps {
    pub fn begin(&mut self, model: &mut Model) {
        self.schedule = Some(model.schedule().name().into());
        self.unmoved_random = model.world().resource().ok().copied();
    }

    pub fn between_turns(&mut self, world: &World) {
        for (key, state) in keyed_states(world) {
            let history = self.readers.entry(key).or_default();
            history.missed += state.missed.saturating_sub(history.last_missed);
            history.last_missed = state.missed;
        }
    }

    pub fn end_step(&mut self, world: &World) {
        self.steps += 1;
        let waited = |name: String| {
            let steps = self.unentered.get(&name).map_or(1, |steps| steps + 1);
            (name, steps)
        };
        self.unentered = unentered_states(world).map(waited).collect();
        self.unmoved_random.take_if(|old| world.resource().ok() != Some(&*old));
        for (key, state) in keyed_states(world) {
            let history = self.readers.entry(key).or_default();
            let is_idle = history.waiting_at == Some(state.cursor);
            history.idle_steps = if is_idle { history.idle_steps + 1 } else { 0 };
            history.waiting_at = (state.unread > 0).then_some(state.cursor);
        }
    }

    /// What is known so far. The run may have stopped anywhere.
    pub fn warnings(&self, model: &Model, survey: &Survey) -> Vec<Warning> {
        let Some(schedule) = self.schedule.as_deref() else { return Vec::new() };
        // A runner's shutdown schedule reads only at the very end.
        let is_runner = matches!(model, Model::Runner(_));
        let (world, mut warnings) = (model.world(), Vec::new());
        warnings.extend(self.repeated_draws(survey));
        for (key, state) in keyed_states(world) {
            let (missed, idle_steps) =
                self.readers.get(&key).map_or((0, 0), |it| (it.missed, it.idle_steps));
            let is_own = state.schedule == schedule;
            let owner = survey.systems.iter().find(|system| is_own && claims(system, &state));
            let may_wait = is_own || (is_runner && state.schedule == "shutdown");
            warnings.extend(owner.and_then(|system| blind_to_rollback(system, &state, survey)));
            if is_own && owner.is_none() {
                warnings.push(Warning::UnclaimedState { state });
            } else if missed > 0 {
                warnings.push(Warning::MissedEvents { reader: state, missed });
            } else if !may_wait && idle_steps >= (self.steps / 2).max(2) {
                warnings.push(Warning::IdleReader { reader: state });
            }
        }
        warnings.dedup();
        warnings.extend(unread_events(world, survey));
        warnings.extend(unread_mail_and_claims(&survey.systems));
        // A state that was inserted late in one step is entered in the next.
        let is_used = |name: &str| !survey.systems_with(|it| it.name == name).is_empty();
        let stuck = self.unentered.iter().filter(|&(name, &steps)| steps > 1 && is_used(name));
        warnings.extend(stuck.map(|(name, _)| Warning::StateNotAdded { state: name.clone() }));
        warnings.extend(shared_names(&survey.systems));
        warnings
    }

    fn repeated_draws(&self, survey: &Survey) -> Option<Warning> {
        let systems = survey.systems_with(|it| it.name == "shoal::Random");
        let is_stuck = self.steps > 0 && self.unmoved_random.is_some() && !systems.is_empty();
        is_stuck.then_some(Warning::DrawsRepeat { systems })
    }
}

/// A system that keeps its name but drops a parameter leaves that parameter's state behind too.
fn claims(system: &PlannedSystem, state: &SystemState) -> bool {
    let uses = |kind| system.access.iter().any(|it| it.kind == kind && it.name == state.subject);
    system.name == state.system
        && match state.kind {
            SystemStateKind::Local => uses(AccessKind::Local),
            SystemStateKind::Events => uses(AccessKind::Event),
            SystemStateKind::Removals => uses(AccessKind::Removals),
            SystemStateKind::LinkChanges => uses(AccessKind::Relation),
            _ => true,
        }
}

/// A system that keeps a transient copy up to date by hearing of changes hears nothing of a restore.
fn blind_to_rollback(
    system: &PlannedSystem,
    state: &SystemState,
    survey: &Survey,
) -> Option<Warning> {
    use SystemStateKind::{ChangeFilter, LinkChanges, Removals};
    let is_copy = |kind| matches!(kind, AccessKind::Resource | AccessKind::Component);
    let mut written = system.access.iter().filter(|it| it.writes && is_copy(it.kind));
    let copy = written.find(|it| survey.is_transient(it))?;
    matches!(state.kind, ChangeFilter | Removals | LinkChanges).then(|| Warning::BlindToRollback {
        system: system.name.clone(),
        transient: copy.name.clone(),
    })
}

fn unread_events(world: &World, survey: &Survey) -> Vec<Warning> {
    let states = world.system_states();
    let unread = world.event_views().into_iter().filter_map(|queue| {
        let event = queue.erased_type().name();
        let is_read =
            states.iter().any(|it| it.kind == SystemStateKind::Events && it.subject == event);
        let is_sent =
            !survey.systems_with(|it| it.kind == AccessKind::Event && it.name == event).is_empty();
        (is_sent && !is_read && !queue.is_empty())
            .then(|| Warning::UnreadEvents { event: event.into(), waiting: queue.len() })
    });
    unread.collect()
}

/// A later system that takes the whole world may run a schedule with a reader in it.
fn unread_mail_and_claims(systems: &[PlannedSystem]) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for (position, writer) in systems.iter().enumerate() {
        for sent in writer.access.iter().filter(|it| it.writes) {
            let (system, name) = (writer.name.clone(), sent.name.clone());
            let warning = match sent.kind {
                AccessKind::Mail => Warning::UnreadMail { system, letter: name },
                AccessKind::Claims => Warning::UnreadClaims { system, prize: name },
                _ => continue,
            };
            let is_read = systems[position + 1..].iter().flat_map(|it| &it.access).any(|it| {
                it.kind == AccessKind::World
                    || (!it.writes && it.kind == sent.kind && it.name == sent.name)
            });
            warnings.extend((!is_read).then_some(warning));
        }
    }
    warnings
}

/// A `State` may be registered under any name, so it is known by its fields, which saves keep stable.
fn unentered_states(world: &World) -> impl Iterator<Item = String> {
    world.resource_views().into_iter().filter_map(|view| {
        let Tree::Struct(fields) = view.tree(0).ok()? else { return None };
        let is_state = fields.iter().map(|it| &*it.0).eq(["current", "next", "progress"]);
        let is_new = is_state && matches!(&fields[2].1, Tree::Variant(name, None) if name == "New");
        is_new.then(|| view.erased_type().name().into())
    })
}

/// Closures are left out: nobody switches one off by the name that the compiler gives it.
fn shared_names(systems: &[PlannedSystem]) -> Vec<Warning> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for system in systems.iter().filter(|system| !system.name.ends_with("{{closure}}")) {
        *counts.entry(&system.name).or_default() += 1;
    }
    let shared = counts.into_iter().filter(|&(_, count)| count > 1);
    shared.map(|(name, _)| Warning::SharedName { name: name.into() }).collect()
}
