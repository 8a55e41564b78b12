//! Stepping twins of a model, and saying where one parts from the others.

mod agents;
mod compare;
mod failure;
mod handles;
mod interrupt;
mod pair;
mod replay;
mod report;
mod survey;
mod threads;
mod traps;
mod twin;
mod upstream;
mod warning;

use std::fmt;

pub use compare::Mismatch;
pub use failure::Failure;
pub use report::Report;
use shoal_ecs::{World, WorldOptions};
pub use twin::Twin;
pub use warning::Warning;

use self::{
    pair::{Problem, Trial},
    survey::Survey,
    threads::Pools,
};
use crate::{IntoModel, model::Builder};

/// Finds where a model fails to repeat.
///
/// It steps each [`Twin`] beside a *reference*, which has the default options and one thread, and compares
/// the two after every step. At the first difference it replays that step system by system.
#[must_use = "nothing is checked until `run` is called"]
pub struct Check<'a> {
    builder: Builder<'a>,
    steps: u64,
    twins: Vec<Twin>,
    inputs: Option<Box<dyn Fn(&mut World, u64) + Sync + 'a>>,
}

impl<'a> Check<'a> {
    /// `build` makes the same model at each call, in a world from [`World::with_options`]. Some twins
    /// call it before every step, so keep the model small.
    pub fn new<M: IntoModel>(build: impl Fn(WorldOptions) -> M + Sync + 'a) -> Self {
        Self { builder: Builder::new(build), steps: 20, twins: Twin::USUAL.into(), inputs: None }
    }

    /// How many steps each twin takes: 20 by default.
    pub fn steps(self, steps: u64) -> Self {
        Self { steps, ..self }
    }

    /// Has `give` called before each step with that step's number, from 0, to do what the outside does to
    /// the world. A twin that rolls back asks for a step twice, and must get the same.
    pub fn inputs(self, give: impl Fn(&mut World, u64) + Sync + 'a) -> Self {
        Self { inputs: Some(Box::new(give)), ..self }
    }

    /// Adds a twin that is not among the usual ones: [`Twin::Shuffled`], [`Twin::OtherHandles`] or [`Twin::Swapped`].
    pub fn with(mut self, twin: Twin) -> Self {
        if !self.twins.contains(&twin) {
            self.twins.push(twin);
        }
        self
    }

    /// Leaves a twin out.
    pub fn without(mut self, twin: Twin) -> Self {
        self.twins.retain(|&other| other != twin);
        self
    }

    /// Runs the model once to look for traps, and then the twins, one after another. Time grows with the
    /// size of the world times the steps, and at most four worlds are alive at once.
    ///
    /// # Errors
    /// At the first twin that differs from the reference, if a system fails or panics, or if the world
    /// cannot be hashed. A twin that the model is not set up for gives only a [`Warning`].
    ///
    /// # Panics
    /// If the operating system refuses to start a thread.
    pub fn run(&self) -> Result<Report, Failure> {
        let pools = Pools::new();
        let survey = Survey::of(self, &pools.one)?;
        let mut report = Report {
            steps: self.steps,
            entities: survey.entities,
            twins: Vec::new(),
            swaps: Vec::new(),
            warnings: survey.warnings.clone(),
        };
        for &twin in &self.twins {
            let swaps = match twin {
                Twin::Swapped => Vec::from_iter(survey.swaps.iter().copied().map(Some)),
                _ => vec![None],
            };
            for swap in swaps {
                let trial = Trial { check: self, survey: &survey, pools: &pools, twin, swap };
                record(trial, &mut report)?;
            }
        }
        Ok(report)
    }

    fn give_inputs(&self, world: &mut World, step: u64) {
        if let Some(give) = &self.inputs {
            give(world, step);
        }
    }
}

/// Runs one twin, and adds what came of it to the report.
fn record(trial: Trial<'_>, report: &mut Report) -> Result<(), Failure> {
    match trial.run_until(None) {
        Ok(pair) => {
            if trial.twin == Twin::Threads && pair.have_same_options() {
                report.warnings.push(Warning::OptionsIgnored);
            }
            report.swaps.extend(trial.swapped_names());
            if report.twins.last() != Some(&trial.twin) {
                report.twins.push(trial.twin);
            }
        }
        Err(stop) => match stop.problem {
            Problem::Unable(reason) => {
                report.warnings.push(Warning::TwinSkipped { twin: trial.twin, reason });
            }
            _ => return Err(replay::explain(trial, *stop, report.warnings.clone())),
        },
    }
    Ok(())
}

impl fmt::Debug for Check<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { steps, twins, .. } = self;
        f.debug_struct("Check").field("steps", steps).field("twins", twins).finish_non_exhaustive()
    }
}
