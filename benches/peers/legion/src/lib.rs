//! The workloads in legion. Its change filter sees archetypes, not entities.

use std::mem::swap;

use legion::{storage::IntoSoa, systems::CommandBuffer, *};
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
        Work::RandomGet(_) => random_get(),
        Work::Mail => mail(),
        Work::ScheduleTiny => schedule_tiny(),
        Work::Schedule => schedule(),
        Work::HeavyCompute => heavy_compute(),
        Work::Memory => Trial::new(World::default(), positions)
            .way("extend", |world| _ = world.extend((0..RESIDENT).map(mover)))
            .boxed(),
        Work::Changed | Work::Scaling | Work::Frame => return None,
    })
}

fn bodies(count: usize) -> (World, Vec<Entity>) {
    let mut world = World::default();
    let ids = world.extend((0..count).map(body)).to_vec();
    (world, ids)
}

fn positions(world: &mut World) -> f64 {
    <&Position>::query().iter(world).map(|position| weight(&position.0)).sum()
}

fn total<Kind: Scalar>(world: &World) -> f64 {
    <&Kind>::query().iter(world).map(|value| f64::from(value.get())).sum()
}

fn iterate(count: usize) -> Box<dyn Contender> {
    let query = <(&mut Position, &Velocity)>::query();
    Trial::new((bodies(count).0, query), |(world, _)| positions(world))
        .way("for_each_mut", |(world, query)| {
            let dt = dt();
            query.for_each_mut(world, |(p, v)| advance(&mut p.0, &v.0, dt));
        })
        .boxed()
}

fn fragmented() -> Box<dyn Contender> {
    let mut world = World::default();
    for_kinds!(26, Kind => world.extend(vec![(Kind::new(0.0), Data(1.0)); FRAGMENT]).len());
    Trial::new((world, <&mut Data>::query()), |(world, _)| total::<Data>(world))
        .way("for_each_mut", |(world, query)| query.for_each_mut(world, |data| data.0 *= 2.0))
        .boxed()
}

fn spawn(count: usize) -> Box<dyn Contender> {
    Trial::new((None, count), |(world, _)| world.as_mut().map_or(0.0, positions))
        .round_trip(
            "extend",
            |(world, count)| _ = world.insert(World::default()).extend((0..*count).map(body)),
            |(world, _)| *world = None,
        )
        .round_trip(
            "into_soa",
            |(world, count)| {
                let columns: (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = (0..*count).map(body).collect();
                world.insert(World::default()).extend(columns.into_soa());
            },
            |(world, _)| *world = None,
        )
        .boxed()
}

fn churn() -> Box<dyn Contender> {
    Trial::new((World::default(), Vec::new()), |(world, _)| positions(world))
        .round_trip(
            "push",
            |(world, ids)| ids.extend((0..CHURNED).map(|index| world.push(mover(index)))),
            |(world, ids)| ids.drain(..).for_each(|id| assert!(world.remove(id))),
        )
        .boxed()
}

fn add_remove() -> Box<dyn Contender> {
    let mut world = World::default();
    let ids = world.extend((0..EDITED).map(|_| (A(0.0),))).to_vec();
    Trial::new((world, ids), |(world, _)| total::<Extra>(world))
        .round_trip(
            "add_component",
            |(world, ids)| {
                ids.iter().for_each(|&id| world.entry(id).unwrap().add_component(Extra(1.0)));
            },
            |(world, ids)| {
                ids.iter().for_each(|&id| world.entry(id).unwrap().remove_component::<Extra>());
            },
        )
        .boxed()
}

fn deferred(count: usize) -> Box<dyn Contender> {
    let (world, ids) = bodies(count);
    let commands = CommandBuffer::new(&world);
    Trial::new((world, deferred_targets(ids), commands, Resources::default()), |(world, ..)| {
        <(&Position, &Extra)>::query().iter(world).map(|(p, _)| weight(&p.0)).sum()
    })
    .round_trip(
        "CommandBuffer",
        |(world, ids, commands, resources)| {
            ids.iter().for_each(|&id| commands.add_component(id, Extra(1.0)));
            commands.flush(world, resources);
        },
        |(world, ids, commands, resources)| {
            ids.iter().for_each(|&id| commands.remove_component::<Extra>(id));
            commands.flush(world, resources);
        },
    )
    .boxed()
}

fn random_get() -> Box<dyn Contender> {
    let (world, ids) = bodies(MILLION);
    Trial::new((world, shuffled(ids), 0.0), |state| state.2)
        .way("entry_ref", |(world, ids, sum)| {
            let read = |&id| world.entry_ref(id).unwrap().get_component::<Position>().unwrap().0[0];
            *sum += ids.iter().map(read).map(f64::from).sum::<f64>();
        })
        .boxed()
}

type Scheduled = (World, Resources, [Schedule; 2]);

/// Adds a system to a serial and to a parallel schedule.
macro_rules! add_to_both {
    ($builders:ident, $view:ty, $visit:expr) => {{
        let system = || {
            SystemBuilder::new("system")
                .with_query(<$view>::query())
                .build(|_, world, (), query| query.for_each_mut(world, $visit))
        };
        $builders[0].add_thread_local(system());
        $builders[1].add_system(system());
    }};
}

fn on_both_executors(
    world: World,
    builders: [systems::Builder; 2],
    observe: fn(&mut Scheduled) -> f64,
) -> Box<dyn Contender> {
    Trial::new((world, Resources::default(), builders.map(Schedule::from)), observe)
        .way("serial", |(world, resources, [serial, _])| serial.execute(world, resources))
        .way("parallel", |(world, resources, [_, parallel])| parallel.execute(world, resources))
        .boxed()
}

fn schedule_tiny() -> Box<dyn Contender> {
    let (mut world, mut builders) = (World::default(), [Schedule::builder(), Schedule::builder()]);
    for _ in 0..TINY {
        for_kinds!(10, Kind => world.push((Kind::new(0.0),)));
        for_kinds!(10, Kind => add_to_both!(builders, &mut Kind, |counter| counter.0 += 1.0));
    }
    on_both_executors(world, builders, |(world, ..)| {
        for_kinds!(10, Kind => total::<Kind>(world)).iter().sum()
    })
}

fn schedule() -> Box<dyn Contender> {
    let (mut world, mut builders) = (World::default(), [Schedule::builder(), Schedule::builder()]);
    world.extend((0..SWAPPED).map(|_| (A(1.0), B(2.0))));
    world.extend((0..SWAPPED).map(|_| (A(1.0), B(2.0), C(3.0))));
    world.extend((0..SWAPPED).map(|_| (A(1.0), B(2.0), C(3.0), D(4.0))));
    world.extend((0..SWAPPED).map(|_| (A(1.0), B(2.0), C(3.0), E(5.0))));
    add_to_both!(builders, (&mut A, &mut B), |(a, b)| swap(&mut a.0, &mut b.0));
    add_to_both!(builders, (&mut C, &mut D), |(c, d)| swap(&mut c.0, &mut d.0));
    add_to_both!(builders, (&mut C, &mut E), |(c, e)| swap(&mut c.0, &mut e.0));
    on_both_executors(world, builders, |(world, ..)| total::<A>(world) + total::<C>(world))
}

fn heavy_compute() -> Box<dyn Contender> {
    let query = <(&mut Transform, &mut Position)>::query();
    Trial::new((bodies(HEAVY).0, query), |(world, _)| positions(world))
        .way("par_for_each_mut", |(world, query)| {
            query.par_for_each_mut(world, |(t, p)| invert(&mut t.0, &mut p.0, HEAVY_INVERSIONS));
        })
        .boxed()
}

fn mail() -> Box<dyn Contender> {
    let mut world = World::default();
    let ids = world.extend((0..gifts::GIVERS).map(|_| (Data(0.0),))).to_vec();
    Trial::new((world, ids, 0), |(world, ids, _)| {
        gifts::checked_wealth(|agent| <&Data>::query().get(world, ids[agent]).unwrap().0)
    })
    .way("entry_mut", |(world, ids, step)| {
        <&mut Data>::query().for_each_mut(world, |wealth| wealth.0 -= 1.0);
        for id in (0..ids.len()).map(|giver| ids[gifts::recipient(giver, *step)]) {
            world.entry_mut(id).unwrap().get_component_mut::<Data>().unwrap().0 += 1.0;
        }
        *step += 1;
    })
    .boxed()
}
