//! The entities that the cases work on, and the sweep and look-up that they share.

use std::hint::black_box;

use shoal_ecs::{WorldOptions, prelude::*};

use crate::case::{Case, RUNS, Trial, trial};

/// Their positions and velocities alone are more than twice the last-level cache.
pub const BODIES: usize = 100_000;
pub const DT: f32 = 0.5;

#[derive(Clone, Copy)]
#[expect(dead_code, reason = "it only takes up room")]
pub struct Transform(pub [f32; 16]);
#[derive(Clone, Copy)]
pub struct Position(pub [f32; 3]);
#[derive(Clone, Copy)]
#[expect(dead_code, reason = "it only takes up room")]
pub struct Rotation(pub [f32; 3]);
#[derive(Clone, Copy)]
pub struct Velocity(pub [f32; 3]);

pub type Body = (Transform, Position, Rotation, Velocity);
pub type Moving = (&'static mut Position, &'static Velocity);

pub const START: Position = Position([1.0, 2.0, 3.0]);
pub const SPEED: Velocity = Velocity([2.0, 4.0, 8.0]);
pub const BODY: Body = (Transform([0.0; 16]), START, Rotation([0.0; 3]), SPEED);

impl Position {
    #[inline]
    pub fn advance(&mut self, velocity: &Velocity, dt: f32) {
        self.0[0] += velocity.0[0] * dt;
        self.0[1] += velocity.0[1] * dt;
        self.0[2] += velocity.0[2] * dt;
    }
}

pub fn world_of_bodies(options: WorldOptions) -> World {
    let mut world = World::with_options(options);
    world.spawn_batch((0..BODIES).map(|_| BODY));
    world
}

pub fn ids(world: &World) -> Vec<Entity> {
    world.query::<Entity>().iter().collect()
}

pub fn shuffled<T>(mut items: Vec<T>) -> Vec<T> {
    fastrand::Rng::with_seed(1).shuffle(&mut items);
    items
}

/// Panics unless every body was advanced once in each run.
pub fn assert_advanced<'a>(positions: impl IntoIterator<Item = &'a Position>) {
    let mut expected = START;
    expected.advance(&SPEED, DT * RUNS as f32);
    assert_eq!(positions.into_iter().filter(|position| position.0 == expected.0).count(), BODIES);
}

/// A case that advances every body by `dt`, which the compiler cannot see.
pub fn sweep_case(
    name: impl Into<String>,
    build: impl FnOnce() -> Box<dyn Trial> + 'static,
) -> Case {
    Case::new(name, BODIES, build).touching(size_of::<(Position, Velocity)>())
}

pub fn sweep_world(
    world: World,
    mut sweep: impl FnMut(&mut World, f32) + 'static,
) -> Box<dyn Trial> {
    trial(
        world,
        move |world| sweep(world, black_box(DT)),
        |world| assert_advanced(world.query::<&Position>().iter()),
    )
}

pub fn for_each_moving(world: &mut World, dt: f32) {
    world.query_mut::<Moving>().for_each(move |(p, v)| p.advance(v, dt));
}

/// A case that reads the position of every body through an 8-byte id.
pub fn lookup_case(name: &str, build: impl FnOnce() -> Box<dyn Trial> + 'static) -> Case {
    Case::new(name, BODIES, build).touching(size_of::<Entity>() + size_of::<Position>())
}

/// `sum_x` adds up the first coordinate of every body.
pub fn lookups<S: 'static>(store: S, sum_x: impl Fn(&S) -> f32 + 'static) -> Box<dyn Trial> {
    trial(
        (store, 0.0),
        move |(store, total)| *total += sum_x(store),
        |(_, total)| assert_eq!(*total, START.0[0] * (BODIES * RUNS) as f32),
    )
}

pub fn world_gets(order: fn(Vec<Entity>) -> Vec<Entity>) -> Box<dyn Trial> {
    let world = world_of_bodies(WorldOptions::new());
    let ids = order(ids(&world));
    lookups(world, move |world| ids.iter().map(|&id| world.get::<Position>(id).unwrap().0[0]).sum())
}

pub fn query_gets(order: fn(Vec<Entity>) -> Vec<Entity>) -> Box<dyn Trial> {
    let world = world_of_bodies(WorldOptions::new());
    let ids = order(ids(&world));
    lookups(world, move |world| {
        let positions = world.query::<&Position>();
        ids.iter().map(|&id| positions.get(id).unwrap().0[0]).sum()
    })
}
