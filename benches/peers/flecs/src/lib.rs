//! The workloads in flecs, with cached queries. Its change detection sees tables, not entities.

use std::{mem::swap, thread::available_parallelism};

use flecs_ecs::prelude::*;
use workloads::*;

components!(Component);

#[derive(Component)]
struct SparseExtra(f32);

pub fn contender(work: Work) -> Option<Box<dyn Contender>> {
    Some(match work {
        Work::Iterate(count) => iterate(count),
        Work::Fragmented => fragmented(),
        Work::Spawn(count) => spawn(count),
        Work::Churn => churn(),
        Work::AddRemove(edit) => add_remove(edit),
        Work::Deferred(count) => deferred(count),
        Work::RandomGet(_) => random_get(),
        Work::Mail => mail(),
        Work::ScheduleTiny => schedule_tiny(),
        Work::Schedule => schedule(),
        Work::HeavyCompute => heavy_compute(),
        Work::Memory => Trial::new(World::new(), |world| positions(world))
            .way("entity_bulk", |world| {
                let (p, v): (Vec<_>, Vec<_>) = (0..RESIDENT).map(mover).collect();
                world.entity_bulk(RESIDENT as u32).set(&p).set(&v).build();
            })
            .boxed(),
        Work::Changed | Work::Scaling | Work::Frame => return None,
    })
}

fn bodies(count: usize) -> (World, Vec<Entity>) {
    let world = World::new();
    let (t, p, r, v): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = (0..count).map(body).collect();
    let ids = world.entity_bulk(count as u32).set(&t).set(&p).set(&r).set(&v).build();
    (world, ids)
}

fn positions(world: &World) -> f64 {
    let mut sum = 0.0;
    world.each::<&Position>(|position| sum += weight(&position.0));
    sum
}

macro_rules! total {
    ($world:expr, $kind:ty) => {{
        let mut sum = 0.0;
        $world.each::<&$kind>(|value| sum += f64::from(value.0));
        sum
    }};
}

fn iterate(count: usize) -> Box<dyn Contender> {
    let (world, _) = bodies(count);
    let query = world.query::<(&mut Position, &Velocity)>().set_cached().build();
    Trial::new((query, world), |(_, world)| positions(world))
        .way("each", |(query, _)| {
            let dt = dt();
            query.each(|(p, v)| advance(&mut p.0, &v.0, dt));
        })
        .way("run", |(query, _)| {
            let dt = dt();
            query.run(|mut table| {
                while table.next() {
                    let (mut p, v) = (table.field_mut::<Position>(0), table.field::<Velocity>(1));
                    let rows = p.as_mut_slice().iter_mut().zip(v.as_slice());
                    rows.for_each(|(p, v)| advance(&mut p.0, &v.0, dt));
                }
            });
        })
        .boxed()
}

fn fragmented() -> Box<dyn Contender> {
    let world = World::new();
    for _ in 0..FRAGMENT {
        for_kinds!(26, Kind => world.entity().set(Kind::new(0.0)).set(Data(1.0)));
    }
    let query = world.query::<&mut Data>().set_cached().build();
    Trial::new((query, world), |(_, world)| total!(world, Data))
        .way("each", |(query, _)| query.each(|data| data.0 *= 2.0))
        .boxed()
}

fn spawn(count: usize) -> Box<dyn Contender> {
    Trial::new((None, count), |(world, _)| world.as_ref().map_or(0.0, positions))
        .round_trip(
            "entity_bulk",
            |(world, count)| *world = Some(bodies(*count).0),
            |(world, _)| *world = None,
        )
        .boxed()
}

fn churn() -> Box<dyn Contender> {
    Trial::new((World::new(), Vec::new()), |(world, _)| positions(world))
        .round_trip(
            "set",
            |(world, ids)| {
                ids.extend((0..CHURNED).map(mover).map(|(p, v)| world.entity().set(p).set(v).id()));
            },
            |(world, ids)| ids.drain(..).for_each(|id| world.entity_from_id(id).destruct()),
        )
        .boxed()
}

fn add(world: &World, ids: &[Entity]) {
    ids.iter().for_each(|&id| _ = world.entity_from_id(id).set(Extra(1.0)));
}

fn remove(world: &World, ids: &[Entity], component: Entity) {
    ids.iter().for_each(|&id| _ = world.entity_from_id(id).remove(component));
}

fn add_remove(edit: Edit) -> Box<dyn Contender> {
    let world = World::new();
    world.component::<SparseExtra>().add_trait::<flecs::DontFragment>();
    let ids = world.entity_bulk(EDITED as u32).set(&vec![A(0.0); EDITED]).build();
    let trial =
        Trial::new((world, ids), |(world, _)| total!(world, Extra) + total!(world, SparseExtra))
            .round_trip(
                "set",
                |(world, ids)| add(world, ids),
                |(world, ids)| remove(world, ids, world.component_id::<Extra>()),
            );
    match edit {
        Edit::Table => trial,
        Edit::Sparse => trial.round_trip(
            "DontFragment",
            |(world, ids)| {
                ids.iter().for_each(|&id| _ = world.entity_from_id(id).set(SparseExtra(1.0)));
            },
            |(world, ids)| remove(world, ids, world.component_id::<SparseExtra>()),
        ),
        Edit::Bulk => trial.round_trip(
            "remove_all",
            |(world, ids)| add(world, ids),
            |(world, _)| world.remove_all(Extra::id()),
        ),
    }
    .boxed()
}

fn deferred(count: usize) -> Box<dyn Contender> {
    let (world, ids) = bodies(count);
    world.component::<Extra>();
    Trial::new((world, deferred_targets(ids)), |(world, _)| {
        let mut sum = 0.0;
        world.each::<(&Position, &Extra)>(|(position, _)| sum += weight(&position.0));
        sum
    })
    .round_trip(
        "defer",
        |(world, ids)| world.defer(|| add(world, ids)),
        |(world, ids)| world.defer(|| remove(world, ids, world.component_id::<Extra>())),
    )
    .boxed()
}

fn random_get() -> Box<dyn Contender> {
    let (world, ids) = bodies(MILLION);
    Trial::new((world, shuffled(ids), 0.0), |state| state.2)
        .way("get", |(world, ids, sum)| {
            let read = |&id| world.entity_from_id(id).get::<&Position>(|position| position.0[0]);
            *sum += ids.iter().map(read).map(f64::from).sum::<f64>();
        })
        .boxed()
}

fn schedule_tiny() -> Box<dyn Contender> {
    let world = World::new();
    for _ in 0..TINY {
        for_kinds!(10, Kind => world.entity().set(Kind::new(0.0)));
        for_kinds!(10, Kind => world.system::<&mut Kind>().each(|counter| counter.0 += 1.0));
    }
    Trial::new(world, |world| for_kinds!(10, Kind => total!(world, Kind)).iter().sum())
        .way("progress", |world| _ = world.progress_time(1.0))
        .boxed()
}

fn schedule() -> Box<dyn Contender> {
    let world = World::new();
    for _ in 0..SWAPPED {
        let pair = || world.entity().set(A(1.0)).set(B(2.0));
        pair();
        pair().set(C(3.0));
        pair().set(C(3.0)).set(D(4.0));
        pair().set(C(3.0)).set(E(5.0));
    }
    macro_rules! exchange {
        ($($one:ty, $two:ty);*) => {$(
            world.system::<(&mut $one, &mut $two)>().run(|mut table| {
                while table.next() {
                    let (mut one, mut two) = (table.field_mut::<$one>(0), table.field_mut::<$two>(1));
                    let rows = one.as_mut_slice().iter_mut().zip(two.as_mut_slice());
                    rows.for_each(|(one, two)| swap(&mut one.0, &mut two.0));
                }
            });
        )*};
    }
    exchange!(A, B; C, D; C, E);
    Trial::new(world, |world| total!(world, A) + total!(world, C))
        .way("progress", |world| _ = world.progress_time(1.0))
        .boxed()
}

fn heavy_compute() -> Box<dyn Contender> {
    let (world, _) = bodies(HEAVY);
    world.set_threads(available_parallelism().map_or(1, usize::from) as i32);
    world
        .system::<(&mut Transform, &mut Position)>()
        .par_each(|(t, p)| invert(&mut t.0, &mut p.0, HEAVY_INVERSIONS));
    Trial::new(world, |world| positions(world))
        .way("par_each", |world| _ = world.progress_time(1.0))
        .boxed()
}

fn mail() -> Box<dyn Contender> {
    let world = World::new();
    let ids = world.entity_bulk(gifts::GIVERS as u32).set(&vec![Data(0.0); gifts::GIVERS]).build();
    Trial::new((world, ids, 0), |(world, ids, _)| {
        gifts::checked_wealth(|agent| {
            world.entity_from_id(ids[agent]).get::<&Data>(|wealth| wealth.0)
        })
    })
    .way("get", |(world, ids, step)| {
        world.each::<&mut Data>(|wealth| wealth.0 -= 1.0);
        for id in (0..ids.len()).map(|giver| ids[gifts::recipient(giver, *step)]) {
            world.entity_from_id(id).get::<&mut Data>(|wealth| wealth.0 += 1.0);
        }
        *step += 1;
    })
    .boxed()
}
