//! The world and its two schedules.

use std::time::Duration;

use shoal_ecs::{Error, Runner, Snapshot, WorldOptions, prelude::*, random::Random};

use crate::{
    map,
    render::{Screen, render},
    state::{self, Buttons, Health, Input, PLAYER_HEALTH, Player, Score, Velocity},
    systems,
};

pub const FRAME: Duration = Duration::from_nanos(1_000_000_000 / 30);

pub struct Game {
    runner: Runner,
    /// Apart from the update, so that a replay does not draw the frames that nobody sees.
    drawing: Schedule,
}

/// The game without its drawing. Each step reads the resource [`Buttons`].
pub fn runner(seed: u64, options: WorldOptions) -> Result<Runner, Error> {
    let mut world = World::with_options(options);
    state::register(&mut world)?;
    world.insert_resource(Random::new(seed));
    world.insert_resource(Input::default());
    world.insert_resource(Score::default());
    world.insert_resource(Screen::default());
    let player = Player { facing: [1, 0], reload: 0 };
    world.spawn((player, map::START, Velocity::default(), Health(PLAYER_HEALTH)));

    let mut runner = Runner::new(world, FRAME);
    systems::add_to(runner.update());
    Ok(runner)
}

impl Game {
    pub fn new(seed: u64) -> Result<Self, Error> {
        let mut drawing = Schedule::named("drawing");
        drawing.add(render);
        Ok(Self { runner: runner(seed, WorldOptions::new())?, drawing })
    }

    pub fn step(&mut self, buttons: Buttons) -> Result<(), Error> {
        self.world_mut().insert_resource(buttons);
        self.runner.step()
    }

    pub fn draw(&mut self) -> Result<&Screen, Error> {
        self.drawing.run(self.runner.world_mut())?;
        self.world().resource()
    }

    pub fn snapshot(&mut self) -> Result<Snapshot, Error> {
        self.world_mut().snapshot()
    }

    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), Error> {
        self.world_mut().restore(snapshot)
    }

    pub fn world(&self) -> &World {
        self.runner.world()
    }

    pub fn world_mut(&mut self) -> &mut World {
        self.runner.world_mut()
    }
}
