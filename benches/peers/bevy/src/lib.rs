//! The workloads in bevy_ecs. Sweeps bypass change detection, which no workload but one needs.

/// A copy of its own, since only the crate that declares a type can make it a component.
#[path = "../../../../examples/swarm/rules/mod.rs"]
mod rules;
mod swarm;

use std::mem::swap;

use bevy_ecs::{
    prelude::*,
    schedule::{MultiThreadedExecutor, SingleThreadedExecutor},
    system::ScheduleSystem,
    world::CommandQueue,
};
use bevy_tasks::{ComputeTaskPool, TaskPool};
use workloads::*;

components!(Component);

#[derive(Component)]
#[component(storage = "SparseSet")]
struct SparseExtra(f32);

pub fn contender(work: Work) -> Option<Box<dyn Contender>> {
    ComputeTaskPool::get_or_init(TaskPool::default);
    Some(match work {
        Work::Iterate(count) => iterate(count),
        Work::Fragmented => fragmented(),
        Work::Spawn(count) => spawn(count),
        Work::Churn => churn(),
        Work::AddRemove(edit) => add_remove(edit),
        Work::Deferred(count) => deferred(count),
        Work::RandomGet(Lookup::Query | Lookup::Batch) => random_get(),
        Work::RandomGet(Lookup::World) => world_get(),
        Work::Mail => mail(),
        Work::Changed => changed(),
        Work::ScheduleTiny => schedule_tiny(),
        Work::Schedule => schedule(),
        Work::HeavyCompute => heavy_compute(),
        Work::Frame => swarm::contender(),
        Work::Memory => Trial::new(World::new(), positions)
            .way("spawn_batch", |world| drop(world.spawn_batch((0..RESIDENT).map(mover))))
            .boxed(),
        Work::Scaling => return None,
    })
}

fn bodies(count: usize) -> (World, Vec<Entity>) {
    let mut world = World::new();
    let ids = world.spawn_batch((0..count).map(body)).collect();
    (world, ids)
}

fn positions(world: &mut World) -> f64 {
    world.query::<&Position>().iter(world).map(|position| weight(&position.0)).sum()
}

fn total<Kind: Scalar + Component>(world: &mut World) -> f64 {
    world.query::<&Kind>().iter(world).map(|value| f64::from(value.get())).sum()
}

fn iterate(count: usize) -> Box<dyn Contender> {
    let (mut world, _) = bodies(count);
    let query = world.query::<(&mut Position, &Velocity)>();
    Trial::new((world, query), |(world, _)| positions(world))
        .way("for_each", |(world, query)| {
            let dt = dt();
            let rows = query.iter_mut(world);
            rows.for_each(|(mut p, v)| advance(&mut p.bypass_change_detection().0, &v.0, dt));
        })
        .way("contiguous_iter_mut", |(world, query)| {
            let dt = dt();
            for (mut p, v) in query.contiguous_iter_mut(world).unwrap() {
                let rows = p.bypass_change_detection().iter_mut().zip(v);
                rows.for_each(|(p, v)| advance(&mut p.0, &v.0, dt));
            }
        })
        .boxed()
}

fn fragmented() -> Box<dyn Contender> {
    let mut world = World::new();
    for_kinds!(26, Kind => world.spawn_batch([(Kind::new(0.0), Data(1.0)); FRAGMENT]).count());
    let query = world.query::<&mut Data>();
    Trial::new((world, query), |(world, _)| total::<Data>(world))
        .way("for_each", |(world, query)| {
            query.iter_mut(world).for_each(|mut data| data.bypass_change_detection().0 *= 2.0);
        })
        .way("contiguous_iter_mut", |(world, query)| {
            for mut column in query.contiguous_iter_mut(world).unwrap() {
                column.bypass_change_detection().iter_mut().for_each(|data| data.0 *= 2.0);
            }
        })
        .boxed()
}

fn spawn(count: usize) -> Box<dyn Contender> {
    Trial::new((None, count), |(world, _)| world.as_mut().map_or(0.0, positions))
        .round_trip(
            "spawn_batch",
            |(world, count)| drop(world.insert(World::new()).spawn_batch((0..*count).map(body))),
            |(world, _)| *world = None,
        )
        .boxed()
}

fn churn() -> Box<dyn Contender> {
    Trial::new((World::new(), Vec::new()), |(world, _)| positions(world))
        .round_trip(
            "spawn",
            |(world, ids)| ids.extend((0..CHURNED).map(|index| world.spawn(mover(index)).id())),
            |(world, ids)| ids.drain(..).for_each(|id| assert!(world.despawn(id))),
        )
        .boxed()
}

fn add_remove(edit: Edit) -> Box<dyn Contender> {
    fn remove<Added: Component>((world, ids): &mut (World, Vec<Entity>)) {
        ids.iter().for_each(|&id| _ = world.entity_mut(id).remove::<Added>());
    }
    let mut world = World::new();
    let ids: Vec<_> = world.spawn_batch((0..EDITED).map(|_| A(0.0))).collect();
    let trial = Trial::new((world, ids), |(world, _)| {
        let sparse: f32 = world.query::<&SparseExtra>().iter(world).map(|extra| extra.0).sum();
        total::<Extra>(world) + f64::from(sparse)
    })
    .round_trip(
        "insert",
        |(world, ids)| ids.iter().for_each(|&id| _ = world.entity_mut(id).insert(Extra(1.0))),
        remove::<Extra>,
    );
    match edit {
        Edit::Table => trial,
        Edit::Sparse => trial.round_trip(
            "sparse insert",
            |(world, ids)| {
                ids.iter().for_each(|&id| _ = world.entity_mut(id).insert(SparseExtra(1.0)));
            },
            remove::<SparseExtra>,
        ),
        Edit::Bulk => trial.round_trip(
            "sparse insert_batch",
            |(world, ids)| world.insert_batch(ids.iter().map(|&id| (id, SparseExtra(1.0)))),
            remove::<SparseExtra>,
        ),
    }
    .boxed()
}

fn deferred(count: usize) -> Box<dyn Contender> {
    fn remove((world, ids, queue): &mut (World, Vec<Entity>, CommandQueue)) {
        let mut commands = Commands::new(queue, world);
        ids.iter().for_each(|&id| _ = commands.entity(id).remove::<Extra>());
        queue.apply(world);
    }
    let (world, ids) = bodies(count);
    Trial::new((world, deferred_targets(ids), CommandQueue::default()), |(world, ..)| {
        world.query::<(&Position, &Extra)>().iter(world).map(|(p, _)| weight(&p.0)).sum()
    })
    .round_trip(
        "Commands",
        |(world, ids, queue)| {
            let mut commands = Commands::new(queue, world);
            ids.iter().for_each(|&id| _ = commands.entity(id).insert(Extra(1.0)));
            queue.apply(world);
        },
        remove,
    )
    .round_trip(
        "Commands::insert_batch",
        |(world, ids, queue)| {
            let batch: Vec<_> = ids.iter().map(|&id| (id, Extra(1.0))).collect();
            Commands::new(queue, world).insert_batch(batch);
            queue.apply(world);
        },
        remove,
    )
    .boxed()
}

fn world_get() -> Box<dyn Contender> {
    let (world, ids) = bodies(MILLION);
    Trial::new((world, shuffled(ids), 0.0), |state| state.2)
        .way("World::get", |(world, ids, sum)| {
            let read = |&id| f64::from(world.get::<Position>(id).unwrap().0[0]);
            *sum += ids.iter().map(read).sum::<f64>();
        })
        .way("World::entity", |(world, ids, sum)| {
            let read = |&id: &Entity| f64::from(world.entity(id).get::<Position>().unwrap().0[0]);
            *sum += ids.iter().map(read).sum::<f64>();
        })
        .boxed()
}

fn random_get() -> Box<dyn Contender> {
    let (mut world, ids) = bodies(MILLION);
    let query = world.query::<&Position>();
    Trial::new((world, shuffled(ids), query, 0.0), |state| state.3)
        .way("Query::get", |(world, ids, query, sum)| {
            let query = query.query(world);
            *sum += ids.iter().map(|&id| f64::from(query.get(id).unwrap().0[0])).sum::<f64>();
        })
        .way("iter_many", |(world, ids, query, sum)| {
            let found = query.iter_many(world, ids.iter());
            *sum += found.map(|position| f64::from(position.unwrap().0[0])).sum::<f64>();
        })
        .boxed()
}

fn changed() -> Box<dyn Contender> {
    let (mut world, ids) = bodies(MILLION);
    let query = world.query_filtered::<&Position, Changed<Position>>();
    Trial::new((world, Dealer::new(ids), query, 0.0), |state| state.3)
        .way("Changed", |(world, dealer, query, sum)| {
            world.clear_trackers();
            for &id in dealer.deal() {
                world.get_mut::<Position>(id).unwrap().0[1] += 1.0;
            }
            *sum += query.iter(world).map(|position| f64::from(position.0[0])).sum::<f64>();
        })
        .boxed()
}

/// Runs the same systems on either executor.
fn on_both_executors(
    world: World,
    systems: fn() -> Vec<ScheduleSystem>,
    observe: fn(&mut (World, [Schedule; 2])) -> f64,
) -> Box<dyn Contender> {
    let mut schedules = [Schedule::default(), Schedule::default()];
    schedules[0].set_executor(SingleThreadedExecutor::new());
    schedules[1].set_executor(MultiThreadedExecutor::new());
    for schedule in &mut schedules {
        systems().into_iter().for_each(|system| _ = schedule.add_systems(system));
    }
    Trial::new((world, schedules), observe)
        .way("serial", |(world, [serial, _])| serial.run(world))
        .way("parallel", |(world, [_, parallel])| parallel.run(world))
        .boxed()
}

fn boxed<Marker>(system: impl IntoSystem<(), (), Marker>) -> ScheduleSystem {
    Box::new(IntoSystem::into_system(system))
}

trait Column: Scalar + Component<Mutability = bevy_ecs::component::Mutable> {}
impl<Kind: Scalar + Component<Mutability = bevy_ecs::component::Mutable>> Column for Kind {}

fn schedule_tiny() -> Box<dyn Contender> {
    fn count<Kind: Column>(mut query: Query<&mut Kind>) {
        query.iter_mut().for_each(|mut counter| *counter.bypass_change_detection().value() += 1.0);
    }
    let mut world = World::new();
    for _ in 0..TINY {
        for_kinds!(10, Kind => world.spawn(Kind::new(0.0)).id());
    }
    on_both_executors(
        world,
        || (0..TINY).flat_map(|_| for_kinds!(10, Kind => boxed(count::<Kind>))).collect(),
        |(world, _)| for_kinds!(10, Kind => total::<Kind>(world)).iter().sum(),
    )
}

fn schedule() -> Box<dyn Contender> {
    fn exchange<One: Column, Two: Column>(mut query: Query<(&mut One, &mut Two)>) {
        for (mut one, mut two) in query.contiguous_iter_mut().unwrap() {
            let rows = one.bypass_change_detection().iter_mut().zip(two.bypass_change_detection());
            rows.for_each(|(one, two)| swap(one.value(), two.value()));
        }
    }
    let mut world = World::new();
    world.spawn_batch((0..SWAPPED).map(|_| (A(1.0), B(2.0))));
    world.spawn_batch((0..SWAPPED).map(|_| (A(1.0), B(2.0), C(3.0))));
    world.spawn_batch((0..SWAPPED).map(|_| (A(1.0), B(2.0), C(3.0), D(4.0))));
    world.spawn_batch((0..SWAPPED).map(|_| (A(1.0), B(2.0), C(3.0), E(5.0))));
    on_both_executors(
        world,
        || vec![boxed(exchange::<A, B>), boxed(exchange::<C, D>), boxed(exchange::<C, E>)],
        |(world, _)| total::<A>(world) + total::<C>(world),
    )
}

fn heavy_compute() -> Box<dyn Contender> {
    let (mut world, _) = bodies(HEAVY);
    let query = world.query::<(&mut Transform, &mut Position)>();
    Trial::new((world, query), |(world, _)| positions(world))
        .way("par_iter_mut", |(world, query)| {
            let rows = query.par_iter_mut(world);
            rows.for_each(|(mut t, mut p)| invert(&mut t.0, &mut p.0, HEAVY_INVERSIONS));
        })
        .boxed()
}

fn mail() -> Box<dyn Contender> {
    let mut world = World::new();
    let ids: Vec<_> = world.spawn_batch((0..gifts::GIVERS).map(|_| Data(0.0))).collect();
    Trial::new((world, ids, 0), |(world, ids, _)| {
        gifts::checked_wealth(|agent| world.get::<Data>(ids[agent]).unwrap().0)
    })
    .way("Query::get_mut", |(world, ids, step)| {
        let mut query = world.query::<&mut Data>();
        let mut query = query.query_mut(world);
        query.iter_mut().for_each(|mut wealth| wealth.bypass_change_detection().0 -= 1.0);
        for id in (0..ids.len()).map(|giver| ids[gifts::recipient(giver, *step)]) {
            query.get_mut(id).unwrap().bypass_change_detection().0 += 1.0;
        }
        *step += 1;
    })
    .boxed()
}
