//! A `Runner` that lasts for a whole case, and borrows the world for each of its operations. So its
//! queue, lag and phase meet worlds that were restored, loaded or forked in between.

use std::{collections::VecDeque, mem::swap, panic, time::Duration};

use arbitrary::Arbitrary;
use shoal_ecs::{Error, Pacing, Runner, Time, prelude::*};

use super::{
    components::{Kind, Numbered, Tag, Word},
    driver::Driver,
    menu::{Choice, Spawn, parts},
    ops::Targets,
    reference::Reference,
    side::Side,
};

const STEP_MILLIS: u64 = 4;
const LONGEST_FRAME_MILLIS: u64 = 11;

/// Posts some work, and then drives the runner.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct RunnerOp {
    posts: [Option<Post>; 2],
    call: Call,
}

#[derive(Arbitrary, Clone, Copy, Debug)]
enum Post {
    Spawn(Choice<Spawn>),
    /// The first of them.
    Despawn(Targets),
    /// Removes `Time`, so that start-up runs again.
    StartAfresh,
}

#[derive(Arbitrary, Clone, Copy, Debug)]
enum Call {
    Step,
    /// By this many milliseconds, modulo 16.
    Advance(u8),
    /// Asks for a stop first, if the number is a multiple of 8.
    StepAndAdvance(u8),
    /// Posts a stop, and runs until that takes effect.
    Run,
    Finish,
}

#[derive(Clone, Copy)]
enum Errand {
    Spawn(Choice<Spawn>, u32),
    Despawn(Entity),
    StartAfresh,
    Stop,
}

/// Why a call ended early.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Halt {
    Panicked,
    SystemFailed,
    ShutDown,
}

/// What a world's `Time` holds.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Clock {
    steps: u64,
    has_started: bool,
}

/// What a runner keeps outside the world.
#[derive(Default)]
struct RunnerModel {
    posted: VecDeque<Errand>,
    lag_millis: u64,
    has_started: bool,
    is_stopping: bool,
    is_closed: bool,
    has_shut_down: bool,
}

pub struct ModelledRunner {
    real: Runner,
    model: RunnerModel,
}

fn fails_at(step: u64) -> bool {
    step % 7 == 5
}

fn new_runner() -> Runner {
    let mut runner = Runner::new(World::new(), Duration::from_millis(STEP_MILLIS));
    runner.set_longest_frame(Duration::from_millis(LONGEST_FRAME_MILLIS));
    runner.startup().add(|mut commands: Commands| _ = commands.spawn((Tag,)));
    runner.update().add(|time: Res<Time>| match fails_at(time.step()) {
        true => Err(Error::DeadEntity(Entity::DEAD)),
        false => Ok(()),
    });
    runner.update().add(|time: Res<Time>, mut commands: Commands| {
        commands.spawn((Word::new(time.step() as u32),));
    });
    runner.shutdown().add(|mut commands: Commands| _ = commands.spawn(()));
    runner
}

/// Ends a piece of posted work, or a schedule's commands.
fn settled(world: &mut Reference) -> Result<(), Halt> {
    world.settle();
    if world.panics { Err(Halt::Panicked) } else { Ok(()) }
}

fn end_step(world: &mut Reference) -> Result<(), Halt> {
    settled(world)?;
    world.end_step();
    settled(world)
}

impl RunnerModel {
    fn start(&mut self, world: &mut Reference) -> Result<(), Halt> {
        if self.has_shut_down {
            return Err(Halt::ShutDown);
        }
        self.has_started = true;
        if !std::mem::replace(&mut world.clock.get_or_insert_default().has_started, true) {
            world.spawn(&[(Kind::Tag, 0)]);
        }
        settled(world)
    }

    fn run_posted_work(&mut self, world: &mut Reference) -> Result<(), Halt> {
        while let Some(errand) = self.posted.pop_front() {
            match errand {
                Errand::Spawn(bundle, number) => _ = world.spawn(&parts(bundle.kinds, number)),
                Errand::Despawn(entity) => _ = world.despawn(entity),
                Errand::StartAfresh => world.clock = None,
                Errand::Stop => self.is_stopping = true,
            }
            settled(world)?;
        }
        Ok(())
    }

    fn step(&mut self, world: &mut Reference) -> Result<(), Halt> {
        self.start(world)?;
        self.run_posted_work(world)?;
        self.start(world)?;
        let step = world.clock.unwrap().steps;
        world.spawn(&[(Kind::Word, step as u32)]);
        end_step(world)?;
        world.clock = Some(Clock { steps: step + 1, has_started: true });
        if fails_at(step) { Err(Halt::SystemFailed) } else { Ok(()) }
    }

    fn advance(&mut self, world: &mut Reference, millis: u64) -> Result<u32, Halt> {
        self.start(world)?;
        self.lag_millis += millis.min(LONGEST_FRAME_MILLIS);
        let mut steps = 0;
        while self.lag_millis >= STEP_MILLIS && !self.is_stopping {
            self.lag_millis -= STEP_MILLIS;
            self.step(world)?;
            steps += 1;
        }
        Ok(steps)
    }

    fn finish(&mut self, world: &mut Reference) -> Result<(), Halt> {
        (self.is_closed, self.is_stopping) = (true, true);
        self.run_posted_work(world)?;
        if std::mem::replace(&mut self.has_shut_down, true) || !self.has_started {
            return Ok(());
        }
        world.clock.get_or_insert_default();
        world.spawn(&[]);
        end_step(world)
    }

    fn run(&mut self, world: &mut Reference) -> Result<(), Halt> {
        let mut stepped = self.start(world);
        while stepped.is_ok() && !self.is_stopping {
            stepped = self.step(world);
        }
        settled(world)?;
        stepped.and(self.finish(world))
    }
}

impl ModelledRunner {
    fn post(&mut self, errand: Errand) {
        let inbox = self.real.inbox();
        let posted = self.real.inbox().post(move |world| match errand {
            Errand::Spawn(bundle, number) => _ = (bundle.direct)(world, number),
            Errand::Despawn(entity) => _ = world.despawn(entity),
            Errand::StartAfresh => _ = world.remove_resource::<Time>(),
            Errand::Stop => inbox.stop(),
        });
        assert_eq!(posted.is_err(), self.model.is_closed, "whether the inbox refuses work");
        self.model.posted.extend(posted.ok().map(|()| errand));
    }

    fn stop(&mut self) {
        self.model.is_stopping = true;
        self.real.inbox().stop();
    }

    /// Makes a call in the model and then on the runner, which has the world meanwhile.
    fn expect(
        &mut self,
        side: &mut Side,
        in_model: &dyn Fn(&mut RunnerModel, &mut Reference) -> Result<u32, Halt>,
        call: &dyn Fn(&mut Runner) -> Result<u32, Error>,
    ) {
        let (expected, real) = (in_model(&mut self.model, &mut side.model), &mut self.real);
        side.expect(expected, |world| {
            swap(world, real.world_mut());
            let outcome = panic::catch_unwind(panic::AssertUnwindSafe(|| call(real)));
            swap(world, real.world_mut());
            outcome.unwrap_or_else(|payload| panic::resume_unwind(payload)).map_err(halt)
        });
        assert_eq!(real.inbox().is_stopping(), self.model.is_stopping, "whether it is stopping");
        let fraction = (self.model.lag_millis as f32 / STEP_MILLIS as f32).min(1.0);
        assert_eq!(real.step_fraction(), fraction, "the fraction of a step");
    }

    fn step(&mut self, side: &mut Side) {
        self.expect(side, &|it, world| it.step(world).map(|()| 1), &|it| it.step().map(|()| 1));
    }

    fn advance(&mut self, side: &mut Side, millis: u8) {
        let millis = u64::from(millis % 16);
        let call = |runner: &mut Runner| runner.advance(Duration::from_millis(millis));
        self.expect(side, &|it, world| it.advance(world, millis), &call);
    }

    fn call(&mut self, side: &mut Side, call: Call) {
        match call {
            Call::Step => self.step(side),
            Call::Advance(millis) => self.advance(side, millis),
            Call::StepAndAdvance(number) => {
                if number.is_multiple_of(8) {
                    self.stop();
                }
                self.step(side);
                self.advance(side, number / 8);
            }
            Call::Run => {
                self.post(Errand::Stop);
                let call = |runner: &mut Runner| runner.run(Pacing::Unpaced).map(|()| 0);
                self.expect(side, &|it, world| it.run(world).map(|()| 0), &call);
            }
            Call::Finish => {
                let call = |runner: &mut Runner| runner.finish().map(|()| 0);
                self.expect(side, &|it, world| it.finish(world).map(|()| 0), &call);
            }
        }
    }
}

fn halt(error: Error) -> Halt {
    match error {
        Error::Systems(_) => Halt::SystemFailed,
        Error::RunnerStopped => Halt::ShutDown,
        other => panic!("unexpected error: {other}"),
    }
}

impl Side {
    pub fn compare_clock(&self) {
        let found = self.world.resource::<Time>().ok().map(|time| (time.step(), time.elapsed()));
        let elapsed = |steps| Duration::from_millis(steps * STEP_MILLIS);
        let expected = self.model.clock.map(|clock| (clock.steps, elapsed(clock.steps)));
        assert_eq!(found, expected, "the steps and the time that have passed");
    }
}

impl Driver {
    pub fn use_runner(&mut self, RunnerOp { posts, call }: RunnerOp) {
        let new = || Box::new(ModelledRunner { real: new_runner(), model: RunnerModel::default() });
        let mut runner = self.here.runner.take().unwrap_or_else(new);
        let had_shut_down = runner.model.has_shut_down;
        for post in posts.into_iter().flatten() {
            runner.post(match post {
                Post::Spawn(bundle) => Errand::Spawn(bundle, self.number()),
                Post::Despawn(targets) => Errand::Despawn(
                    self.here.first_handles(targets, 1).pop().unwrap_or(Entity::DEAD),
                ),
                Post::StartAfresh => Errand::StartAfresh,
            });
        }
        runner.call(&mut self.here, call);
        // One that has shut down gets one more operation, to refuse. Then a new one takes over.
        self.here.runner = (!had_shut_down).then_some(runner);
    }
}
