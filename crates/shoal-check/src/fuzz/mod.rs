//! Searching for a list of edits and steps that breaks a user's systems.

mod action;
mod case;
mod edits;
mod execute;
mod outcome;
mod script;
mod shrink;
mod verdict;

use std::fmt;

pub use outcome::{FuzzFailure, FuzzReport};
use shoal_ecs::{World, WorldOptions};
pub use verdict::Verdict;

use self::{
    action::{Action, Effect},
    case::Operation,
    execute::Execution,
};
use crate::{IntoModel, model::Builder};

/// A structural fuzzer for your systems.
///
/// Each *case* builds the model, and does a list of *operations* to it: steps, and whichever edits you have
/// allowed. The world is [validated](World::validate) after each, and your invariants are checked after each
/// step. A broken one, an error or a panic is shrunk to a few lines that [`replay`](Self::replay) takes.
///
/// Values come from [`Arbitrary`](arbitrary::Arbitrary). Where a method takes a query filter, it chooses the
/// entities that the edit may hit, and `()` allows all.
///
/// ```
/// use shoal_ecs::prelude::*;
///
/// fn halve(mut all: Query<&mut u8>) {
///     all.for_each(|number| *number /= 2);
/// }
///
/// let fuzz = shoal_check::Fuzz::new(|options| {
///     let mut schedule = Schedule::new();
///     schedule.add(halve);
///     (World::with_options(options), schedule)
/// });
/// let fuzz = fuzz.spawn::<(u8,)>().invariant("small", |it| it.query::<&u8>().iter().all(|&n| n < 100));
/// let failure = fuzz.run().unwrap_err();
/// assert_eq!(failure.script(), "spawn (u8,): 0xc8  # (200,) is 0v1\nstep\n");
/// assert!(fuzz.replay(failure.script()).is_err());
/// ```
#[must_use = "nothing is fuzzed until `run` is called"]
pub struct Fuzz<'a> {
    builder: Builder<'a>,
    /// The first is the step.
    actions: Vec<Action<'a>>,
    invariants: Vec<(String, Box<dyn Fn(&World) -> Result<(), String> + 'a>)>,
    cases: u64,
    length: usize,
    seed: u64,
}

impl<'a> Fuzz<'a> {
    /// `build` makes the same model at each call, in a world from [`World::with_options`]. The options
    /// make chunks tiny, so that a few entities cross their edges.
    pub fn new<M: IntoModel>(build: impl Fn(WorldOptions) -> M + Sync + 'a) -> Self {
        let (builder, actions) = (Builder::new(build), vec![Action::new("step", Effect::Step)]);
        Self { builder, actions, invariants: Vec::new(), cases: 256, length: 64, seed: 0 }
    }

    /// Adds a rule that must hold after every step.
    pub fn invariant<V: Verdict>(mut self, name: &str, holds: impl Fn(&World) -> V + 'a) -> Self {
        self.invariants.push((name.into(), Box::new(move |world| holds(world).into_result())));
        self
    }

    /// How many cases [`run`](Self::run) tries: 256 by default.
    pub fn cases(self, cases: u64) -> Self {
        Self { cases, ..self }
    }

    /// The most operations in a case of [`run`](Self::run), besides its last step: 64 by default.
    pub fn length(self, length: usize) -> Self {
        Self { length, ..self }
    }

    /// Chooses the cases of [`run`](Self::run): 0 by default.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Tries cases that follow from the seed alone, on this thread. Each operation costs about as much as
    /// a sweep of the whole world.
    ///
    /// # Errors
    /// With the first case that fails, shrunk.
    pub fn run(&self) -> Result<FuzzReport, FuzzFailure> {
        let mut report = FuzzReport::of(&self.actions);
        for number in 0..self.cases {
            let operations = case::seeded(&self.actions, self.seed, number, self.length);
            report.count(&self.try_case(&operations)?);
        }
        Ok(report)
    }

    /// Tries the one case that `data` spells, as the body of a `cargo fuzz` target. Any bytes are a case.
    ///
    /// # Errors
    /// If it fails. It is then shrunk, as by [`run`](Self::run).
    pub fn run_bytes(&self, data: &[u8]) -> Result<(), FuzzFailure> {
        self.try_case(&case::of_bytes(&self.actions, data)).map(drop)
    }

    /// Does the operations of a [script](FuzzFailure::script), as a regression test does.
    ///
    /// # Errors
    /// If the case fails, or a line cannot be read or no longer fits the model.
    pub fn replay(&self, script: &str) -> Result<(), FuzzFailure> {
        let operations = script::read(&self.actions, script)
            .map_err(|cause| FuzzFailure::unreadable(cause, script))?;
        let Execution { done, breach } = self.execute(&operations, execute::Misfits::Fail);
        breach.map_or(Ok(()), |it| Err(FuzzFailure::new(it, script::write(&self.actions, &done))))
    }

    fn try_case(&self, operations: &[Operation]) -> Result<Vec<execute::Done>, FuzzFailure> {
        let execute = |operations: &[_]| self.execute(operations, execute::Misfits::Skip);
        let Execution { done, breach } = execute(operations);
        let Some(breach) = breach else { return Ok(done) };
        let (done, breach) = shrink::shrink(done, breach, &execute);
        let failure = FuzzFailure::new(breach, script::write(&self.actions, &done));
        let recurs = self.replay(failure.script()).is_err();
        Err(if recurs { failure } else { failure.not_recurring() })
    }
}

impl fmt::Debug for Fuzz<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Vec::from_iter(self.actions.iter().map(|action| &action.name));
        f.debug_struct("Fuzz").field("operations", &names).finish_non_exhaustive()
    }
}
