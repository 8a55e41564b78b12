use std::{collections::BTreeSet, time::Duration};

use shoal_ecs::{
    WorldOptions,
    prelude::*,
    random::{self, Random, RngExt, Stream, rand::Rng},
};

use crate::support::{copies, entity, on_threads};

fn at(seed: u64, step: u64) -> Random {
    let mut random = Random::new(seed);
    random.set_step(step);
    random
}

/// Stored runs depend on these. A change here is a breaking change.
#[test]
fn draws_are_pinned() {
    let random = at(42, 3);
    let raw = [
        random.stream("a", ()).next_u64(),
        random.stream("a", entity(7)).next_u64(),
        random.stream("a longer purpose than most", (-1, [2, 3])).next_u64(),
    ];
    let mut dice = random.stream("dice", 5);
    let values = (dice.random_range(0..1000), dice.random::<f64>(), dice.shuffled(0..6));
    assert_eq!(raw, [6923732136936998771, 5800538877873337307, 11121572404767700065]);
    assert_eq!(values, (504, 0.39335113962934765, vec![4, 5, 0, 2, 3, 1]));
}

#[test]
fn a_triple_is_the_key_of_its_three_parts() {
    let random = at(1, 2);
    assert_eq!(random.stream("hit", (3_u8, 4_i64, 5)), random.stream("hit", [3, 4, 5]));
    assert_ne!(random.stream("hit", (3, 4, 5)), random.stream("hit", (3, 4, 6)));
}

#[test]
fn every_part_of_the_key_matters() {
    let reused = Entity::from_bits(2 << 32).unwrap();
    let mut firsts = Vec::new();
    for random in (0..6).flat_map(|seed| (0..6).map(move |step| at(seed, step))) {
        for purpose in ["", "eat", "move"] {
            let [a, b] = [entity(0), entity(1)];
            let entities = [a, b, reused].map(|key| random.stream(purpose, key));
            let pairs = [(a, b), (b, a), (a, a), (b, b)].map(|key| random.stream(purpose, key));
            let others = [random.stream(purpose, ()), random.stream(purpose, 0)];
            firsts
                .extend(entities.into_iter().chain(pairs).chain(others).map(|mut s| s.next_u64()));
        }
    }
    assert_eq!(BTreeSet::from_iter(&firsts).len(), firsts.len());
    assert_eq!(at(1, 1).stream("x", 9_u8), at(1, 1).stream("x", 9_usize));
}

/// Pearson's statistic for 256 equally likely outcomes has a mean of 255 and a deviation of 23.
fn assert_uniform(what: &str, outcome: impl Fn(u32) -> u64) {
    let mut counts = [0.0_f64; 256];
    (0..256 * 40).for_each(|i| counts[outcome(i) as usize] += 1.0);
    let statistic: f64 = counts.iter().map(|count| (count - 40.0).powi(2) / 40.0).sum();
    assert!((160.0..350.0).contains(&statistic), "{what}: {statistic}");
}

#[test]
fn streams_with_adjacent_keys_are_independent() {
    let stream = |seed: u32, step: u32, purpose, key| {
        at(seed.into(), step.into()).stream(purpose, entity(key))
    };
    let cases: [(&str, &dyn Fn(u32) -> [Stream; 2]); 4] = [
        ("seeds", &|i| [stream(i, 0, "a", 0), stream(i + 1, 0, "a", 0)]),
        ("steps", &|i| [stream(0, i, "a", 0), stream(0, i + 1, "a", 0)]),
        ("purposes", &|i| [stream(0, 0, "a", i), stream(0, 0, "b", i)]),
        ("entities", &|i| [stream(0, 0, "a", i), stream(0, 0, "a", i + 1)]),
    ];
    for (what, streams) in cases {
        for shift in [0, 60] {
            assert_uniform(what, |i| {
                let [a, b] = streams(i).map(|mut stream| stream.next_u64() >> shift & 15);
                a * 16 + b
            });
        }
    }
}

#[test]
fn any_item_is_shuffled_to_any_place() {
    assert_uniform("places", |i| {
        let order = at(0, i.into()).stream("order", ()).shuffled(0..16);
        assert_eq!(BTreeSet::from_iter(&order).len(), 16);
        let place = at(1, i.into()).stream("place", ()).random_range(0..16);
        place * 16 + order[place as usize]
    });
}

fn walk(world: &mut World) -> u64 {
    fn stumble(mut walkers: Query<(Entity, &mut u64)>, random: Res<Random>) {
        walkers.par_for_each(|(walker, sum)| *sum ^= random.stream("walk", walker).next_u64());
    }
    let mut schedule = Schedule::new();
    schedule.add(stumble).add(random::advance);
    (0..4).for_each(|_| schedule.run(world).unwrap());
    assert!(world.query::<&u64>().iter().all(|&sum| sum != 0), "steps repeated their draws");
    world.state_hash().unwrap()
}

fn with_walkers(mut world: World) -> World {
    world.insert_resource(Random::new(5));
    world.spawn_batch((0..2000).map(|_| (0_u64,)));
    world
}

#[test]
fn draws_do_not_depend_on_the_thread_count() {
    let hashes = [1, 2, 5].map(|threads| {
        let world = World::with_options(WorldOptions::new().inline_below(Duration::ZERO));
        on_threads(threads, || walk(&mut with_walkers(world)))
    });
    assert_eq!(hashes, [hashes[0]; 3]);
}

#[test]
fn draws_repeat_after_a_rollback_and_a_reload() {
    let mut world = with_walkers(World::new());
    walk(&mut world);
    let (snapshot, copies) = (world.snapshot().unwrap(), copies(&mut world, World::new));
    let expected = walk(&mut world);
    world.restore(&snapshot).unwrap();
    for mut world in copies.into_iter().chain([world]) {
        assert_eq!(walk(&mut world), expected);
    }
}
