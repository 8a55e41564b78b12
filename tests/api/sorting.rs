//! Sorting rows by a key.

use std::cmp::Reverse;

use shoal_ecs::{ComponentConfig, prelude::*};

use crate::support::*;

#[test]
fn each_archetype_is_sorted_apart_and_equal_keys_keep_their_order() -> Outcome {
    let mut world = small_world();
    let ids = spawn_numbered(&mut world, 10);
    world.spawn_batch((10..14).map(|i| (A(i), B(i))));
    world.sort_by_key::<&A, _>(|a| a.0 % 3);
    assert_eq!(numbers::<()>(&world), [0, 3, 6, 9, 1, 4, 7, 2, 5, 8, 12, 10, 13, 11]);
    assert!(world.query::<(&A, &B)>().iter().all(|(a, b)| a.0 == b.0));
    assert!((0..).zip(ids).all(|(i, id)| copy_of(&world, id) == Some(A(i))));
    world.validate()
}

#[test]
fn rows_without_the_sparse_key_stay_in_place() -> Outcome {
    let mut world = small_world();
    world.configure(ComponentConfig::<B>::new().sparse())?;
    let ids = spawn_numbered(&mut world, 7);
    for i in [5, 1, 3] {
        world.insert_one(ids[i], B(i as u32))?;
    }
    world.sort_by_key::<&B, _>(|b| Reverse(b.0));
    assert_eq!(numbers::<()>(&world), [0, 5, 2, 3, 4, 1, 6]);
    world.validate()
}

#[test]
fn sorting_neither_invents_nor_loses_a_change() -> Outcome {
    let mut world = small_world();
    world.track_changes::<A>();
    let ids = spawn_numbered(&mut world, 9);
    let before = world.checkpoint();
    world.get_mut::<A>(ids[2])?;
    world.sort_by_key::<&A, _>(|a| Reverse(a.0));
    let changed = world.query::<Entity>().filtered::<Changed<A>>().since(before);
    assert_eq!(changed.single()?, ids[2]);
    Ok(())
}

#[test]
fn a_key_that_panics_moves_no_row() {
    let mut world = small_world();
    spawn_numbered(&mut world, 6);
    world.spawn((A(6), Tag));
    let before = contents(&world);
    let message = panic_message(|| {
        world.sort_by_key::<&A, _>(|a| if a.0 == 6 { panic!("no key") } else { Reverse(a.0) });
    });
    assert_eq!((message.as_str(), contents(&world)), ("no key", before));
}
