//! Finding the system in which a twin parted from the reference.

use std::mem;

use shoal_ecs::{Schedule, Turn, World};

use super::{
    Failure, Mismatch, Twin, Warning,
    failure::{Cause, Details},
    pair::{Moment, Pair, Phase, Problem, Stop, Trial},
    upstream::Upstream,
};
use crate::{fault::Fault, model::Model};

/// A fault that depends on chance or on timing need not recur in a replay.
const ATTEMPTS: usize = 24;

/// The most changes to one entity in two steps that are looked through.
const WATCHED_CHANGES: usize = 1 << 12;

/// The turn after which two worlds first differed.
struct Parting {
    /// `None` for a runner's posted work, which comes before the first turn.
    turn: Option<Turn>,
    mismatch: Mismatch,
    /// The systems just before it, after which the worlds could not be compared.
    unseen: Vec<String>,
}

pub(super) fn explain(trial: Trial<'_>, stop: Stop, warnings: Vec<Warning>) -> Failure {
    let (Stop { moment, problem }, parting) = replay(trial, stop);
    let mut details = match problem {
        Problem::ReferenceFailed(fault) => return Failure::of_model(moment, fault, warnings),
        Problem::TwinFailed(fault) => Details::of_fault(moment, fault),
        Problem::Unable(reason) => Details::of_fault(moment, reason.into()),
        Problem::Differs(mismatch) => blame(trial, moment, *mismatch, parting),
    };
    // The survey has no plan of a start-up schedule, and a swapped pair is its own explanation.
    if details.moment.phase == Phase::Step && trial.swap.is_none() {
        details = trace_upstream(trial, details);
    }
    (details.twin, details.swapped, details.warnings) =
        (Some(trial.twin), trial.swapped_names(), warnings);
    details.into()
}

fn trace_upstream(trial: Trial<'_>, details: Details) -> Details {
    let position = details.turn.as_ref().and_then(|turn| turn.position);
    let unplaced = details.system.iter().filter(|_| position.is_none());
    let names = Vec::from_iter(unplaced.chain(&details.suspects));
    let systems = &trial.survey.systems;
    let named = (0..systems.len()).filter(|&at| names.contains(&&systems[at].name));
    let upstream = Upstream::of(trial.survey, position.into_iter().chain(named).collect());
    Details { carriers: upstream.carriers, ..details }.suspecting(upstream.systems)
}

/// Runs the pair again up to where it stopped, and then turn by turn. If that run stops sooner, the earlier
/// stop is the one to explain.
fn replay(trial: Trial<'_>, mut stop: Stop) -> (Stop, Option<Parting>) {
    for _ in 0..ATTEMPTS {
        let has_turns = matches!(stop.moment.phase, Phase::Startup | Phase::Step);
        // Swapped systems take their turns at other times, so only whole steps can be compared.
        if !has_turns || trial.swap.is_some() || !matches!(stop.problem, Problem::Differs(_)) {
            break;
        }
        match trial.run_until(Some(stop.moment)) {
            Ok(pair) => {
                if let Ok(Some(parting)) = by_turns(trial, pair, stop.moment.phase) {
                    return (stop, Some(parting));
                }
            }
            Err(earlier) => stop = *earlier,
        }
    }
    (stop, None)
}

fn by_turns(trial: Trial<'_>, mut pair: Pair, phase: Phase) -> Result<Option<Parting>, Fault> {
    let take_schedule = |model: &mut Model| match phase {
        Phase::Startup => Ok(model.take_startup()?),
        _ => Ok(model.begin_step().map(|_| mem::take(model.schedule()))?),
    };
    let mut first = trial.pools.one.run(|| take_schedule(&mut pair.reference))?;
    let mut second = trial.twin_pool().run(|| take_schedule(&mut pair.twin))?;
    let (reference, twin) = (pair.reference.world_mut(), pair.twin.world_mut());
    side_by_side(trial, [(&mut first, reference), (&mut second, twin)])
}

fn side_by_side(
    trial: Trial<'_>,
    [reference, twin]: [(&mut Schedule, &mut World); 2],
) -> Result<Option<Parting>, Fault> {
    if let Ok(Some(mismatch)) = trial.compare(reference.1, twin.1) {
        return Ok(Some(Parting { turn: None, mismatch, unseen: Vec::new() }));
    }
    let (mut reference, mut twin) = (reference.0.turns(reference.1)?, twin.0.turns(twin.1)?);
    let mut unseen = Vec::new();
    while let Some(turn) = trial.pools.one.run(|| Ok(reference.next()))? {
        trial.twin_pool().run(|| Ok(twin.next()))?;
        match trial.compare(reference.world(), twin.world()) {
            Ok(Some(mismatch)) => return Ok(Some(Parting { turn: Some(turn), mismatch, unseen })),
            Ok(None) => unseen.clear(),
            // A value that lives only within the step may be of a type that cannot be hashed.
            Err(_) => unseen.extend(turn.system),
        }
    }
    Ok(None)
}

fn blame(
    trial: Trial<'_>,
    moment: Moment,
    mismatch: Mismatch,
    parting: Option<Parting>,
) -> Details {
    if let Some(Parting { turn, mismatch, unseen }) = parting {
        let Some(turn) = turn else {
            let moment = Moment { phase: Phase::PostedWork, ..moment };
            return Details::new(moment, Cause::Differs(mismatch), None);
        };
        let details = Details::new(moment, Cause::Differs(mismatch), turn.system.clone());
        return Details { turn: Some(turn), ..details }.suspecting(unseen);
    }
    let (system, suspects) = match (moment.phase, trial.swapped_names()) {
        (Phase::Step, Some([first, second])) => (Some(first), vec![second]),
        (Phase::Step, None) => (None, trial.survey.users_of(&mismatch)),
        (Phase::Interruption, _) => match last_writer(trial, moment.step, &mismatch)
            .or_else(|| trial.survey.only_writer_of(&mismatch))
        {
            Some(writer) => (Some(writer), Vec::new()),
            None => (None, trial.survey.users_of(&mismatch)),
        },
        _ => (None, Vec::new()),
    };
    Details::new(moment, Cause::Differs(mismatch), system).suspecting(suspects)
}

/// The system that last changed a component which a restore, a fork or a load before `step` got wrong.
/// It watches the entity in a new reference, so it sees a change through `&T` too.
fn last_writer(trial: Trial<'_>, step: u64, mismatch: &Mismatch) -> Option<String> {
    let (check, entity) = (trial.check, mismatch.entity?);
    // The other two twins have run ahead.
    let steps_taken = step + u64::from(!matches!(trial.twin, Twin::Reloaded(_)));
    let changes = trial.pools.one.run(|| {
        let (mut model, mut watch) = (check.builder.build(trial.twin.options())?, None);
        model.start()?;
        for now in 0..steps_taken {
            check.give_inputs(model.world_mut(), now);
            if now + 1 >= step && watch.is_none() {
                watch = model.world_mut().watch_entity(entity, WATCHED_CHANGES).ok();
            }
            model.step()?;
        }
        Ok(watch.map(|watch| watch.take()))
    });
    let changes = changes.ok()??.into_iter().rev();
    changes.filter(|change| change.subject == mismatch.subject).find_map(|it| it.turn?.system)
}
