//! Six light rules over three 12-byte columns. Shoal fuses them, and each peer runs six parallel loops.
//!
//! Each contender observes how many of its rows are wrong.

use std::{array::from_fn, hint::black_box};

use bevy_ecs::{change_detection::DetectChangesMut, component::Component};
use bevy_tasks::{ComputeTaskPool, TaskPool};
use legion::IntoQuery;
use rayon::prelude::*;
use shoal_ecs::{Res, Row, Schedule, World, WorldOptions};
use workloads::{Contender, MILLION, Trial};

const ROWS: usize = 20 * MILLION;
/// Rows repeat after this many, so that the right answer is quick to work out.
const PERIOD: usize = 1009;
const BATCH: usize = 32_768;

type Triple = [f32; 3];

#[derive(Clone, Copy, Component)]
struct Position(Triple);
#[derive(Clone, Copy, Component)]
struct Velocity(Triple);
#[derive(Clone, Copy, Component)]
struct Force(Triple);
struct Dt(f32);

fn start(row: usize) -> (Position, Velocity, Force) {
    let x = (row % PERIOD) as f32 - 500.0;
    (Position([x, 1.0, -x]), Velocity([1.0, x, 2.0]), Force([0.5, 3.0, x]))
}

fn dt() -> f32 {
    black_box(0.01)
}

/// Calls `$each!(Written, Read, rule)` for the rules in order.
macro_rules! for_rules {
    ($each:ident) => {
        (
            $each!(Force, Position, |force, position, dt| force - position * dt),
            $each!(Velocity, Force, |velocity, force, dt| velocity + force * dt),
            $each!(Velocity, Position, |velocity, position, dt| velocity * 0.99 - position * dt),
            $each!(Position, Velocity, |position, velocity, dt| position + velocity * dt),
            $each!(Force, Velocity, |force, velocity, dt| force * 0.9 - velocity * dt),
            $each!(Position, Force, |position, force, dt| position + force * (dt * dt)),
        )
    };
}

#[inline(always)]
fn apply(written: &mut Triple, read: &Triple, dt: f32, rule: impl Fn(f32, f32, f32) -> f32) {
    *written = from_fn(|axis| rule(written[axis], read[axis], dt));
}

/// `positions` are in the order of spawning.
fn wrong_rows(steps: usize, positions: impl Iterator<Item = Triple>) -> f64 {
    let right = Vec::from_iter((0..PERIOD).map(|row| {
        let (position, velocity, force) = start(row);
        let mut values = [position.0, velocity.0, force.0];
        macro_rules! on_values {
            (@Position) => { 0 };
            (@Velocity) => { 1 };
            (@Force) => { 2 };
            ($written:ident, $read:ident, $rule:expr) => {{
                let read = values[on_values!(@$read)];
                apply(&mut values[on_values!(@$written)], &read, dt(), $rule);
            }};
        }
        (0..steps).for_each(|_| _ = for_rules!(on_values));
        values[0]
    }));
    (ROWS - positions.zip(right.iter().cycle()).filter(|(a, b)| a == *b).count()) as f64
}

pub fn contenders(options: WorldOptions) -> Vec<(&'static str, Box<dyn Contender>)> {
    vec![("shoal", shoal(options)), ("hecs", hecs()), ("bevy", bevy()), ("legion", legion())]
}

fn shoal(options: WorldOptions) -> Box<dyn Contender> {
    macro_rules! row_system {
        ($written:ident, $read:ident, $rule:expr) => {
            |Row((written, read), _): Row<(&mut $written, &$read)>, dt: Res<Dt>| {
                apply(&mut written.0, &read.0, dt.0, $rule);
            }
        };
    }
    let (mut world, mut schedule) = (World::with_options(options), Schedule::new());
    world.spawn_batch((0..ROWS).map(start));
    world.insert_resource(Dt(dt()));
    schedule.add_fused(for_rules!(row_system));
    Trial::new((world, schedule, 0), |(world, _, steps)| {
        wrong_rows(*steps, world.query::<&Position>().iter().map(|it| it.0))
    })
    .way("add_fused", |(world, schedule, steps)| {
        schedule.run(world).unwrap();
        *steps += 1;
    })
    .boxed()
}

fn hecs() -> Box<dyn Contender> {
    let mut world = hecs::World::new();
    world.spawn_batch((0..ROWS).map(start)).for_each(drop);
    Trial::new((world, 0), |(world, steps)| {
        wrong_rows(*steps, world.query_mut::<&Position>().into_iter().map(|it| it.0))
    })
    .way("columns with rayon", |(world, steps)| {
        let (table, dt) = (world.archetypes().find(|it| !it.is_empty()).unwrap(), dt());
        macro_rules! sweep {
            ($written:ident, $read:ident, $rule:expr) => {{
                let mut written = table.get::<&mut $written>().unwrap();
                let read = table.get::<&$read>().unwrap();
                let batches = written.par_chunks_mut(BATCH).zip(read.par_chunks(BATCH));
                batches.for_each(move |(written, read)| {
                    let rows = written.iter_mut().zip(read);
                    rows.for_each(move |(written, read)| apply(&mut written.0, &read.0, dt, $rule));
                });
            }};
        }
        for_rules!(sweep);
        *steps += 1;
    })
    .boxed()
}

fn bevy() -> Box<dyn Contender> {
    ComputeTaskPool::get_or_init(TaskPool::default);
    let mut world = bevy_ecs::world::World::new();
    world.spawn_batch((0..ROWS).map(start));
    Trial::new((world, 0), |(world, steps)| {
        wrong_rows(*steps, world.query::<&Position>().iter(world).map(|it| it.0))
    })
    .way("par_iter_mut", |(world, steps)| {
        let dt = dt();
        macro_rules! sweep {
            ($written:ident, $read:ident, $rule:expr) => {
                world.query::<(&mut $written, &$read)>().par_iter_mut(world).for_each(
                    move |(mut written, read)| {
                        apply(&mut written.bypass_change_detection().0, &read.0, dt, $rule);
                    },
                )
            };
        }
        for_rules!(sweep);
        *steps += 1;
    })
    .boxed()
}

fn legion() -> Box<dyn Contender> {
    let mut world = legion::World::default();
    world.extend((0..ROWS).map(start));
    Trial::new((world, 0), |(world, steps)| {
        wrong_rows(*steps, <&Position>::query().iter(world).map(|it| it.0))
    })
    .way("par_for_each_mut", |(world, steps)| {
        let dt = dt();
        macro_rules! sweep {
            ($written:ident, $read:ident, $rule:expr) => {
                <(&mut $written, &$read)>::query().par_for_each_mut(
                    world,
                    move |(written, read)| {
                        apply(&mut written.0, &read.0, dt, $rule);
                    },
                )
            };
        }
        for_rules!(sweep);
        *steps += 1;
    })
    .boxed()
}
