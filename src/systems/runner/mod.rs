//! The run loop: a fixed step, its pacing, and the way in for other threads.

mod inbox;
mod stepping;
mod time;

use std::{
    collections::VecDeque,
    fmt,
    ops::ControlFlow,
    time::{Duration, Instant},
};

pub use inbox::Inbox;
pub use time::Time;

use self::stepping::Goal;
use crate::{
    Error, PinnedValues, Schedule, World,
    systems::system::pinned::Loan,
    types::{component::Owned, guarded::Guarded},
};

/// How [`Runner::run`] spaces its steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pacing {
    /// One step per step length of real time. A late step is made up for, so no drift builds up.
    RealTime,
    /// Each step straight after the last.
    Unpaced,
}

/// A world with start-up, update and shutdown schedules, stepped at a fixed rate.
///
/// Hand it the thread with [`run`](Self::run), or call [`advance`](Self::advance) or
/// [`step`](Self::step) from a loop of your own.
///
/// ```
/// use shoal_ecs::{Inbox, Pacing, Runner, Time, prelude::*};
/// use std::time::Duration;
///
/// fn quit_after_a_second(time: Res<Time>, inbox: Res<Inbox>) {
///     if time.elapsed() + time.delta() >= Duration::from_secs(1) {
///         inbox.stop();
///     }
/// }
///
/// let mut runner = Runner::new(World::new(), Duration::from_millis(20));
/// runner.update().add(quit_after_a_second);
/// runner.run(Pacing::Unpaced)?;
/// assert_eq!(runner.world().resource::<Time>()?.step(), 50);
/// # Ok::<(), shoal_ecs::Error>(())
/// ```
pub struct Runner {
    world: World,
    startup: Schedule,
    update: Schedule,
    shutdown: Schedule,
    phase: Phase,
    step_length: Duration,
    longest_frame: Duration,
    /// Real time that no step has accounted for yet.
    lag: Duration,
    inbox: Inbox,
    /// Collected work that has not run; a panic in one piece loses no other.
    collected: VecDeque<inbox::Work>,
    on_error: Box<dyn FnMut(&Error) -> ControlFlow<()> + Send>,
    on_step: Option<Box<dyn FnMut(&mut World, Duration) + Send>>,
    /// A higher layer's guard that must end with the runner, such as that of a watch on files.
    #[cfg(feature = "watch")]
    kept: Option<Box<dyn Send>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    New,
    Started,
    ShutDown,
}

impl Runner {
    /// Gives `world` the resources [`Time`] and [`Inbox`]. A `Time` that it has, as after a load,
    /// carries on, and start-up does not run again. Remove it first to start afresh.
    ///
    /// # Panics
    /// If `step_length` is zero.
    #[track_caller]
    pub fn new(world: World, step_length: Duration) -> Self {
        assert!(!step_length.is_zero(), "a runner's step length must be above zero");
        let mut runner = Self {
            world,
            startup: Schedule::named("startup"),
            update: Schedule::named("update"),
            shutdown: Schedule::named("shutdown"),
            phase: Phase::New,
            step_length,
            longest_frame: Duration::from_millis(250),
            lag: Duration::ZERO,
            inbox: Inbox::new(),
            collected: VecDeque::new(),
            on_error: Box::new(|_| ControlFlow::Break(())),
            on_step: None,
            #[cfg(feature = "watch")]
            kept: None,
        };
        runner.startup.set_ends_step(false);
        runner.world.insert_resource(runner.inbox.clone());
        runner.time();
        runner
    }

    /// The world.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// The world, for changes between steps.
    pub fn world_mut(&mut self) -> &mut World {
        &mut self.world
    }

    /// Gives up the runner for its world, without running the shutdown schedule.
    pub fn into_world(mut self) -> World {
        let blank = self.world.blank();
        std::mem::replace(&mut self.world, blank)
    }

    /// Holds `guard` until the runner is dropped or is given another.
    #[cfg(feature = "watch")]
    pub(crate) fn keep(&mut self, guard: Box<dyn Send>) {
        self.kept = Some(guard);
    }

    /// The schedule that runs once in a world's history, before its first step.
    ///
    /// [`Time`] records that it ran. So a loaded world does not get it again, and a world that is
    /// rolled back to before it does. Set up what is transient, such as a socket, outside it.
    #[must_use = "this only gives the schedule; `step` runs it"]
    pub fn startup(&mut self) -> &mut Schedule {
        &mut self.startup
    }

    /// The schedule that runs at every step.
    #[must_use = "this only gives the schedule; `step` runs it"]
    pub fn update(&mut self) -> &mut Schedule {
        &mut self.update
    }

    /// The schedule that runs once, after the last step.
    #[must_use = "this only gives the schedule; `finish` runs it"]
    pub fn shutdown(&mut self) -> &mut Schedule {
        &mut self.shutdown
    }

    /// A handle for other threads.
    pub fn inbox(&self) -> Inbox {
        self.inbox.clone()
    }

    /// Sets the most real time that the runner catches up on at once: 250 ms at first, and never
    /// less than one step. After a longer stall the simulation falls behind instead of racing.
    pub fn set_longest_frame(&mut self, longest: Duration) -> &mut Self {
        self.longest_frame = longest;
        self
    }

    /// Sets what [`run`](Self::run) and [`advance`](Self::advance) do when a step fails. By
    /// default they stop and return the error; a server may log it and continue.
    pub fn on_error(
        &mut self,
        handler: impl FnMut(&Error) -> ControlFlow<()> + Send + 'static,
    ) -> &mut Self {
        let mut handler = Guarded::new(handler);
        self.on_error = Box::new(move |error| handler(error));
        self
    }

    /// Sets what is called after each step, failed or not, with the real time that its posted work
    /// and its schedule took. That time differs between runs, so keep it in transient resources.
    pub fn on_step(
        &mut self,
        observer: impl FnMut(&mut World, Duration) + Send + 'static,
    ) -> &mut Self {
        let mut observer = Guarded::new(observer);
        self.on_step = Some(Box::new(move |world, time| observer(world, time)));
        self
    }

    /// [Prepares](Schedule::prepare) the schedules that have yet to run. The first step does this
    /// too, so that a fault in any shows at once and every reader sees what start-up does.
    pub fn prepare(&mut self) -> Result<(), Error> {
        if !self.time().started {
            self.startup.prepare(&mut self.world)?;
        }
        self.update.prepare(&mut self.world)?;
        self.shutdown.prepare(&mut self.world)
    }

    /// Lends `values` to the [pinned](crate::Pinned) systems of whatever `run` runs, as
    /// [`World::with_pinned`] does: `runner.with_pinned(&mut values, |runner| runner.run(pacing))`.
    pub fn with_pinned<R>(
        &mut self,
        values: &mut PinnedValues,
        run: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let _loan = Loan::new(values, &self.world);
        run(self)
    }

    /// Steps until something asks it to stop or a step fails, then [`finish`](Self::finish)es.
    pub fn run(&mut self, pacing: Pacing) -> Result<(), Error> {
        let stepped = self.step_until(pacing, &mut |_, _| false).map(drop);
        match (stepped, self.finish()) {
            (Err(Error::Systems(first)), Err(Error::Systems(last))) => {
                Err(Error::Systems(first.into_iter().chain(last).collect()))
            }
            (stepped, finished) => stepped.and(finished),
        }
    }

    /// Takes as many steps as fit in `frame` and what earlier frames left over, and says how many.
    /// It takes none once a stop was asked for.
    pub fn advance(&mut self, frame: Duration) -> Result<u32, Error> {
        self.start()?;
        let mut never = |_: &World, _| false;
        let mut goal = Goal::new(&mut never, &self.world);
        self.catch_up(frame, &mut goal)?;
        Ok(goal.steps as u32)
    }

    /// How far real time is into the next step, from 0 to 1, for drawing between two steps.
    pub fn step_fraction(&self) -> f32 {
        self.lag.div_duration_f32(self.step_length).min(1.0)
    }

    /// Takes one step: runs posted work, then the update schedule, then advances [`Time`]. The
    /// first step of a world runs the [start-up](Self::startup) schedule before that.
    pub fn step(&mut self) -> Result<(), Error> {
        self.start()?;
        let began = self.on_step.is_some().then(Instant::now);
        self.run_posted_work();
        // That work may have restored or replaced the world.
        self.start()?;
        let outcome = self.update.run(&mut self.world);
        self.time().advance();
        if let Some((observer, began)) = self.on_step.as_mut().zip(began) {
            observer(&mut self.world, began.elapsed());
        }
        outcome
    }

    /// Closes the inbox, runs the work left in it, and then the shutdown schedule if the runner
    /// ever started. Later calls do nothing.
    pub fn finish(&mut self) -> Result<(), Error> {
        self.inbox.close();
        self.run_posted_work();
        match std::mem::replace(&mut self.phase, Phase::ShutDown) {
            Phase::Started => {
                self.time();
                self.shutdown.run(&mut self.world)
            }
            Phase::New | Phase::ShutDown => Ok(()),
        }
    }

    fn start(&mut self) -> Result<(), Error> {
        if self.phase == Phase::ShutDown {
            return Err(Error::RunnerStopped);
        }
        let started = self.time().started;
        if self.phase == Phase::New || !started {
            self.prepare()?;
        }
        self.phase = Phase::Started;
        if started {
            return Ok(());
        }
        // Before it, in case it panics, and after it, in case it replaces the world.
        self.time().started = true;
        let outcome = self.startup.run(&mut self.world);
        self.time().started = true;
        // Its readers would keep every later event waiting.
        self.world.forget_schedule("startup");
        outcome
    }

    /// Work that is posted meanwhile waits for the next step, so a flood cannot stall this one.
    fn run_posted_work(&mut self) {
        self.inbox.collect(&mut self.collected);
        while let Some(work) = self.collected.pop_front() {
            work(&mut self.world);
        }
    }

    /// Puts the runner's resources back too, should the world have been replaced.
    fn time(&mut self) -> &mut Time {
        if !self.world.resource::<Inbox>().is_ok_and(|found| found.is(&self.inbox)) {
            self.world.insert_resource(self.inbox.clone());
        }
        if self.world.resource::<Time>().is_err() {
            self.world.insert_resource(Time::new(self.step_length));
        }
        let time = self.world.resource_mut::<Time>().expect("it was just inserted");
        time.set_delta(self.step_length);
        time
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.inbox.close();
        // Dropping the work that never ran releases the threads that wait for its answer.
        self.inbox.collect(&mut self.collected);
        drop(Owned(std::mem::take(&mut self.collected).into()));
    }
}

impl fmt::Debug for Runner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runner")
            .field("phase", &self.phase)
            .field("step_length", &self.step_length)
            .field("world", &self.world)
            .finish_non_exhaustive()
    }
}
