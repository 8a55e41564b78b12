//! The workloads in Shoal, through its public API.

mod mail;
#[path = "../../../../examples/swarm/rules/mod.rs"]
mod rules;
#[path = "../../../../examples/swarm/state.rs"]
#[allow(dead_code, reason = "its checksum depends on ids, which peers do not share")]
pub mod state;
mod swarm;
#[path = "../../../../examples/swarm/systems.rs"]
pub mod systems;

use std::mem::swap;

use rayon::{ThreadPool, ThreadPoolBuilder};
pub use shoal_ecs::WorldOptions;
use shoal_ecs::{ComponentConfig, prelude::*};
use workloads::*;

components!();

pub fn contender(work: Work, options: WorldOptions) -> Box<dyn Contender> {
    let world = World::with_options(options);
    match work {
        Work::Iterate(count) => iterate(world, count),
        Work::Fragmented => fragmented(world),
        Work::Spawn(count) => spawn(options, count),
        Work::Churn => churn(world),
        Work::AddRemove(edit) => add_remove(world, edit),
        Work::Deferred(count) => deferred(world, count),
        Work::RandomGet(lookup) => random_get(world, lookup),
        Work::Mail => mail::contender(world),
        Work::Changed => changed(world),
        Work::ScheduleTiny => schedule_tiny(world),
        Work::Schedule => schedule(world),
        Work::HeavyCompute => heavy_compute(world),
        Work::Scaling => scaling(world, 2),
        Work::Frame => swarm::contender(options),
        Work::Memory => Trial::new(world, |world| positions(world))
            .way("spawn_batch", |world| drop(world.spawn_batch((0..RESIDENT).map(mover))))
            .boxed(),
    }
}

fn bodies(world: &mut World, count: usize) -> Vec<Entity> {
    world.spawn_batch((0..count).map(body)).collect()
}

fn positions(world: &World) -> f64 {
    world.query::<&Position>().iter().map(|position| weight(&position.0)).sum()
}

fn total<Kind: Scalar>(world: &World) -> f64 {
    world.query::<&Kind>().iter().map(|value| f64::from(value.get())).sum()
}

fn iterate(mut world: World, count: usize) -> Box<dyn Contender> {
    bodies(&mut world, count);
    Trial::new(world, |world| positions(world))
        .way("for_each", |world| {
            let dt = dt();
            let mut query = world.query_mut::<(&mut Position, &Velocity)>();
            query.for_each(|(p, v)| advance(&mut p.0, &v.0, dt));
        })
        .boxed()
}

fn fragmented(mut world: World) -> Box<dyn Contender> {
    for_kinds!(26, Kind => world.spawn_batch([(Kind::new(0.0), Data(1.0)); FRAGMENT]).len());
    Trial::new(world, |world| total::<Data>(world))
        .way("for_each", |world| world.query_mut::<&mut Data>().for_each(|data| data.0 *= 2.0))
        .boxed()
}

fn spawn(options: WorldOptions, count: usize) -> Box<dyn Contender> {
    Trial::new((None, options, count), |(world, ..)| world.as_ref().map_or(0.0, positions))
        .round_trip(
            "spawn_batch",
            |(world, options, count)| {
                world.insert(World::with_options(*options)).spawn_batch((0..*count).map(body));
            },
            |(world, ..)| *world = None,
        )
        .boxed()
}

fn churn(world: World) -> Box<dyn Contender> {
    Trial::new((world, Vec::new()), |(world, _)| positions(world))
        .round_trip(
            "spawn",
            |(world, ids)| ids.extend((0..CHURNED).map(|index| world.spawn(mover(index)))),
            |(world, ids)| ids.drain(..).for_each(|id| world.despawn(id).unwrap()),
        )
        .boxed()
}

fn add_remove(mut world: World, edit: Edit) -> Box<dyn Contender> {
    if edit == Edit::Sparse {
        world.configure(ComponentConfig::<Extra>::new().sparse()).unwrap();
    }
    let ids: Vec<_> = world.spawn_batch((0..EDITED).map(|_| (A(0.0),))).collect();
    let trial = Trial::new((world, ids), |(world, _)| total::<Extra>(world));
    match edit {
        Edit::Table | Edit::Sparse => trial.round_trip(
            "insert_one",
            |(world, ids)| ids.iter().for_each(|&id| world.insert_one(id, Extra(1.0)).unwrap()),
            |(world, ids)| ids.iter().for_each(|&id| _ = world.remove_one::<Extra>(id).unwrap()),
        ),
        Edit::Bulk => trial.round_trip(
            "insert_where",
            |(world, _)| _ = world.insert_where::<With<A>>((Extra(1.0),)),
            |(world, _)| _ = world.remove_where::<(Extra,), With<A>>(),
        ),
    }
    .boxed()
}

fn deferred(mut world: World, count: usize) -> Box<dyn Contender> {
    let ids = deferred_targets(bodies(&mut world, count));
    Trial::new((world, ids, CommandBuffer::new()), |(world, ..)| {
        world.query::<(&Position, &Extra)>().iter().map(|(p, _)| weight(&p.0)).sum()
    })
    .round_trip(
        "CommandBuffer",
        |(world, ids, commands)| {
            ids.iter().for_each(|&id| commands.insert_one(id, Extra(1.0)));
            commands.apply(world);
        },
        |(world, ids, commands)| {
            ids.iter().for_each(|&id| commands.remove_one::<Extra>(id));
            commands.apply(world);
        },
    )
    .boxed()
}

fn random_get(mut world: World, lookup: Lookup) -> Box<dyn Contender> {
    let ids = shuffled(bodies(&mut world, MILLION));
    let trial = Trial::new((world, ids, 0.0), |state| state.2);
    match lookup {
        Lookup::Query => trial.way("Query::get", |(world, ids, sum)| {
            let query = world.query::<&Position>();
            *sum += ids.iter().map(|&id| f64::from(query.get(id).unwrap().0[0])).sum::<f64>();
        }),
        Lookup::Batch => trial.way("get_batch", |(world, ids, sum)| {
            let query = world.query::<&Position>();
            *sum += query.get_batch(ids).map(|found| f64::from(found.unwrap().0[0])).sum::<f64>();
        }),
        Lookup::World => trial.way("World::get", |(world, ids, sum)| {
            let read = |&id| f64::from(world.get::<Position>(id).unwrap().0[0]);
            *sum += ids.iter().map(read).sum::<f64>();
        }),
    }
    .boxed()
}

fn changed(mut world: World) -> Box<dyn Contender> {
    world.track_changes::<Position>();
    let dealer = Dealer::new(bodies(&mut world, MILLION));
    Trial::new((world, dealer, 0.0), |state| state.2)
        .way("Changed", |(world, dealer, sum)| {
            let before = world.checkpoint();
            for &id in dealer.deal() {
                world.get_mut::<Position>(id).unwrap().0[1] += 1.0;
            }
            let mut query =
                world.query::<&Position>().filtered::<Changed<Position>>().since(before);
            query.for_each(|position| *sum += f64::from(position.0[0]));
        })
        .boxed()
}

fn schedule_tiny(mut world: World) -> Box<dyn Contender> {
    fn count<Kind: Scalar>(mut query: Query<&mut Kind>) {
        query.for_each(|counter| *counter.value() += 1.0);
    }
    let mut schedule = Schedule::new();
    for _ in 0..TINY {
        for_kinds!(10, Kind => world.spawn((Kind::new(0.0),)));
        for_kinds!(10, Kind => _ = schedule.add(count::<Kind>));
    }
    Trial::new((world, schedule), |(world, _)| {
        for_kinds!(10, Kind => total::<Kind>(world)).iter().sum()
    })
    .way("run", |(world, schedule)| schedule.run(world).unwrap())
    .boxed()
}

fn schedule(mut world: World) -> Box<dyn Contender> {
    fn exchange<One: Scalar, Two: Scalar>(mut query: Query<(&mut One, &mut Two)>) {
        query.for_each(|(one, two)| swap(one.value(), two.value()));
    }
    world.spawn_batch((0..SWAPPED).map(|_| (A(1.0), B(2.0))));
    world.spawn_batch((0..SWAPPED).map(|_| (A(1.0), B(2.0), C(3.0))));
    world.spawn_batch((0..SWAPPED).map(|_| (A(1.0), B(2.0), C(3.0), D(4.0))));
    world.spawn_batch((0..SWAPPED).map(|_| (A(1.0), B(2.0), C(3.0), E(5.0))));
    let mut schedule = Schedule::new();
    schedule.add(exchange::<A, B>).add(exchange::<C, D>).add(exchange::<C, E>);
    Trial::new((world, schedule), |(world, _)| total::<A>(world) + total::<C>(world))
        .way("run", |(world, schedule)| schedule.run(world).unwrap())
        .boxed()
}

fn invert_all(world: &mut World, times: usize) {
    /// Kept out of the AVX2 loop, as the manual advises for work that is all calls to other crates.
    #[inline(never)]
    fn invert_one(transform: &mut Transform, position: &mut Position, times: usize) {
        invert(&mut transform.0, &mut position.0, times);
    }
    let mut query = world.query_mut::<(&mut Transform, &mut Position)>();
    query.par_for_each(move |(t, p)| invert_one(t, p, times));
}

fn heavy_compute(mut world: World) -> Box<dyn Contender> {
    bodies(&mut world, HEAVY);
    Trial::new(world, |world| positions(world))
        .way("par_for_each", |world| invert_all(world, HEAVY_INVERSIONS))
        .boxed()
}

/// [`Work::Scaling`] on a pool of this many threads.
pub fn scaling_on(threads: usize, options: WorldOptions) -> Box<dyn Contender> {
    scaling(World::with_options(options), threads)
}

fn scaling(mut world: World, threads: usize) -> Box<dyn Contender> {
    bodies(&mut world, MILLION);
    let pool: ThreadPool = ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    Trial::new((world, pool), |(world, _)| positions(world))
        .way("par_for_each", |(world, pool)| {
            pool.install(|| invert_all(world, SCALING_INVERSIONS));
        })
        .boxed()
}
