//! The workloads in hecs, with rayon for parallel loops. It has no scheduler.

mod swarm;

use hecs::{ChangeTracker, ColumnBatchType, CommandBuffer, Entity, PreparedQuery, World};
use rayon::prelude::*;
use workloads::*;

components!();

pub fn contender(work: Work) -> Option<Box<dyn Contender>> {
    Some(match work {
        Work::Iterate(count) => iterate(count),
        Work::Fragmented => fragmented(),
        Work::Spawn(count) => spawn(count),
        Work::Churn => churn(),
        Work::AddRemove(_) => add_remove(),
        Work::Deferred(count) => deferred(count),
        Work::RandomGet(Lookup::Query | Lookup::Batch) => random_get(),
        Work::RandomGet(Lookup::World) => world_get(),
        Work::Mail => mail(),
        Work::Changed => changed(),
        Work::HeavyCompute => heavy_compute(),
        Work::Frame => swarm::contender(),
        Work::Memory => Trial::new(World::new(), positions)
            .way("spawn_batch", |world| drop(world.spawn_batch((0..RESIDENT).map(mover))))
            .boxed(),
        Work::ScheduleTiny | Work::Schedule | Work::Scaling => return None,
    })
}

fn bodies(count: usize) -> (World, Vec<Entity>) {
    let mut world = World::new();
    let ids = world.spawn_batch((0..count).map(body)).collect();
    (world, ids)
}

fn positions(world: &mut World) -> f64 {
    world.query_mut::<&Position>().into_iter().map(|position| weight(&position.0)).sum()
}

fn total<Kind: Scalar>(world: &mut World) -> f64 {
    world.query_mut::<&Kind>().into_iter().map(|value| f64::from(value.get())).sum()
}

fn iterate(count: usize) -> Box<dyn Contender> {
    Trial::new(bodies(count).0, positions)
        .way("query_mut", |world| {
            let dt = dt();
            let query = world.query_mut::<(&mut Position, &Velocity)>();
            query.into_iter().for_each(|(p, v)| advance(&mut p.0, &v.0, dt));
        })
        .way("columns", |world| {
            let dt = dt();
            for archetype in world.archetypes() {
                let columns = (archetype.get::<&mut Position>(), archetype.get::<&Velocity>());
                if let (Some(mut p), Some(v)) = columns {
                    p.iter_mut().zip(v.iter()).for_each(|(p, v)| advance(&mut p.0, &v.0, dt));
                }
            }
        })
        .boxed()
}

fn fragmented() -> Box<dyn Contender> {
    let mut world = World::new();
    for_kinds!(26, Kind => world.spawn_batch([(Kind::new(0.0), Data(1.0)); FRAGMENT]).count());
    Trial::new((world, PreparedQuery::<&mut Data>::new()), |(world, _)| total::<Data>(world))
        .way("query_mut", |(world, _)| {
            world.query_mut::<&mut Data>().into_iter().for_each(|data| data.0 *= 2.0);
        })
        .way("PreparedQuery", |(world, query)| {
            query.query_mut(world).for_each(|data| data.0 *= 2.0)
        })
        .way("columns", |(world, _)| {
            for mut column in world.archetypes().filter_map(|found| found.get::<&mut Data>()) {
                column.iter_mut().for_each(|data| data.0 *= 2.0);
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
        .round_trip(
            "spawn_column_batch",
            |(world, count)| {
                let mut columns = ColumnBatchType::new();
                columns.add_bundle::<(Transform, Position, Rotation, Velocity)>();
                let batch = columns.into_batch(*count as u32);
                macro_rules! fill {
                    ($($field:tt)*) => {$({
                        let mut writer = batch.writer().unwrap();
                        (0..*count).for_each(|index| _ = writer.push(body(index).$field));
                    })*};
                }
                fill!(0 1 2 3);
                world.insert(World::new()).spawn_column_batch(batch.build().unwrap());
            },
            |(world, _)| *world = None,
        )
        .boxed()
}

fn churn() -> Box<dyn Contender> {
    Trial::new((World::new(), Vec::new()), |(world, _)| positions(world))
        .round_trip(
            "spawn",
            |(world, ids)| ids.extend((0..CHURNED).map(|index| world.spawn(mover(index)))),
            |(world, ids)| ids.drain(..).for_each(|id| world.despawn(id).unwrap()),
        )
        .boxed()
}

fn add_remove() -> Box<dyn Contender> {
    let mut world = World::new();
    let ids: Vec<_> = world.spawn_batch((0..EDITED).map(|_| (A(0.0),))).collect();
    Trial::new((world, ids), |(world, _)| total::<Extra>(world))
        .round_trip(
            "insert_one",
            |(world, ids)| ids.iter().for_each(|&id| world.insert_one(id, Extra(1.0)).unwrap()),
            |(world, ids)| ids.iter().for_each(|&id| _ = world.remove_one::<Extra>(id).unwrap()),
        )
        .boxed()
}

fn deferred(count: usize) -> Box<dyn Contender> {
    let (world, ids) = bodies(count);
    Trial::new((world, deferred_targets(ids), CommandBuffer::new()), |(world, ..)| {
        world.query_mut::<(&Position, &Extra)>().into_iter().map(|(p, _)| weight(&p.0)).sum()
    })
    .round_trip(
        "CommandBuffer",
        |(world, ids, commands)| {
            ids.iter().for_each(|&id| commands.insert_one(id, Extra(1.0)));
            commands.run_on(world);
        },
        |(world, ids, commands)| {
            ids.iter().for_each(|&id| commands.remove_one::<Extra>(id));
            commands.run_on(world);
        },
    )
    .boxed()
}

fn world_get() -> Box<dyn Contender> {
    let (world, ids) = bodies(MILLION);
    Trial::new((world, shuffled(ids), 0.0), |state| state.2)
        .way("World::get", |(world, ids, sum)| {
            let read = |&id| f64::from(world.get::<&Position>(id).unwrap().0[0]);
            *sum += ids.iter().map(read).sum::<f64>();
        })
        .way("query_one_mut", |(world, ids, sum)| {
            let read = |&id| f64::from(world.query_one_mut::<&Position>(id).unwrap().0[0]);
            *sum += ids.iter().map(read).sum::<f64>();
        })
        .boxed()
}

fn random_get() -> Box<dyn Contender> {
    let (world, ids) = bodies(MILLION);
    Trial::new((world, shuffled(ids), 0.0), |state| state.2)
        .way("view_mut", |(world, ids, sum)| {
            let view = world.view_mut::<&Position>();
            *sum += ids.iter().map(|&id| f64::from(view.get(id).unwrap().0[0])).sum::<f64>();
        })
        .boxed()
}

impl PartialEq for Position {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

fn changed() -> Box<dyn Contender> {
    let (mut world, ids) = bodies(MILLION);
    let mut tracker = ChangeTracker::<Position>::new();
    drop(tracker.track(&mut world));
    Trial::new((world, Dealer::new(ids), tracker, 0.0), |state| state.3)
        .way("ChangeTracker", |(world, dealer, tracker, sum)| {
            for &id in dealer.deal() {
                world.query_one_mut::<&mut Position>(id).unwrap().0[1] += 1.0;
            }
            tracker.track(world).changed().for_each(|(.., new)| *sum += f64::from(new.0[0]));
        })
        .boxed()
}

fn heavy_compute() -> Box<dyn Contender> {
    Trial::new(bodies(HEAVY).0, positions)
        .way("into_iter_batched", |world| {
            let batches =
                world.query_mut::<(&mut Transform, &mut Position)>().into_iter_batched(16);
            batches.par_bridge().for_each(|batch| {
                batch.for_each(|(t, p)| invert(&mut t.0, &mut p.0, HEAVY_INVERSIONS));
            });
        })
        .boxed()
}

fn mail() -> Box<dyn Contender> {
    let mut world = World::new();
    let ids: Vec<_> = world.spawn_batch((0..gifts::GIVERS).map(|_| (Data(0.0),))).collect();
    Trial::new((world, ids, 0), |(world, ids, _)| {
        gifts::checked_wealth(|agent| world.get::<&Data>(ids[agent]).unwrap().0)
    })
    .way("view_mut", |(world, ids, step)| {
        world.query_mut::<&mut Data>().into_iter().for_each(|wealth| wealth.0 -= 1.0);
        let mut view = world.view_mut::<&mut Data>();
        for id in (0..ids.len()).map(|giver| ids[gifts::recipient(giver, *step)]) {
            view.get_mut(id).unwrap().0 += 1.0;
        }
        *step += 1;
    })
    .boxed()
}
