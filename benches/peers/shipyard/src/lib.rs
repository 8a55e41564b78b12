//! The workloads in shipyard. It has neither archetypes nor a command buffer.

use std::mem::swap;

use rayon::prelude::*;
use shipyard::{track::Untracked, *};
use workloads::*;

components!(Component);

#[derive(Component)]
#[track(Modification)]
struct TrackedPosition([f32; 3]);

trait Column: Scalar + Component<Tracking = Untracked> {}
impl<Kind: Scalar + Component<Tracking = Untracked>> Column for Kind {}

pub fn contender(work: Work) -> Option<Box<dyn Contender>> {
    Some(match work {
        Work::Iterate(count) => iterate(count),
        Work::Spawn(count) => spawn(count),
        Work::Churn => churn(),
        Work::AddRemove(edit @ (Edit::Sparse | Edit::Bulk)) => add_remove(edit),
        Work::RandomGet(Lookup::Query | Lookup::Batch) => random_get(),
        Work::RandomGet(Lookup::World) => world_get(),
        Work::Mail => mail(),
        Work::Changed => changed(),
        Work::ScheduleTiny => schedule_tiny(),
        Work::Schedule => schedule(),
        Work::HeavyCompute => heavy_compute(),
        Work::Memory => Trial::new(World::new(), positions)
            .way("bulk_add_entity", |world| _ = world.bulk_add_entity((0..RESIDENT).map(mover)))
            .boxed(),
        Work::Fragmented | Work::AddRemove(Edit::Table) | Work::Deferred(_) => return None,
        Work::Scaling | Work::Frame => return None,
    })
}

fn bodies(count: usize) -> (World, Vec<EntityId>) {
    let mut world = World::new();
    let ids = world.bulk_add_entity((0..count).map(body)).collect();
    (world, ids)
}

fn positions(world: &mut World) -> f64 {
    world.run(|all: View<Position>| all.iter().map(|position| weight(&position.0)).sum())
}

fn total<Kind: Column>(world: &World) -> f64 {
    world.run(|all: View<Kind>| all.iter().map(|value| f64::from(value.get())).sum())
}

fn iterate(count: usize) -> Box<dyn Contender> {
    Trial::new(bodies(count).0, positions)
        .way("for_each", |world| {
            let dt = dt();
            world.run(|mut p: ViewMut<Position>, v: View<Velocity>| {
                (&mut p, &v).iter().for_each(|(p, v)| advance(&mut p.0, &v.0, dt));
            });
        })
        .boxed()
}

fn spawn(count: usize) -> Box<dyn Contender> {
    Trial::new((None, count), |(world, _)| world.as_mut().map_or(0.0, positions))
        .round_trip(
            "bulk_add_entity",
            |(world, count)| _ = world.insert(World::new()).bulk_add_entity((0..*count).map(body)),
            |(world, _)| *world = None,
        )
        .boxed()
}

fn churn() -> Box<dyn Contender> {
    Trial::new((World::new(), Vec::new()), |(world, _)| positions(world))
        .round_trip(
            "views",
            |(world, ids)| {
                world.run(
                    |mut all: EntitiesViewMut,
                     mut p: ViewMut<Position>,
                     mut v: ViewMut<Velocity>| {
                        ids.extend(
                            (0..CHURNED)
                                .map(|index| all.add_entity((&mut p, &mut v), mover(index))),
                        );
                    },
                );
            },
            |(world, ids)| ids.drain(..).for_each(|id| assert!(world.delete_entity(id))),
        )
        .boxed()
}

fn add_remove(edit: Edit) -> Box<dyn Contender> {
    fn add_in_view((world, ids): &mut (World, Vec<EntityId>)) {
        let mut extras = world.borrow::<ViewMut<Extra>>().unwrap();
        ids.iter().for_each(|&id| extras.add_component_unchecked(id, Extra(1.0)));
    }
    let mut world = World::new();
    let ids: Vec<_> = world.bulk_add_entity((0..EDITED).map(|_| (A(0.0),))).collect();
    let trial = Trial::new((world, ids), |(world, _)| total::<Extra>(world))
        .round_trip(
            "World::add_component",
            |(world, ids)| ids.iter().for_each(|&id| world.add_component(id, Extra(1.0))),
            |(world, ids)| ids.iter().for_each(|&id| _ = world.remove::<Extra>(id).unwrap()),
        )
        .round_trip("ViewMut", add_in_view, |(world, ids)| {
            let mut extras = world.borrow::<ViewMut<Extra>>().unwrap();
            ids.iter().for_each(|&id| _ = extras.remove(id).unwrap());
        });
    match edit {
        Edit::Bulk => trial.round_trip("ViewMut::clear", add_in_view, |(world, _)| {
            world.borrow::<ViewMut<Extra>>().unwrap().clear();
        }),
        _ => trial,
    }
    .boxed()
}

fn world_get() -> Box<dyn Contender> {
    let (world, ids) = bodies(MILLION);
    Trial::new((world, shuffled(ids), 0.0), |state| state.2)
        .way("World::get", |(world, ids, sum)| {
            let read = |&id| f64::from(world.get::<&Position>(id).unwrap().0[0]);
            *sum += ids.iter().map(read).sum::<f64>();
        })
        .boxed()
}

fn random_get() -> Box<dyn Contender> {
    let (world, ids) = bodies(MILLION);
    Trial::new((world, shuffled(ids), 0.0), |state| state.2)
        .way("View", |(world, ids, sum)| {
            let view = world.borrow::<View<Position>>().unwrap();
            *sum += ids.iter().map(|&id| f64::from(view[id].0[0])).sum::<f64>();
        })
        .boxed()
}

fn changed() -> Box<dyn Contender> {
    let mut world = World::new();
    let tracked = (0..MILLION).map(body).map(|(t, p, r, v)| (t, TrackedPosition(p.0), r, v));
    let dealer = Dealer::new(world.bulk_add_entity(tracked).collect());
    Trial::new((world, dealer, 0.0), |state| state.2)
        .way("modified", |(world, dealer, sum)| {
            let mut view = world.borrow::<ViewMut<TrackedPosition>>().unwrap();
            dealer.deal().iter().for_each(|&id| (&mut view).get(id).unwrap().0[1] += 1.0);
            *sum += view.modified().iter().map(|position| f64::from(position.0[0])).sum::<f64>();
            view.clear_all_modified();
        })
        .boxed()
}

fn schedule_tiny() -> Box<dyn Contender> {
    fn count<Kind: Column>(mut counters: ViewMut<Kind>) {
        (&mut counters).iter().for_each(|counter| *counter.value() += 1.0);
    }
    let (mut world, mut workload) = (World::new(), Workload::new("all"));
    for _ in 0..TINY {
        for_kinds!(10, Kind => world.add_entity(Kind::new(0.0)));
        for_kinds!(10, Kind => workload = workload.with_system(count::<Kind>));
    }
    workload.add_to_world(&world).unwrap();
    Trial::new(world, |world| for_kinds!(10, Kind => total::<Kind>(world)).iter().sum())
        .way("parallel", |world| world.run_default_workload().unwrap())
        .way("serial", |world| {
            (0..TINY).for_each(|_| _ = for_kinds!(10, Kind => world.run(count::<Kind>)));
        })
        .boxed()
}

fn schedule() -> Box<dyn Contender> {
    fn exchange<One: Column, Two: Column>(mut one: ViewMut<One>, mut two: ViewMut<Two>) {
        (&mut one, &mut two).iter().for_each(|(one, two)| swap(one.value(), two.value()));
    }
    let mut world = World::new();
    world.bulk_add_entity((0..SWAPPED).map(|_| (A(1.0), B(2.0))));
    world.bulk_add_entity((0..SWAPPED).map(|_| (A(1.0), B(2.0), C(3.0))));
    world.bulk_add_entity((0..SWAPPED).map(|_| (A(1.0), B(2.0), C(3.0), D(4.0))));
    world.bulk_add_entity((0..SWAPPED).map(|_| (A(1.0), B(2.0), C(3.0), E(5.0))));
    world.add_workload(|| (exchange::<A, B>, exchange::<C, D>, exchange::<C, E>).into_workload());
    Trial::new(world, |world| total::<A>(world) + total::<C>(world))
        .way("parallel", |world| world.run_default_workload().unwrap())
        .boxed()
}

fn heavy_compute() -> Box<dyn Contender> {
    Trial::new(bodies(HEAVY).0, positions)
        .way("par_iter", |world| {
            world.run(|mut t: ViewMut<Transform>, mut p: ViewMut<Position>| {
                let rows = (&mut t, &mut p).par_iter();
                rows.for_each(|(t, p)| invert(&mut t.0, &mut p.0, HEAVY_INVERSIONS));
            });
        })
        .boxed()
}

fn mail() -> Box<dyn Contender> {
    let mut world = World::new();
    let ids: Vec<_> = world.bulk_add_entity((0..gifts::GIVERS).map(|_| (Data(0.0),))).collect();
    Trial::new((world, ids, 0), |(world, ids, _)| {
        gifts::checked_wealth(|agent| world.borrow::<View<Data>>().unwrap()[ids[agent]].0)
    })
    .way("ViewMut", |(world, ids, step)| {
        let mut view = world.borrow::<ViewMut<Data>>().unwrap();
        (&mut view).iter().for_each(|wealth| wealth.0 -= 1.0);
        for id in (0..ids.len()).map(|giver| ids[gifts::recipient(giver, *step)]) {
            view[id].0 += 1.0;
        }
        *step += 1;
    })
    .boxed()
}
