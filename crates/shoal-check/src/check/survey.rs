//! The first run of a model: whether it works at all, what its systems use, and its traps.

use shoal_ecs::{AccessKind, PlannedSystem, SystemAccess, World, WorldOptions};

use super::{
    Check, Failure, Mismatch, Twin, Warning,
    failure::{Cause, Details},
    handles::Newborns,
    pair::{Moment, Phase},
    threads::Pool,
    traps::Traps,
};
use crate::{fault::Fault, gaps, model::Model};

#[derive(Default)]
pub(super) struct Survey {
    /// The systems of a step, in their order.
    pub systems: Vec<PlannedSystem>,
    /// The positions of each pair whose order may matter, and is that of the `add` calls.
    pub swaps: Vec<[usize; 2]>,
    /// The names of the transient types.
    transient: Vec<String>,
    /// After the last step.
    pub entities: usize,
    /// Watched only for [`Twin::OtherHandles`].
    pub newborns: Newborns,
    pub warnings: Vec<Warning>,
}

/// How far the run has come, and what it has seen. It outlives a fault.
struct Progress {
    moment: Moment,
    traps: Traps,
    /// The first refusal of a hash. The run goes on, so that it meets every type.
    unhashable: Option<(Moment, String)>,
}

impl Progress {
    fn try_hash(&mut self, model: &Model) {
        if self.unhashable.is_none() {
            let refusal = model.world().state_hash().err();
            self.unhashable = refusal.map(|error| (self.moment, error.to_string()));
        }
    }
}

impl Survey {
    pub fn of(check: &Check<'_>, pool: &Pool) -> Result<Self, Failure> {
        let model = pool.run(|| check.builder.build(WorldOptions::new()));
        let mut model = model.map_err(|it| Failure::of_model(Moment::BUILD, it, Vec::new()))?;
        let mut progress =
            Progress { moment: Moment::BUILD, traps: Traps::default(), unhashable: None };
        let mut survey = Self::default();
        let outcome = pool.run(|| survey.take(check, &mut model, &mut progress));
        survey.warnings = gaps::of(model.world());
        let transient = model.world().types_in_use().into_iter().filter(|it| it.is_transient);
        survey.transient = transient.map(|it| it.name).collect();
        survey.entities = model.world().len();
        let traps = progress.traps.warnings(&model, &survey);
        survey.warnings.extend(traps);
        outcome.map_err(|it| Failure::of_model(progress.moment, it, survey.warnings.clone()))?;
        match progress.unhashable {
            None => Ok(survey),
            Some((moment, refusal)) => {
                let details = Details::new(moment, Cause::Unhashable(refusal), None);
                Err(Details { warnings: survey.warnings, ..details }.into())
            }
        }
    }

    /// It goes turn by turn, since a reader forgets what it has missed as soon as it reads.
    fn take(
        &mut self,
        check: &Check<'_>,
        model: &mut Model,
        progress: &mut Progress,
    ) -> Result<(), Fault> {
        let watches_births = check.twins.contains(&Twin::OtherHandles);
        if watches_births {
            self.newborns = Newborns::after_build(model.world());
        }
        progress.try_hash(model);
        progress.moment = Moment::STARTUP;
        model.start()?;
        progress.try_hash(model);
        let plan = model.with_schedule(|schedule, world| schedule.plan(world))?;
        self.systems = plan.systems().into();
        if check.twins.contains(&Twin::Swapped) {
            self.swaps = plan.ambiguities().iter().map(|pair| pair.positions).collect();
            self.swaps.extend(unordered_commands(check, &self.systems)?);
            self.swaps.sort_unstable();
            self.swaps.dedup();
        }
        progress.traps.begin(model);
        for step in 0..check.steps {
            progress.moment = Moment { step, phase: Phase::Inputs };
            check.give_inputs(model.world_mut(), step);
            progress.moment.phase = Phase::Step;
            let time_after = model.begin_step()?;
            model.with_schedule(|schedule, world| {
                let mut turns = schedule.turns(world)?;
                let mut look = |world: &World| {
                    progress.traps.between_turns(world);
                    if watches_births {
                        self.newborns.look(world);
                    }
                };
                look(turns.world());
                while turns.next().is_some() {
                    look(turns.world());
                }
                turns.finish()
            })?;
            if let Some(time) = time_after {
                model.world_mut().insert_resource(time);
            }
            progress.traps.end_step(model.world());
            progress.try_hash(model);
        }
        Ok(())
    }

    /// The names of the systems that have an access which `accepts`.
    pub fn systems_with(&self, accepts: impl Fn(&SystemAccess) -> bool) -> Vec<String> {
        let found = self.systems.iter().filter(|system| system.access.iter().any(&accepts));
        found.map(|system| system.name.clone()).collect()
    }

    /// The systems that could have made a mismatch. One that only reads counts, as it may use an atomic.
    pub fn users_of(&self, mismatch: &Mismatch) -> Vec<String> {
        let named = self.systems_with(|it| it.name == type_in(mismatch));
        match named.is_empty() {
            true => {
                self.systems_with(|it| matches!(it.kind, AccessKind::Commands | AccessKind::World))
            }
            false => named,
        }
    }

    /// The system that writes the type of a mismatch, if just one does.
    pub fn only_writer_of(&self, mismatch: &Mismatch) -> Option<String> {
        let writers = self.systems_with(|it| it.writes && it.name == type_in(mismatch));
        <[_; 1]>::try_from(writers).ok().map(|[writer]| writer)
    }

    pub fn is_transient(&self, access: &SystemAccess) -> bool {
        self.transient.contains(&access.name)
    }
}

/// The registered name of the component, resource or event that differs.
fn type_in(mismatch: &Mismatch) -> &str {
    let subject = mismatch.subject.as_str();
    ["resource ", "events "].iter().find_map(|start| subject.strip_prefix(start)).unwrap_or(subject)
}

/// Commands conflict with nothing, so the plan does not list these pairs. Yet they apply in the order of
/// their systems.
fn unordered_commands(
    check: &Check<'_>,
    systems: &[PlannedSystem],
) -> Result<Vec<[usize; 2]>, Fault> {
    let takes_commands =
        |&at: &usize| systems[at].access.iter().any(|it| it.kind == AccessKind::Commands);
    let positions = Vec::from_iter((0..systems.len()).filter(takes_commands));
    let mut pairs = Vec::new();
    // Only `swap` knows what else orders two systems. It changes the schedule when it succeeds.
    let mut model = check.builder.build(WorldOptions::new())?;
    for (index, &second) in positions.iter().enumerate() {
        for &first in &positions[..index] {
            if model.with_schedule(|schedule, world| schedule.swap(world, first, second)).is_ok() {
                pairs.push([first, second]);
                model = check.builder.build(WorldOptions::new())?;
            }
        }
    }
    Ok(pairs)
}
