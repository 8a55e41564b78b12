//! A batch that is made on the pool equals one that is made in order.

use std::sync::Arc;

use shoal_ecs::{ComponentConfig, Uid, WorldOptions, prelude::*};

use crate::support::*;

/// Enough for the pool.
const ROWS: usize = 70_000;

fn row(index: usize) -> (A, B, Uid) {
    (A(index as u32), B(7), Uid(1000 + index as u64))
}

/// The batch's archetype ends part way through a chunk, and there are slots to reuse.
fn used_world(chunk_rows: usize) -> World {
    let mut world = World::with_options(WorldOptions::new().chunk_rows(chunk_rows));
    world.track_changes::<A>();
    let old: Vec<_> = world.spawn_batch((0..333).map(|uid| (A(0), B(0), Uid(uid)))).collect();
    old.iter().step_by(3).for_each(|&entity| world.despawn(entity).unwrap());
    world
}

#[test]
fn ids_rows_ticks_and_indexes_are_those_of_a_serial_batch() {
    let mut serial = used_world(1024);
    let ids: Vec<_> = serial.spawn_batch((0..ROWS).map(row)).collect();
    let (rows, next_id) = (contents(&serial), serial.spawn(()));
    for (threads, chunk_rows) in [(1, 1024), (2, 16), (7, 4096)] {
        let mut world = used_world(chunk_rows);
        let before = world.checkpoint();
        let found: Vec<_> = on_pool(threads, || world.par_spawn_batch(ROWS, row).collect());
        assert!(found == ids && contents(&world) == rows);
        let added = world.query::<Entity>().filtered::<Added<A>>().since(before);
        assert!(added.iter().eq(ids.iter().copied()));
        assert_eq!(world.spawn(()), next_id);
    }
}

#[test]
fn the_lowest_panic_ends_the_batch_and_nothing_leaks() {
    for threads in [1, 2, 7] {
        let (mut world, token) = (World::new(), Arc::new(()));
        let make = |index| {
            assert!(index != 30_001 && index != 66_000, "row {index}");
            (A(index as u32), token.clone())
        };
        let spawn = || panic_message(|| world.par_spawn_batch(ROWS, make).len());
        assert_eq!(on_pool(threads, spawn), "row 30001");
        assert_eq!(numbers::<()>(&world), Vec::from_iter(0..30_001));
        assert_eq!(Arc::strong_count(&token), 1 + 30_001);
        assert_eq!(world.spawn(()).index(), 30_001);
        world.validate().unwrap();
    }
}

#[test]
fn hooks_are_called_in_order() {
    let (mut world, log) = (World::new(), Log::new());
    let seen = log.clone();
    let config = ComponentConfig::<A>::new().on_add(move |entity, _, _| seen.push(entity));
    world.configure(config).unwrap();
    let ids: Vec<_> = on_pool(2, || world.par_spawn_batch(ROWS, |_| (A(0),)).collect());
    assert!(ids.len() == ROWS && log.take() == ids);
}

#[test]
fn a_closure_or_an_iterator_whose_destructor_panics_leaves_its_rows_indexed() {
    for is_parallel in [false, true] {
        let (mut world, bomb) = (World::new(), Log::new().bomb(1));
        let make = move |index| {
            let _owned = &bomb;
            row(index)
        };
        let message = panic_message(|| match is_parallel {
            true => world.par_spawn_batch(3, make).len(),
            false => world.spawn_batch((0..3).map(make)).len(),
        });
        assert_eq!((message.as_str(), world.len()), ("bomb 1", 3));
        world.validate().unwrap();
    }
}

#[test]
fn an_impossible_count_is_refused_before_any_row_is_made() {
    let mut world = World::new();
    let message = panic_message(|| world.par_spawn_batch(usize::MAX, row).len());
    assert_mentions(message, &["entity slots"]);
    assert!(world.is_empty());
}
