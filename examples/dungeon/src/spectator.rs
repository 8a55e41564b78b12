//! Someone who watches a game through its deltas, and runs none of its rules.

use shoal_ecs::{Error, Replica, prelude::*};

use crate::{
    render::{Screen, render},
    state,
};

pub struct Spectator {
    /// The bytes that it has been sent.
    pub received: usize,
    replica: Replica,
    drawing: Schedule,
}

impl Spectator {
    pub fn new() -> Result<Self, Error> {
        let mut world = World::new();
        state::register(&mut world)?;
        world.insert_resource(Screen::default());
        let mut drawing = Schedule::named("drawing");
        drawing.add(render);
        Ok(Self { received: 0, replica: Replica::new(world), drawing })
    }

    /// Takes the next delta. One that undoes a wrong guess of the game's is like any other.
    pub fn receive(&mut self, delta: &[u8]) -> Result<(), Error> {
        self.replica.apply(delta)?;
        self.received += delta.len();
        Ok(())
    }

    pub fn world(&self) -> &World {
        self.replica.world()
    }

    pub fn draw(&mut self) -> Result<&Screen, Error> {
        self.drawing.run(self.replica.world_mut())?;
        self.replica.world().resource()
    }
}
