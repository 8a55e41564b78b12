//! Doing one case to a newly built model.

use std::cmp::Reverse;

use shoal_ecs::{Entity, Error, SaveFormat, Snapshot, World, WorldOptions};

use super::{
    Fuzz,
    action::{Action, Candidates, Effect, value_of},
    case::{Operation, Target},
};
use crate::{
    fault::{Fault, catch_quietly},
    gaps,
    model::Model,
};

/// An operation that was carried out, or begun.
#[derive(Clone)]
pub(super) struct Done {
    /// With each target as the smallest number that picks it.
    pub operation: Operation,
    pub entities: Vec<Entity>,
    /// Its value and what it spawned, for people to read.
    pub note: String,
}

/// What went wrong.
#[derive(Clone)]
pub(super) struct Breach {
    /// What was being done or checked, in words.
    pub culprit: String,
    pub fault: Fault,
}

pub(super) struct Execution {
    /// After a breach, the last of them led to it.
    pub done: Vec<Done>,
    pub breach: Option<Breach>,
}

/// What becomes of an operation that has no entity to aim at, no value or no snapshot.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Misfits {
    Skip,
    Fail,
}

/// A model in the middle of a case.
struct Session {
    model: Model,
    /// Each with the world's hash, if it had one.
    snapshots: Vec<(Snapshot, Option<u64>)>,
}

/// Loops are not forced onto the pool: that finds races, which would not replay, and is far slower.
fn options() -> WorldOptions {
    WorldOptions::new().chunk_rows(2)
}

fn guard<T>(
    culprit: impl FnOnce() -> String,
    work: impl FnOnce() -> Result<T, Fault>,
) -> Result<T, Breach> {
    catch_quietly(work).map_err(|fault| Breach { culprit: culprit(), fault })
}

impl Fuzz<'_> {
    pub(super) fn execute(&self, operations: &[Operation], misfits: Misfits) -> Execution {
        let mut done = Vec::new();
        let breach = self.run_case(operations, misfits, &mut done).err();
        Execution { done, breach }
    }

    fn run_case(
        &self,
        operations: &[Operation],
        misfits: Misfits,
        done: &mut Vec<Done>,
    ) -> Result<(), Breach> {
        let build = || {
            let mut model = self.builder.build(options())?;
            model.start()?;
            Ok(Session { model, snapshots: Vec::new() })
        };
        let mut session = guard(|| "building the model".into(), build)?;
        let outcome =
            operations.iter().try_for_each(|it| self.operate(&mut session, it, misfits, done));
        let dropped = guard(
            || "dropping the model".into(),
            || {
                drop(session);
                Ok(())
            },
        );
        outcome.and(dropped)
    }

    fn operate(
        &self,
        session: &mut Session,
        operation: &Operation,
        misfits: Misfits,
        done: &mut Vec<Done>,
    ) -> Result<(), Breach> {
        let action = &self.actions[operation.action];
        let culprit = || format!("`{}`", action.name);
        let aimed = match guard(culprit, || Ok(session.aim(action, operation)))? {
            Ok(aimed) => done.push_mut(aimed),
            Err(_) if misfits == Misfits::Skip => return Ok(()),
            Err(misfit) => {
                let cause = format!("`{}` no longer fits the model: {misfit}", action.name);
                return Err(Breach { culprit: "the script".into(), fault: cause.into() });
            }
        };
        if let Some(spawned) = guard(culprit, || self.apply(session, &action.effect, aimed))? {
            aimed.note =
                format!("{} is {spawned}", if aimed.note.is_empty() { "it" } else { &aimed.note });
        }
        let world = session.model.world();
        guard(|| "`World::validate`".into(), || Ok(world.validate()?))?;
        if let Effect::Step = action.effect {
            for (name, holds) in &self.invariants {
                guard(|| format!("the invariant \"{name}\""), || Ok(holds(world)?))?;
            }
        }
        Ok(())
    }

    /// Returns the entity that was spawned, if it knows of one.
    fn apply(
        &self,
        session: &mut Session,
        effect: &Effect<'_>,
        aimed: &Done,
    ) -> Result<Option<Entity>, Fault> {
        let (world, value) = (session.model.world_mut(), &aimed.operation.value);
        match effect {
            Effect::Edit(edit) => return edit(world, &aimed.entities, value),
            Effect::Step => session.model.step()?,
            Effect::Snapshot => {
                let snapshot = world.snapshot().map_err(|error| with_gaps(&error, world))?;
                session.snapshots.push((snapshot, world.state_hash().ok()));
            }
            Effect::Rollback => {
                let back = usize::from(value_of::<u8>(value).unwrap_or(0));
                let newest_first = session.snapshots.iter().rev();
                let (snapshot, hash) = newest_first.cycle().nth(back).expect("`aim` found one");
                world.restore(snapshot)?;
                if hash.is_some() && world.state_hash().ok() != *hash {
                    let cause = "the restored world does not have the snapshot's hash; look for a field \
                                 that `clone` drops or shares, or an atomic or a lock in a `frozen` type";
                    return Err(cause.to_owned().into());
                }
            }
            &Effect::Reload(format) => self.reload(session, format)?,
        }
        Ok(None)
    }

    fn reload(&self, session: &mut Session, format: SaveFormat) -> Result<(), Fault> {
        let old = session.model.world();
        let save = session.model.save(format).map_err(|error| with_gaps(&error, old))?;
        let mut model = self.builder.resume(options(), &save)?;
        if let Some(difference) = old.diff(model.world(), 1)?.first() {
            return Err(format!("the saved and the loaded world differ: {difference:#}").into());
        }
        model.start()?;
        // A snapshot does not outlive the program that took it.
        *session = Session { model, snapshots: Vec::new() };
        Ok(())
    }
}

impl Session {
    /// Chooses the operation's entities and reads its value, or says why it cannot.
    fn aim(&self, action: &Action<'_>, operation: &Operation) -> Result<Done, String> {
        if matches!(action.effect, Effect::Rollback) && self.snapshots.is_empty() {
            return Err("no snapshot has been taken since the last reload".into());
        }
        let note = (action.show_value)(&operation.value).ok_or("its bytes are not a value")?;
        let picks = action.targets.iter().zip(&operation.targets);
        let picks =
            picks.map(|(&candidates, &target)| pick(self.model.world(), candidates, target));
        let (targets, entities) = picks.collect::<Result<_, _>>()?;
        Ok(Done { operation: Operation { targets, ..operation.clone() }, entities, note })
    }
}

/// It goes by handles and not by rows, which move when an edit is left out during shrinking.
fn pick(world: &World, candidates: Candidates, target: Target) -> Result<(Target, Entity), String> {
    let mut candidates = candidates(world);
    match target {
        Target::Handle(entity) if candidates.contains(&entity) => Ok((target, entity)),
        Target::Handle(entity) => Err(format!("{entity} is dead, or does not match its filter")),
        Target::Nth(number) => {
            let nth = number.checked_rem(candidates.len()).ok_or("no entity matches")?;
            let (_, entity, _) = candidates.select_nth_unstable_by_key(nth, |&it| Reverse(it));
            Ok((Target::Nth(nth), *entity))
        }
    }
}

/// The engine names the first type that it cannot handle, and this adds all the others.
fn with_gaps(error: &Error, world: &World) -> Fault {
    let gaps = gaps::of(world).into_iter().map(|gap| format!("\nwarning: {gap}"));
    format!("{error}{}", String::from_iter(gaps)).into()
}
