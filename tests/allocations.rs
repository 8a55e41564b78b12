//! What the engine asks of the allocator: nothing in a steady step, and little per archetype.
#![allow(unsafe_code)]

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
};

use shoal_ecs::prelude::*;

/// One thread's use of the allocator, so that tests which run together do not disturb each other.
#[derive(Clone, Copy)]
struct Usage {
    allocations: usize,
    empty_allocations: usize,
    live_bytes: isize,
}

thread_local! {
    static USAGE: Cell<Usage> =
        const { Cell::new(Usage { allocations: 0, empty_allocations: 0, live_bytes: 0 }) };
}

struct Counting;

// SAFETY: it passes every call on to the system allocator, and counting allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let usage = USAGE.get();
        USAGE.set(Usage {
            allocations: usage.allocations + 1,
            empty_allocations: usage.empty_allocations + usize::from(layout.size() == 0),
            live_bytes: usage.live_bytes + layout.size() as isize,
        });
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        let old = USAGE.get();
        USAGE.set(Usage { live_bytes: old.live_bytes - layout.size() as isize, ..old });
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn usage_of(work: impl FnOnce()) -> Usage {
    let before = USAGE.get();
    work();
    let after = USAGE.get();
    Usage {
        allocations: after.allocations - before.allocations,
        empty_allocations: after.empty_allocations - before.empty_allocations,
        live_bytes: after.live_bytes - before.live_bytes,
    }
}

struct Position(f32);
struct Velocity(f32);
struct Tint(u32);
struct Total(f32);
struct Marker<const BIT: u32>;

fn movement(mut bodies: Query<(&mut Position, &Velocity)>) {
    bodies.par_for_each(|(position, velocity)| position.0 += velocity.0);
}

fn drag(mut bodies: Query<&mut Velocity>) {
    bodies.par_chunks(|velocities| velocities.iter_mut().for_each(|velocity| velocity.0 *= 0.99));
    bodies.reborrow().filtered::<With<Tint>>().for_each(|velocity| velocity.0 += 0.1);
}

/// Records commands, but only ones that overwrite.
fn paint(mut moved: Query<(Entity, &Tint), Changed<Position>>, mut commands: Commands) {
    moved.par_for_each_with(&mut commands, |commands, (entity, tint)| {
        commands.insert_one(entity, Tint(tint.0 + 1));
    });
}

fn measure(mut bodies: Query<&Position>, mut total: ResMut<Total>, mut runs: Local<f32>) {
    *runs += 1.0;
    total.0 = bodies.par_fold(|| 0.0, |sum, position| sum + position.0, |a, b| a + b) / *runs;
}

fn survey(world: &mut World) {
    assert!(world.query::<&Position>().iter().all(|position| position.0 > 0.0));
}

#[test]
fn letters_and_claims_from_rows_are_sorted_together_and_not_one_by_one() {
    use shoal_ecs::{ClaimWriter, MailWriter, Row};
    const ROWS: usize = 100_000;
    fn send(Row(me, _): Row<Entity>, mut mail: MailWriter<u8>, mut claims: ClaimWriter<u32>) {
        mail.send(me, 0);
        claims.claim(me, me.index(), 0);
    }
    let mut world = World::new();
    world.spawn_batch((0..ROWS).map(|_| ()));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let usage = pool.install(|| usage_of(|| Schedule::new().add(send).run(&mut world).unwrap()));
    assert!(usage.allocations < ROWS / 10, "{}", usage.allocations);
}

#[test]
fn a_steady_step_allocates_nothing_on_one_thread() {
    const WARM_UP: u32 = 4;
    // Longer than any period at which the engine reviews its buffers.
    const STEPS: u32 = 300;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    pool.install(|| {
        let (mut world, mut schedule) = (World::new(), Schedule::new());
        world.insert_resource(Total(0.0));
        world.spawn_batch((0..1100).map(|_| (Position(0.0), Velocity(1.0))));
        world.spawn_batch((0..300).map(|_| (Position(0.0), Velocity(1.0), Tint(0))));
        schedule.add(movement).add(drag).add(paint).add(survey);
        schedule.add(measure.run_if(|total: Res<Total>| total.0 >= 0.0));
        let mut run = |steps| (0..steps).for_each(|_| schedule.run(&mut world).unwrap());
        assert!(usage_of(|| run(WARM_UP)).allocations > 0, "the counter works");
        assert_eq!(usage_of(|| run(STEPS)).allocations, 0);
        assert!(world.query::<&Tint>().iter().all(|tint| tint.0 == WARM_UP + STEPS));
    });
}

#[test]
fn ten_thousand_archetypes_of_one_entity_take_under_40_mb() {
    let mut world = World::new();
    let usage = usage_of(|| {
        for bits in 0..10_000 {
            let entity = world.spawn((Position(0.0), Velocity(0.0)));
            macro_rules! add_markers {
                ($($bit:literal)*) => {$(
                    if bits >> $bit & 1 == 1 {
                        world.insert_one(entity, Marker::<$bit>).unwrap();
                    }
                )*};
            }
            add_markers!(0 1 2 3 4 5 6 7 8 9 10 11 12 13);
        }
        assert_eq!(world.query::<&Position>().count(), 10_000);
    });
    let stats = world.stats();
    assert_eq!(stats.archetypes.iter().filter(|archetype| archetype.entities == 1).count(), 10_000);
    println!("{} bytes on the heap, {} in the statistics", usage.live_bytes, stats.bytes);
    // Large slabs bypass the allocator, and only the statistics would show them.
    assert!(usage.live_bytes < 40_000_000 && stats.bytes < 40_000_000);
}

#[test]
fn zero_sized_values_cause_no_empty_allocation_and_a_dropped_world_leaves_nothing() {
    let usage = usage_of(|| {
        let (mut world, mut commands) = (World::new(), CommandBuffer::new());
        let (marked, bare) = (world.spawn((Marker::<0>,)), world.spawn(()));
        commands.insert_one(marked, Marker::<1>);
        commands.apply(&mut world);
        world.transfer(marked, &mut World::new()).unwrap();
        world.transfer(bare, &mut World::new()).unwrap();
    });
    assert_eq!((usage.empty_allocations, usage.live_bytes), (0, 0));
}

#[cfg(feature = "space")]
#[test]
fn searches_allocate_nothing() {
    use shoal_ecs::space::{Grid, Neighbourhood, Space};
    let (mut world, mut found) = (World::new(), Vec::with_capacity(10));
    let (mut space, mut grid) = (Space::wrapping([10.0; 2], 2.0), Grid::wrapping([10; 2]));
    for cell in grid.cells() {
        let entity = world.spawn(());
        space.insert(entity, cell.map(f64::from), ()).unwrap();
        grid.insert(entity, cell, ()).unwrap();
    }
    let usage = usage_of(|| {
        space.nearest([0.0; 2], f64::INFINITY, 5, &mut found);
        let around = grid.neighbours([0; 2], Neighbourhood::Moore(1)).count();
        let (near, pairs) = (space.within([0.0; 2], 1.0).count(), space.pairs(1.0).count());
        assert_eq!([found.len(), around, near, pairs], [5, 8, 5, 200]);
    });
    assert_eq!(usage.allocations, 0);
}

#[test]
fn a_sparse_component_that_comes_and_goes_allocates_only_at_first() {
    let mut world = World::new();
    world.configure(shoal_ecs::ComponentConfig::<Tint>::new().sparse()).unwrap();
    let entities: Vec<_> = world.spawn_batch((0..5000).map(|_| (Position(0.0),))).collect();
    let mut round = || {
        entities.iter().for_each(|&entity| world.insert_one(entity, Tint(1)).unwrap());
        entities.iter().for_each(|&entity| _ = world.remove_one::<Tint>(entity).unwrap());
    };
    assert!(usage_of(&mut round).allocations > 0);
    assert_eq!(usage_of(round).allocations, 0);
}

#[test]
fn schedules_that_are_forgotten_leave_no_memory_behind() {
    fn count(mut events: EventReader<u32>, mut runs: Local<u32>) {
        events.clear();
        *runs += 1;
        assert_eq!(*runs, 1, "it took over the state of a forgotten system");
    }
    let mut world = World::new();
    let mut make_and_forget = |numbers: std::ops::Range<u32>| {
        for name in numbers.map(|number| number.to_string()) {
            Schedule::named(&name).add(count).run_serial(&mut world).unwrap();
            world.forget_schedule(&name);
        }
    };
    make_and_forget(0..10);
    assert_eq!(usage_of(|| make_and_forget(10..1000)).live_bytes, 0);
}
