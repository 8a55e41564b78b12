//! The hot paths, and the most that each may cost.

use std::hint::black_box;

use shoal_ecs::{ComponentConfig, Row, System, WorldOptions, prelude::*};

use crate::{
    Cost,
    bodies::*,
    case::{Case, RUNS, Trial, trial},
};

/// Between what the AVX2 loop takes and what any other takes; the controls prove the second.
const SWEEP_INSTRUCTIONS: f64 = 2.0;
/// About 15% above what the portable loop takes when `dt` is moved into it.
const PORTABLE_SWEEP_INSTRUCTIONS: f64 = 19.0;
/// A sweep may miss this many times its compulsory misses, at either level.
const SWEEP_MISS_RATIO: f64 = 1.05;

const EDITED: usize = 20_000;
const SYSTEMS: usize = 100;
const STEPS: usize = 100;

/// A case with its limit per unit.
pub struct Guard {
    pub case: Case,
    pub limit: Cost,
    /// A control is slow on purpose and has to break the instruction limit.
    pub is_control: bool,
}

fn guard(case: Case, [instructions, l1_misses, ll_misses]: [f64; 3]) -> Guard {
    Guard { case, limit: Cost { instructions, l1_misses, ll_misses }, is_control: false }
}

/// Apart from the sweeps, each limit is about 15% above what was measured.
pub fn all() -> Vec<Guard> {
    let edit = |name, build: fn() -> Box<dyn Trial>| Case::new(name, EDITED, build);
    let steps = |name, build: fn() -> Box<dyn Trial>| Case::new(name, SYSTEMS * STEPS, build);
    let mut guards = sweeps();
    guards.extend([
        guard(lookup_case("`World::get`, shuffled", || world_gets(shuffled)), [37.0, 2.5, 1.18]),
        guard(lookup_case("`Query::get`, shuffled", || query_gets(shuffled)), [25.0, 2.5, 1.18]),
        guard(edit("`spawn` + `despawn`", spawn_despawn), [335.0, 2.05, 1.19]),
        guard(edit("`spawn_batch` + `clear`", spawn_batch), [61.0, 2.7, 2.5]),
        guard(
            edit("`insert_one` + `remove_one`", || insert_remove(World::new())),
            [780.0, 11.1, 9.8],
        ),
        guard(
            edit("the same, sparse storage", || insert_remove(sparse_world())),
            [98.0, 1.09, 0.53],
        ),
        guard(edit("`insert_where` + `remove_where`", insert_remove_where), [2.0, 0.11, 0.1]),
        guard(edit("deferred insert + remove", deferred_insert_remove), [342.0, 11.0, 10.2]),
        guard(edit("deferred spawn + despawn", deferred_spawn_despawn), [355.0, 5.1, 3.7]),
        guard(steps("a system over 10 entities", tiny_systems), [206.0, 5.0, 0.09]),
    ]);
    guards
}

pub fn sweeps() -> Vec<Guard> {
    let sweep = |name, options, sweep: fn(&mut World, f32)| {
        sweep_guard(sweep_case(name, move || sweep_world(world_of_bodies(options), sweep)))
    };
    let control = |guard| Guard { is_control: true, ..guard };
    let portable = |guard: Guard| Guard {
        limit: Cost { instructions: PORTABLE_SWEEP_INSTRUCTIONS, ..guard.limit },
        ..guard
    };
    let default = WorldOptions::new();
    vec![
        sweep("`for_each`, `move`", default, for_each_moving),
        sweep("`for_each`, `dt` by reference", default, |world, dt| {
            world.query_mut::<Moving>().for_each(|(p, v)| p.advance(v, dt));
        }),
        sweep("`par_for_each`, `move`", default, |world, dt| {
            world.query_mut::<Moving>().par_for_each(move |(p, v)| p.advance(v, dt));
        }),
        sweep("`par_for_each`, `dt` by reference", default, |world, dt| {
            world.query_mut::<Moving>().par_for_each(|(p, v)| p.advance(v, dt));
        }),
        sweep("`chunks`, `dt` by reference", default, |world, dt| {
            world.query_mut::<Moving>().chunks(|(positions, velocities)| {
                positions.iter_mut().zip(velocities).for_each(|(p, v)| p.advance(v, dt));
            });
        }),
        sweep_guard(sweep_case("`for_each` in a system, `Res` by reference", sweep_in_system)),
        sweep_guard(sweep_case("a row system", row_system)),
        portable(sweep(
            "`portable(true)`, `dt` by reference",
            default.portable(true),
            |world, dt| {
                world.query_mut::<Moving>().for_each(|(p, v)| p.advance(v, dt));
            },
        )),
        control(sweep("control: `portable(true)`", default.portable(true), for_each_moving)),
        control(sweep("control: a loop that cannot vectorise", default, |world, dt| {
            world.query_mut::<Moving>().for_each(move |(p, v)| black_box(p).advance(v, dt));
        })),
    ]
}

fn sweep_guard(case: Case) -> Guard {
    let misses = SWEEP_MISS_RATIO * case.floor.expect("a sweep has a floor");
    guard(case, [SWEEP_INSTRUCTIONS, misses, misses])
}

struct Step(f32);

fn sweep_in_system() -> Box<dyn Trial> {
    fn movement(mut bodies: Query<Moving>, step: Res<Step>) {
        bodies.for_each(|(p, v)| p.advance(v, step.0));
    }
    scheduled(movement.into_system())
}

fn row_system() -> Box<dyn Trial> {
    fn movement(Row((p, v), _): Row<Moving>, step: Res<Step>) {
        p.advance(v, step.0);
    }
    scheduled(movement.into_system())
}

fn scheduled(movement: System) -> Box<dyn Trial> {
    let mut world = world_of_bodies(WorldOptions::new());
    world.insert_resource(Step(DT));
    let mut schedule = Schedule::new();
    schedule.add(movement);
    sweep_world(world, move |world, _| schedule.run(world).unwrap())
}

#[derive(Clone)]
struct Charge(f32);

fn charged(world: &World) -> usize {
    world.query::<&Charge>().count()
}

fn sparse_world() -> World {
    let mut world = World::new();
    world.configure(ComponentConfig::<Charge>::new().sparse()).unwrap();
    world
}

/// `edit` adds `Charge` to the bodies and removes it again.
fn editing(
    mut world: World,
    mut edit: impl FnMut(&mut World, &[Entity]) + 'static,
) -> Box<dyn Trial> {
    world.spawn_batch((0..EDITED).map(|_| BODY));
    let ids = ids(&world);
    trial(
        world,
        move |world| edit(world, &ids),
        |world| assert_eq!((world.len(), charged(world)), (EDITED, 0)),
    )
}

/// `cycle` fills the world and empties it again.
fn cycling(cycle: impl FnMut(&mut World) + 'static) -> Box<dyn Trial> {
    trial(World::new(), cycle, |world| assert!(world.is_empty()))
}

fn spawn_despawn() -> Box<dyn Trial> {
    let mut ids = Vec::new();
    cycling(move |world| {
        ids.extend((0..EDITED).map(|_| world.spawn((START, SPEED))));
        ids.drain(..).for_each(|id| world.despawn(id).unwrap());
    })
}

fn spawn_batch() -> Box<dyn Trial> {
    cycling(|world| {
        world.spawn_batch((0..EDITED).map(|_| BODY));
        assert_eq!(world.len(), EDITED);
        world.clear();
    })
}

fn deferred_spawn_despawn() -> Box<dyn Trial> {
    let mut commands = CommandBuffer::new();
    cycling(move |world| {
        for _ in 0..EDITED {
            commands.spawn((START, SPEED));
        }
        commands.apply(world);
        assert_eq!(world.len(), EDITED);
        world.query::<Entity>().for_each(|id| commands.despawn(id));
        commands.apply(world);
    })
}

fn insert_remove(world: World) -> Box<dyn Trial> {
    editing(world, |world, ids| {
        ids.iter().for_each(|&id| world.insert_one(id, Charge(1.0)).unwrap());
        let total: f32 = ids.iter().map(|&id| world.remove_one::<Charge>(id).unwrap().0).sum();
        assert_eq!(total, EDITED as f32);
    })
}

fn insert_remove_where() -> Box<dyn Trial> {
    editing(World::new(), |world, _| {
        assert_eq!(world.insert_where::<With<Position>>((Charge(1.0),)), EDITED);
        assert_eq!(world.remove_where::<(Charge,), With<Position>>(), EDITED);
    })
}

fn deferred_insert_remove() -> Box<dyn Trial> {
    let mut commands = CommandBuffer::new();
    editing(World::new(), move |world, ids| {
        ids.iter().for_each(|&id| commands.insert_one(id, Charge(1.0)));
        commands.apply(world);
        assert_eq!(charged(world), EDITED);
        ids.iter().for_each(|&id| commands.remove_one::<Charge>(id));
        commands.apply(world);
    })
}

fn tiny_systems() -> Box<dyn Trial> {
    let mut world = World::new();
    world.spawn_batch((0..10).map(|_| (Charge(0.0),)));
    let mut schedule = Schedule::new();
    for index in 0..SYSTEMS {
        let charge = |mut all: Query<&mut Charge>| all.for_each(|charge| charge.0 += 1.0);
        schedule.add(charge.named(format!("charge {index}")));
    }
    trial(
        world,
        move |world| (0..STEPS).for_each(|_| schedule.run(world).unwrap()),
        |world| {
            let total: f32 = world.query::<&Charge>().iter().map(|charge| charge.0).sum();
            assert_eq!(total, (10 * SYSTEMS * STEPS * RUNS) as f32);
        },
    )
}
