//! The cost per entity of each operation, as entities and archetypes grow in number.
//!
//! Names are `entities/OPERATION/COUNT` and `archetypes/OPERATION/COUNT`.

mod common;

use std::{
    cell::LazyCell,
    hash::{DefaultHasher, Hash, Hasher},
    hint::black_box,
    time::Duration,
};

use common::{Position, Rotation, Velocity, body, integrate};
use criterion::{
    BatchSize, BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main,
};
use shoal_ecs::prelude::*;

/// The population that the `archetypes` group divides up.
const DIVIDED_ENTITIES: usize = 250_000;

#[derive(Clone, Copy)]
struct Charge(#[expect(dead_code, reason = "it is only added and removed")] f32);

/// Each combination of tags is an archetype.
struct Tag<const BIT: usize>;

#[derive(Clone, Copy)]
struct Shape {
    entities: usize,
    archetypes: usize,
}

/// A world of bodies, divided evenly among its archetypes.
struct Scene {
    world: World,
    /// In the order of spawning, which goes archetype by archetype.
    entities: Vec<Entity>,
}

impl Scene {
    fn new(shape: Shape) -> Self {
        let mut world = World::new();
        let entities: Vec<_> = world.spawn_batch((0..shape.entities).map(body)).collect();
        for (index, &entity) in entities.iter().enumerate() {
            let archetype = index * shape.archetypes / shape.entities;
            macro_rules! tag {
                ($($bit:literal)*) => {$(
                    if archetype >> $bit & 1 == 1 {
                        world.insert_one(entity, Tag::<$bit>).unwrap();
                    }
                )*};
            }
            tag!(0 1 2 3 4 5 6 7 8 9 10 11 12 13);
        }
        assert_eq!(
            world.stats().archetypes.iter().filter(|one| one.entities > 0).count(),
            shape.archetypes
        );
        Self { world, entities }
    }
}

/// Makes the closure that is timed. State that it keeps is built outside the timing.
type Repeatable = fn(Scene) -> Box<dyn FnMut()>;

/// Operations that leave the world's shape as they found it. Those that add a component and
/// remove it again count the pair as one.
const REPEATABLE: [(&str, Repeatable); 9] = [
    ("insert_remove", insert_remove),
    ("bulk", bulk),
    ("deferred", deferred),
    ("get", get),
    ("get_shuffled", get_shuffled),
    ("iter", iter),
    ("for_each", for_each),
    ("par_for_each", par_for_each),
    ("schedule", schedule),
];

fn insert_remove(Scene { mut world, entities }: Scene) -> Box<dyn FnMut()> {
    Box::new(move || {
        for &entity in &entities {
            world.insert_one(entity, Charge(1.0)).unwrap();
        }
        for &entity in &entities {
            world.remove_one::<Charge>(entity).unwrap();
        }
    })
}

fn bulk(Scene { mut world, entities }: Scene) -> Box<dyn FnMut()> {
    Box::new(move || {
        assert_eq!(world.insert_where::<With<Position>>((Charge(1.0),)), entities.len());
        assert_eq!(world.remove_where::<(Charge,), With<Position>>(), entities.len());
    })
}

fn deferred(Scene { mut world, entities }: Scene) -> Box<dyn FnMut()> {
    let mut commands = CommandBuffer::new();
    Box::new(move || {
        entities.iter().for_each(|&entity| commands.insert_one(entity, Charge(1.0)));
        assert_eq!(commands.apply(&mut world).skipped, 0);
        entities.iter().for_each(|&entity| commands.remove_one::<Charge>(entity));
        assert_eq!(commands.apply(&mut world).skipped, 0);
    })
}

fn get(Scene { world, entities }: Scene) -> Box<dyn FnMut()> {
    Box::new(move || {
        for &entity in &entities {
            black_box(world.get::<Position>(entity).unwrap().0[0]);
        }
    })
}

fn get_shuffled(mut scene: Scene) -> Box<dyn FnMut()> {
    scene.entities.sort_by_cached_key(|entity| {
        let mut hasher = DefaultHasher::new();
        entity.hash(&mut hasher);
        hasher.finish()
    });
    get(scene)
}

fn iter(Scene { mut world, .. }: Scene) -> Box<dyn FnMut()> {
    Box::new(move || {
        let dt = black_box(0.016);
        for (position, velocity) in world.query_mut::<(&mut Position, &Velocity)>() {
            integrate(position, velocity, dt);
        }
    })
}

fn for_each(Scene { mut world, .. }: Scene) -> Box<dyn FnMut()> {
    Box::new(move || {
        let dt = black_box(0.016);
        world.query_mut::<(&mut Position, &Velocity)>().for_each(move |(p, v)| integrate(p, v, dt));
    })
}

fn par_for_each(Scene { mut world, .. }: Scene) -> Box<dyn FnMut()> {
    Box::new(move || {
        let dt = black_box(0.016);
        let mut bodies = world.query_mut::<(&mut Position, &Velocity)>();
        bodies.par_for_each(move |(p, v)| integrate(p, v, dt));
    })
}

/// Three systems: two that conflict, and one that can run beside them.
fn schedule(Scene { mut world, .. }: Scene) -> Box<dyn FnMut()> {
    fn fall(mut bodies: Query<&mut Velocity>) {
        bodies.for_each(|velocity| velocity.0[1] -= 0.1);
    }
    fn travel(mut bodies: Query<(&mut Position, &Velocity)>) {
        bodies.for_each(|(position, velocity)| integrate(position, velocity, 0.016));
    }
    fn spin(mut bodies: Query<&mut Rotation>) {
        bodies.for_each(|rotation| rotation.0 = rotation.0.map(|angle| angle + 0.1));
    }
    let mut schedule = Schedule::new();
    schedule.add(fall).add(travel).add(spin);
    Box::new(move || schedule.run(&mut world).unwrap())
}

fn operations(criterion: &mut Criterion, axis: &str, count: usize, shape: Shape) {
    let mut group = criterion.benchmark_group(axis);
    group.throughput(Throughput::Elements(shape.entities as u64)).sampling_mode(SamplingMode::Flat);
    let id = |operation| BenchmarkId::new(operation, count);

    // New bodies all go to one archetype, in a world that holds one entity of each of the others.
    let seeded = || Scene::new(Shape { entities: shape.archetypes, ..shape }).world;
    group.bench_function(id("spawn"), |bencher| {
        let spawn = |world: &mut World| (0..shape.entities).for_each(|i| _ = world.spawn(body(i)));
        bencher.iter_batched_ref(seeded, spawn, BatchSize::PerIteration);
    });
    group.bench_function(id("spawn_batch"), |bencher| {
        let spawn = |world: &mut World| _ = world.spawn_batch((0..shape.entities).map(body));
        bencher.iter_batched_ref(seeded, spawn, BatchSize::PerIteration);
    });
    group.bench_function(id("despawn"), |bencher| {
        let despawn = |Scene { world, entities }: &mut Scene| {
            entities.iter().for_each(|&entity| world.despawn(entity).unwrap());
        };
        bencher.iter_batched_ref(|| Scene::new(shape), despawn, BatchSize::PerIteration);
    });

    for (operation, prepare) in REPEATABLE {
        // Lazy, so that a benchmark that is filtered out builds nothing.
        let mut work = LazyCell::new(|| {
            let mut work = prepare(Scene::new(shape));
            // The first round creates archetypes and query plans.
            work();
            work
        });
        group.bench_function(id(operation), |bencher| bencher.iter(&mut *work));
    }
}

fn scaling(criterion: &mut Criterion) {
    for entities in [1_000, 10_000, 100_000, 1_000_000, 10_000_000] {
        operations(criterion, "entities", entities, Shape { entities, archetypes: 1 });
    }
    for archetypes in [1, 10, 100, 1_000, 10_000] {
        let shape = Shape { entities: DIVIDED_ENTITIES, archetypes };
        operations(criterion, "archetypes", archetypes, shape);
    }
}

criterion_group! {
    name = benches;
    config = common::brief(Duration::from_millis(200));
    targets = scaling
}
criterion_main!(benches);
