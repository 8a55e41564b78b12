//! Spawning from a prefab against `spawn_batch`, and loading against the number of prefabs.

#[path = "../examples/bestiary/components.rs"]
mod bestiary;
mod common;

use std::{iter::repeat_n, time::Duration};

use bestiary::{AiController, FlightCapability, Health, Position};
use criterion::{BatchSize, Criterion, criterion_group, criterion_main};
use shoal_ecs::{
    Bundle, World,
    prefab::{Instance, Source},
};

const SPAWNS: usize = 1_000_000;

const MONSTERS: &str = "
Plain: {components: {Position: {x: 1}, Health: {max: 35}, FlightCapability: {max_altitude: 9}}}
Named: {extends: Plain, components: {AIController: {behavior_tree: skirmish}}}";

fn loaded(source: &Source) -> World {
    let mut world = World::new();
    bestiary::register(&mut world);
    world.load_prefabs(source).unwrap();
    world
}

fn at(x: usize) -> Position {
    Position { x: x as f32, y: 0.0, z: 0.0 }
}

fn plain(x: usize) -> (Position, Health, FlightCapability) {
    (at(x), Health { current: 10, max: 35 }, FlightCapability { max_altitude: 9.0 })
}

fn spawn(criterion: &mut Criterion) {
    let ways: [(&str, fn(&mut World)); 8] = [
        ("plain/spawn_batch", |world| _ = world.spawn_batch(repeat_n(plain(1), SPAWNS))),
        ("plain/prefab", |world| _ = world.spawn_prefab_batch("Plain", repeat_n((), SPAWNS))),
        ("placed/spawn_batch", |world| _ = world.spawn_batch((0..SPAWNS).map(plain))),
        ("placed/prefab", |world| {
            _ = world.spawn_prefab_batch("Plain", (0..SPAWNS).map(|x| (at(x),)))
        }),
        ("string/spawn_batch", |world| {
            let ai = AiController { behavior_tree: "skirmish".into(), aggro_range: 0.0 };
            world.spawn_batch(repeat_n(plain(1).and((ai,)), SPAWNS));
        }),
        ("string/prefab", |world| _ = world.spawn_prefab_batch("Named", repeat_n((), SPAWNS))),
        ("singly/spawn", |world| (0..SPAWNS).for_each(|x| _ = world.spawn(plain(x)))),
        ("singly/prefab", |world| {
            (0..SPAWNS).for_each(|x| _ = world.spawn_prefab("Plain", (at(x),)))
        }),
    ];
    for (name, way) in ways {
        let checked = |world: &mut World| {
            way(world);
            assert_eq!(world.len(), SPAWNS);
        };
        criterion.bench_function(&format!("spawn/{name}"), |bencher| {
            bencher.iter_batched_ref(
                || loaded(&Source::yaml(MONSTERS)),
                checked,
                BatchSize::PerIteration,
            );
        });
    }
}

/// Every other prefab extends the one before it. The text is both RON and YAML.
fn bestiary_of(prefabs: usize) -> String {
    let pair = |n: usize| {
        format!(
            r#""Kobold{n}": {{"components": {{"Position": {{"x": {n}}}, "Health": {{"max": 35}},
  "AIController": {{"behavior_tree": "skirmish", "aggro_range": 8.0}},
  "LootTable": {{"drops": [{{"item": "spear", "chance": 0.25}}, {{"item": "stub", "chance": 0.9}}]}}}}}},
 "Chief{n}": {{"extends": "Kobold{n}", "components": {{"Health": {{"max": 80}}}}}},
 "#
        )
    };
    format!("{{{}}}", String::from_iter((0..prefabs / 2).map(pair)))
}

fn load(criterion: &mut Criterion) {
    for (format, source) in [("ron", Source::ron as fn(String) -> Source), ("yaml", Source::yaml)] {
        for prefabs in [1000, 10_000] {
            let source = source(bestiary_of(prefabs));
            criterion.bench_function(&format!("load/{format}/{prefabs}"), |bencher| {
                bencher.iter_batched(|| (), |()| loaded(&source), BatchSize::PerIteration);
            });
        }
    }
}

fn reload(criterion: &mut Criterion) {
    const FOLLOWERS: usize = 100_000;
    let edited = Source::yaml(MONSTERS.replace("35", "36"));
    let followed = || {
        let mut world = loaded(&Source::yaml(MONSTERS));
        world
            .spawn_prefab_batch(Instance::of("Plain").following(), repeat_n((), FOLLOWERS))
            .unwrap();
        world
    };
    let edit =
        |world: &mut World| assert_eq!(world.load_prefabs(&edited).unwrap().followers, FOLLOWERS);
    criterion.bench_function("reload/100000", |bencher| {
        bencher.iter_batched_ref(followed, edit, BatchSize::PerIteration);
    });
}

criterion_group! {
    name = benches;
    config = common::brief(Duration::from_millis(600));
    targets = spawn, load, reload
}
criterion_main!(benches);
