//! Stepping one twin beside the reference.

use shoal_ecs::{World, WorldOptions};

use super::{
    Check, Mismatch, Twin, agents, compare, handles,
    survey::Survey,
    threads::{Pool, Pools},
};
use crate::{fault::Fault, model::Model};

/// The parts of a run, after each of which the two worlds are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Build,
    Startup,
    /// What is done to the twin alone before a step, such as a restore.
    Interruption,
    Inputs,
    /// What a runner does ahead of its schedule. Only a replay tells it apart from the step.
    PostedWork,
    Step,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Moment {
    pub step: u64,
    pub phase: Phase,
}

impl Moment {
    pub const BUILD: Self = Self { step: 0, phase: Phase::Build };
    pub const STARTUP: Self = Self { step: 0, phase: Phase::Startup };
}

pub(super) enum Problem {
    Differs(Box<Mismatch>),
    ReferenceFailed(Fault),
    TwinFailed(Fault),
    /// The model is not set up for this twin, for the given reason.
    Unable(String),
}

impl From<Fault> for Problem {
    fn from(fault: Fault) -> Self {
        Self::TwinFailed(fault)
    }
}

/// Why a pair did not get to its end.
pub(super) struct Stop {
    pub moment: Moment,
    pub problem: Problem,
}

/// All that is needed to run one twin, as often as a replay asks for it.
#[derive(Clone, Copy)]
pub(super) struct Trial<'a> {
    pub check: &'a Check<'a>,
    pub survey: &'a Survey,
    pub pools: &'a Pools,
    pub twin: Twin,
    /// The positions of the systems to exchange.
    pub swap: Option<[usize; 2]>,
}

pub(super) struct Pair {
    pub reference: Model,
    pub twin: Model,
}

impl Pair {
    pub fn have_same_options(&self) -> bool {
        self.reference.world().options() == self.twin.world().options()
    }
}

impl<'a> Trial<'a> {
    pub fn twin_pool(self) -> &'a Pool {
        if self.twin == Twin::Threads { &self.pools.several } else { &self.pools.one }
    }

    pub fn swapped_names(self) -> Option<[String; 2]> {
        Some(self.swap?.map(|position| self.survey.systems[position].name.clone()))
    }

    /// Builds both models, and takes them through every moment before `end`, or through all.
    pub fn run_until(self, end: Option<Moment>) -> Result<Pair, Box<Stop>> {
        let stop = |moment| move |problem| Box::new(Stop { moment, problem });
        let mut pair = self.build().map_err(stop(Moment::BUILD))?;
        let steps = (0..self.check.steps).flat_map(|step| {
            [Phase::Interruption, Phase::Inputs, Phase::Step].map(|phase| Moment { step, phase })
        });
        for moment in [Moment::STARTUP].into_iter().chain(steps).take_while(|&it| Some(it) != end) {
            self.pass(&mut pair, moment).map_err(stop(moment))?;
        }
        Ok(pair)
    }

    /// The first thing that the worlds disagree on, of those that this twin must keep.
    pub fn compare(self, reference: &World, twin: &World) -> Result<Option<Mismatch>, Fault> {
        self.twin_pool().run(|| {
            Ok(match self.twin.ignores_order() {
                _ if reference.state_hash()? == twin.state_hash()? => None,
                true => agents::first_mismatch([reference, twin])?,
                false => Some(compare::first_mismatch([reference, twin])?),
            })
        })
    }

    fn build(self) -> Result<Pair, Problem> {
        let builder = &self.check.builder;
        let reference = self.pools.one.run(|| builder.build(WorldOptions::new()));
        let reference = reference.map_err(Problem::ReferenceFailed)?;
        let twin = self.twin_pool().run(|| builder.build(self.twin.options()))?;
        let mut pair = Pair { reference, twin };
        if matches!(self.twin, Twin::TinyChunks | Twin::Portable) && pair.have_same_options() {
            return Err(Problem::Unable("the world does not have the options it was given".into()));
        }
        self.require_agreement(&pair)?;
        if self.twin == Twin::OtherHandles {
            self.reassign_handles(&mut pair)?;
        }
        Ok(pair)
    }

    fn reassign_handles(self, pair: &mut Pair) -> Result<(), Problem> {
        if let Some(reason) = self.survey.newborns.hindrance() {
            return Err(Problem::Unable(reason));
        }
        let world = pair.twin.world_mut();
        self.twin_pool().run(|| Ok(handles::reassign(world, self.survey.entities)))??;
        // No system has run, so a difference here is the checker's doing.
        match self.compare(pair.reference.world(), pair.twin.world())? {
            Some(it) => Err(Problem::Unable(format!("the move would change `{}`", it.subject))),
            None => Ok(()),
        }
    }

    fn pass(self, pair: &mut Pair, Moment { step, phase }: Moment) -> Result<(), Problem> {
        match phase {
            Phase::Build | Phase::PostedWork => unreachable!("`run_until` does not list it"),
            Phase::Startup => {
                self.on_both(pair, |model| Ok(model.start()?))?;
                if let Some([first, second]) = self.swap {
                    pair.twin
                        .with_schedule(|schedule, world| schedule.swap(world, first, second))
                        .map_err(|refusal| Problem::Unable(refusal.to_string()))?;
                }
            }
            Phase::Interruption => {
                if !self.interrupt(&mut pair.twin, step)? {
                    return Ok(());
                }
            }
            Phase::Inputs if self.check.inputs.is_none() => return Ok(()),
            Phase::Inputs => {
                self.on_both(pair, |model| {
                    self.check.give_inputs(model.world_mut(), step);
                    Ok(())
                })?;
                // An input that the step uses up need not be of a type that can be hashed.
                let mismatch = self.compare(pair.reference.world(), pair.twin.world());
                return agreement(mismatch.unwrap_or(None));
            }
            Phase::Step => self.on_both(pair, |model| Ok(model.step()?))?,
        }
        self.require_agreement(pair)
    }

    fn on_both(
        self,
        pair: &mut Pair,
        work: impl Fn(&mut Model) -> Result<(), Fault> + Sync,
    ) -> Result<(), Problem> {
        self.pools.one.run(|| work(&mut pair.reference)).map_err(Problem::ReferenceFailed)?;
        Ok(self.twin_pool().run(|| work(&mut pair.twin))?)
    }

    fn require_agreement(self, pair: &Pair) -> Result<(), Problem> {
        agreement(self.compare(pair.reference.world(), pair.twin.world())?)
    }
}

fn agreement(mismatch: Option<Mismatch>) -> Result<(), Problem> {
    mismatch.map_or(Ok(()), |mismatch| Err(Problem::Differs(Box::new(mismatch))))
}
