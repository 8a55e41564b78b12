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

#[test]
fn a_key_that_panics_on_the_pool_moves_no_row() {
    let mut world = World::new();
    spawn_numbered(&mut world, 25_000);
    world.spawn((A(25_000), Tag));
    let key = |a: &A| if a.0 == 25_000 { panic!("no key") } else { !a.0 };
    let message = on_pool(2, || panic_message(|| world.par_sort_by_key::<&A, _>(key)));
    assert_eq!(message, "no key");
    assert!(numbers::<()>(&world).into_iter().eq(0..=25_000));
}

/// Enough rows that one bucket of uneven keys is shared out again.
const MANY: u32 = 24_000;

fn scrambled(number: u32) -> u64 {
    u64::from(number).pow(3).wrapping_mul(0xd6e8_feb8_6659_fd93)
}

#[test]
fn a_parallel_sort_equals_the_standard_stable_sort_whatever_the_keys() -> Outcome {
    let keys: [fn(u32) -> u64; 6] = [
        |number| scrambled(number) % 1500,
        scrambled,
        |number| u64::MAX - scrambled(number) % 700,
        |number| if number % 100 == 0 { u64::MAX } else { scrambled(number) % 90_000 },
        |number| u64::from(number % 50 == 7),
        |_| 5,
    ];
    for threads in [1, 2, 7] {
        let mut world = World::new();
        spawn_numbered(&mut world, MANY);
        world.spawn_batch((MANY..MANY + 300).map(|i| (A(i), B(i), Tag)));
        let mut expected = Vec::from_iter(0..MANY + 300);
        for key in keys {
            on_pool(threads, || world.par_sort_by_key::<&A, _>(|a| key(a.0)));
            expected.sort_by_cached_key(|&number| (number >= MANY, key(number)));
            assert_eq!(numbers::<()>(&world), expected);
        }
        assert!(world.query::<(Entity, &A)>().iter().all(|(entity, a)| entity.index() == a.0));
        world.validate()?;
    }
    Ok(())
}

#[test]
fn sorts_on_the_pool_carry_marks_and_leave_rows_without_the_key() -> Outcome {
    let has_key = |number: &u32| !number.is_multiple_of(11);
    let key = |b: &B| scrambled(b.0) % 1000;
    let mut holders = Vec::from_iter((0..MANY).filter(has_key));
    holders.sort_by_cached_key(|&number| key(&B(number)));
    let mut holders = holders.into_iter();
    let expected = (0..MANY).flat_map(|row| if has_key(&row) { holders.next() } else { Some(row) });
    let expected = Vec::from_iter(expected);
    let those = |test: fn(u32) -> bool| expected.iter().copied().filter(move |&it| test(it));

    for (threads, is_parallel) in [(1, true), (2, true), (7, true), (7, false)] {
        let mut world = World::with_options(shoal_ecs::WorldOptions::new().chunk_rows(16));
        world.configure(ComponentConfig::<B>::new().sparse())?;
        world.configure(ComponentConfig::<C>::new().switchable())?;
        world.track_changes::<A>();
        let ids = Vec::from_iter(world.spawn_batch((0..MANY).map(|i| (A(i), C(i)))));
        // This stamps whole chunks.
        world.query_mut::<&mut A>().for_each(|_| ());
        let before = world.checkpoint();
        for (number, &id) in (0..MANY).zip(&ids).rev() {
            if has_key(&number) {
                world.insert_one(id, B(number))?;
            }
            if number % 5 == 0 {
                world.get_mut::<A>(id)?;
            }
            world.set_enabled::<C>(id, number % 3 == 0)?;
        }
        on_pool(threads, || match is_parallel {
            true => world.par_sort_by_key::<&B, _>(key),
            false => world.sort_by_key::<&B, _>(key),
        });
        assert_eq!(numbers::<()>(&world), expected);
        let changed = world.query::<&A>().filtered::<Changed<A>>().since(before);
        assert!(changed.iter().map(|a| a.0).eq(those(|number| number % 5 == 0)));
        assert!(numbers::<Enabled<C>>(&world).into_iter().eq(those(|number| number % 3 == 0)));
        world.validate()?;
    }
    Ok(())
}
