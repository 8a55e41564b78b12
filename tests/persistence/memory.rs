//! What snapshots and hostile files ask of the allocator.
#![allow(unsafe_code)]

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
};

use shoal_ecs::prelude::*;

use crate::{game::*, support::*};

thread_local! {
    /// Per thread, so that tests which run together do not disturb each other.
    static REQUESTED: Cell<usize> = const { Cell::new(0) };
    /// How many more bytes this thread may hold.
    static BUDGET: Cell<usize> = const { Cell::new(usize::MAX) };
}

struct Counting;

// SAFETY: it fails or passes a call on to the system allocator, and counting allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        REQUESTED.set(REQUESTED.get() + layout.size());
        // A budget is for what grows with a file, and an error message needs room too.
        if layout.size() > BUDGET.get().max(8 << 10) {
            return std::ptr::null_mut();
        }
        BUDGET.set(BUDGET.get().saturating_sub(layout.size()));
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        BUDGET.set(BUDGET.get().saturating_add(layout.size()));
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The result of `work`, and the sum of the bytes that it asked for.
pub fn with_cost<R>(work: impl FnOnce() -> R) -> (R, usize) {
    let before = REQUESTED.get();
    (work(), REQUESTED.get() - before)
}

/// While `work` runs, large allocations fail once this thread holds `bytes` more than before.
pub fn with_budget<R>(bytes: usize, work: impl FnOnce() -> R) -> R {
    BUDGET.set(bytes);
    (work(), BUDGET.set(usize::MAX)).0
}

#[test]
fn sixty_snapshots_of_a_mostly_still_world_cost_little_more_than_one() {
    const STILL: usize = 200_000;
    let mut world = blank();
    world.register::<[f32; 24]>("Mesh").pod();
    world.spawn_batch((0..STILL).map(|_| (Position { x: 0.0, y: 0.0 }, [0.0_f32; 24])));
    world.spawn_batch((0..1000).map(|_| (Position { x: 0.0, y: 0.0 }, Boss)));
    let (first, one) = with_cost(|| world.snapshot().unwrap());
    let mut step = || {
        world.query_mut::<&mut Position>().filtered::<With<Boss>>().for_each(|at| at.x += 1.0);
        world.snapshot().unwrap()
    };
    let (rest, more) = with_cost(|| (1..60).map(|_| step()).collect::<Vec<_>>());
    assert!(one > STILL * 104 && more < one / 5, "{one} bytes, then {more}");
    for (snapshot, moved) in [(&rest[29], 30.0), (&first, 0.0), (&rest[58], 59.0)] {
        world.restore(snapshot).unwrap();
        assert_eq!(
            world.query::<&Position>().iter().filter(|at| at.x == moved).count() % STILL,
            1000
        );
    }
}

#[test]
fn huge_ids_and_counts_cost_no_memory() {
    let whole = |entities: &str, state: &str| {
        format!("(shoal: 1, archetypes: [(entities: [{entities}])], state: (tick: 1, {state}))")
    };
    for file in [
        whole(r#""4294967294v1""#, "free: []"),
        whole("", r#"free: ["4294967294v1"]"#),
        whole("", "free: [], retired: [4294967294]"),
    ] {
        let mut world = blank();
        let (result, cost) = with_cost(|| world.load(file.as_bytes()));
        assert_says(result, "entity index 4294967294 is in use, but only 1 slots");
        assert!(cost < 1 << 20, "{cost}");
    }
    for count in [u64::from(u32::MAX), u64::MAX] {
        let bytes =
            |size| format!("Bytes(section: 1, count: {count}, size: {size}, big_endian: false)");
        let postcard = format!("Postcard(section: 1, count: {count}, fields: [])");
        for (name, array, expected) in [
            ("Position", bytes(8), "do not make the 0 bytes that are there"),
            ("Boss", bytes(0), "LoadLimits::expansion"),
            ("Boss", postcard.clone(), "LoadLimits::expansion"),
            ("Name", postcard, "`Name`"),
        ] {
            let (mut world, file) = (blank(), binary_scene(name, &array, &[]));
            let (result, cost) = with_cost(|| world.merge_scene(&file));
            assert_says(result, expected);
            assert!(cost < 1 << 20, "{cost}");
        }
    }
}

#[test]
fn a_scene_may_use_any_ids() {
    let (mut world, file) = (blank(), replaced(&ron_scene("Boss", "()"), "0v1", "4294967294v7"));
    let (pairs, cost) = with_cost(|| world.merge_scene(file.as_bytes()).unwrap());
    assert_eq!(pairs[0].1.index(), 0);
    assert!(cost < 1 << 20, "{cost}");
}
