//! A world with whatever steps it: a schedule or a runner.

use std::{fmt::Display, mem, time::Duration};

use shoal_ecs::{Error, Runner, SaveFormat, Schedule, Time, World, WorldOptions};

use crate::fault::Fault;

/// What a model's build function may return: `(World, Schedule)`, a [`Runner`], or either of them in a
/// `Result`. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a model",
    note = "return `(World, Schedule)`, a `Runner`, or either of them in a `Result`"
)]
pub trait IntoModel: Sealed {}

pub trait Sealed {
    fn into_model(self) -> Result<Model, String>;
}

impl IntoModel for (World, Schedule) {}

impl Sealed for (World, Schedule) {
    fn into_model(self) -> Result<Model, String> {
        Ok(Model::Plain(Box::new(self)))
    }
}

impl IntoModel for Runner {}

impl Sealed for Runner {
    fn into_model(self) -> Result<Model, String> {
        Ok(Model::Runner(Box::new(self)))
    }
}

impl<M: IntoModel, E: Display> IntoModel for Result<M, E> {}

impl<M: IntoModel, E: Display> Sealed for Result<M, E> {
    fn into_model(self) -> Result<Model, String> {
        self.map_err(|error| error.to_string())?.into_model()
    }
}

/// The user's build function.
pub(crate) struct Builder<'a>(Box<dyn Fn(WorldOptions) -> Result<Model, String> + Sync + 'a>);

impl<'a> Builder<'a> {
    pub fn new<M: IntoModel>(build: impl Fn(WorldOptions) -> M + Sync + 'a) -> Self {
        Self(Box::new(move |options| build(options).into_model()))
    }

    pub fn build(&self, options: WorldOptions) -> Result<Model, Fault> {
        Ok(self.0(options)?)
    }

    /// A new model that carries on from a save, as the program would after a restart.
    pub fn resume(&self, options: WorldOptions, save: &[u8]) -> Result<Model, Fault> {
        let mut model = self.build(options)?;
        model.world_mut().load(save)?;
        Ok(model)
    }
}

#[derive(Debug)]
pub enum Model {
    Plain(Box<(World, Schedule)>),
    Runner(Box<Runner>),
}

/// A schedule that has no effect at all.
fn idle_schedule() -> Schedule {
    let mut schedule = Schedule::new();
    schedule.set_ends_step(false);
    schedule
}

impl Model {
    pub(crate) fn world(&self) -> &World {
        match self {
            Self::Plain(plain) => &plain.0,
            Self::Runner(runner) => runner.world(),
        }
    }

    pub(crate) fn world_mut(&mut self) -> &mut World {
        match self {
            Self::Plain(plain) => &mut plain.0,
            Self::Runner(runner) => runner.world_mut(),
        }
    }

    /// The schedule of a step.
    pub(crate) fn schedule(&mut self) -> &mut Schedule {
        match self {
            Self::Plain(plain) => &mut plain.1,
            Self::Runner(runner) => runner.update(),
        }
    }

    /// Does all that comes before the first step, a runner's start-up schedule included.
    pub(crate) fn start(&mut self) -> Result<(), Error> {
        match self {
            Self::Plain(plain) => plain.1.prepare(&mut plain.0),
            Self::Runner(runner) => runner.advance(Duration::ZERO).map(drop),
        }
    }

    pub(crate) fn step(&mut self) -> Result<(), Error> {
        match self {
            Self::Plain(plain) => plain.1.run(&mut plain.0),
            Self::Runner(runner) => runner.step(),
        }
    }

    pub(crate) fn save(&self, format: SaveFormat) -> Result<Vec<u8>, Error> {
        let mut file = Vec::new();
        self.world().save(format, &mut file).map(|()| file)
    }

    /// Lends the schedule of a step together with the world.
    pub(crate) fn with_schedule<T>(
        &mut self,
        work: impl FnOnce(&mut Schedule, &mut World) -> T,
    ) -> T {
        let mut schedule = mem::replace(self.schedule(), idle_schedule());
        let outcome = work(&mut schedule, self.world_mut());
        *self.schedule() = schedule;
        outcome
    }

    /// Takes out the start-up schedule, for the caller to run. The model cannot be stepped afterwards.
    pub(crate) fn take_startup(&mut self) -> Result<Schedule, Error> {
        let Self::Runner(runner) = self else { return Ok(idle_schedule()) };
        runner.prepare()?;
        Ok(mem::take(runner.startup()))
    }

    /// Does the part of a step that is not its schedule, which the caller then runs. For a runner that is
    /// the posted work. It returns the `Time` to insert once the schedule has run.
    pub(crate) fn begin_step(&mut self) -> Result<Option<Time>, Error> {
        let Self::Runner(runner) = self else { return Ok(None) };
        let during = *runner.world().resource::<Time>()?;
        let update = mem::replace(runner.update(), idle_schedule());
        let outcome = runner.step();
        *runner.update() = update;
        outcome.map(|()| runner.world_mut().insert_resource(during))
    }
}
