//! `position += velocity * dt` through `for_each`, against a `zip` over two `Vec`s.

mod common;

use std::{cell::LazyCell, hint::black_box, time::Duration};

use common::{Position, Velocity, body, integrate};
use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use shoal_ecs::World;

const DT: f32 = 0.016;

#[inline(never)]
fn zip((positions, velocities): &mut (Vec<Position>, Vec<Velocity>), dt: f32) {
    for (position, velocity) in positions.iter_mut().zip(velocities.iter()) {
        integrate(position, velocity, dt);
    }
}

#[inline(never)]
fn for_each_move(world: &mut World, dt: f32) {
    world.query_mut::<(&mut Position, &Velocity)>().for_each(move |(p, v)| integrate(p, v, dt));
}

/// The optimiser has to prove that writing a position leaves `dt` alone.
#[inline(never)]
fn for_each_borrow(world: &mut World, dt: f32) {
    world.query_mut::<(&mut Position, &Velocity)>().for_each(|(p, v)| integrate(p, v, dt));
}

fn vecs_of(bodies: usize) -> (Vec<Position>, Vec<Velocity>) {
    (0..bodies).map(body).map(|(_, position, _, velocity)| (position, velocity)).unzip()
}

/// A world on which `sweep` has been seen to give the same numbers as `zip`.
fn checked_world(bodies: usize, sweep: fn(&mut World, f32)) -> World {
    let (mut world, mut vecs) = (World::new(), vecs_of(bodies));
    world.spawn_batch((0..bodies).map(body));
    sweep(&mut world, DT);
    zip(&mut vecs, DT);
    assert!(world.query::<&Position>().iter().eq(&vecs.0), "`for_each` and `zip` disagree");
    world
}

fn sweeps(criterion: &mut Criterion) {
    for (workload, bodies) in [("iter_10k", 10_000), ("iter_10m", 10_000_000)] {
        let mut group = criterion.benchmark_group(workload);
        group.throughput(Throughput::Elements(bodies as u64));
        // Lazy, so that a benchmark that is filtered out builds nothing.
        let mut vecs = LazyCell::new(|| vecs_of(bodies));
        group.bench_function("zip", move |bencher| {
            let vecs = &mut *vecs;
            bencher.iter(|| zip(vecs, black_box(DT)));
        });
        for (name, sweep) in [
            ("for_each_move", for_each_move as fn(&mut _, _)),
            ("for_each_borrow", for_each_borrow),
        ] {
            let mut world = LazyCell::new(|| checked_world(bodies, sweep));
            group.bench_function(name, move |bencher| {
                let world = &mut *world;
                bencher.iter(|| sweep(world, black_box(DT)));
            });
        }
    }
}

criterion_group! {
    name = benches;
    config = common::brief(Duration::from_secs(1));
    targets = sweeps
}
criterion_main!(benches);
