//! The `_where` calls end in the same world as a loop over their matches.

use shoal_ecs::{ComponentConfig, QueryFilter, prelude::*};

use crate::support::*;

fn populated(sparse: bool) -> World {
    let mut world = small_world();
    let config = ComponentConfig::<B>::new();
    world.configure(if sparse { config.sparse() } else { config }).unwrap();
    world.configure(ComponentConfig::<A>::new().switchable()).unwrap();
    world.spawn_batch((0..3).map(|i| (A(i), B(i))));
    for entity in spawn_numbered(&mut world, 11).into_iter().step_by(3) {
        world.set_enabled::<A>(entity, false).unwrap();
    }
    world.spawn_batch((0..6).map(|i| (A(i), C(i), Tag)));
    world.spawn_batch((0..5).map(|i| (C(i),)));
    world
}

fn assert_equals_a_loop<F: QueryFilter>(
    at_once: fn(&mut World) -> usize,
    each: fn(&mut CommandBuffer, Entity),
) {
    for sparse in [false, true] {
        let (mut bulk, mut looped) = (populated(sparse), populated(sparse));
        let matches: Vec<_> = looped.query::<Entity>().filtered::<F>().iter().collect();
        for &entity in &matches {
            let mut commands = CommandBuffer::new();
            each(&mut commands, entity);
            commands.apply(&mut looped);
        }
        assert!(!matches.is_empty() && at_once(&mut bulk) == matches.len());
        // Later spawns show the order of the free list.
        assert_eq!(spawn_numbered(&mut bulk, 30), spawn_numbered(&mut looped, 30));
        assert_eq!(contents(&bulk), contents(&looped));
        assert_eq!(numbers::<Disabled<A>>(&bulk), numbers::<Disabled<A>>(&looped));
    }
}

fn check_every_call<F: QueryFilter>() {
    assert_equals_a_loop::<F>(|w| w.insert_where::<F>((B(7),)), |c, e| c.insert_one(e, B(7)));
    assert_equals_a_loop::<F>(|w| w.remove_where::<(B, C), F>(), |c, e| c.remove::<(B, C)>(e));
    assert_equals_a_loop::<F>(
        |world| world.exchange_where::<(B,), F>((C(7), Tag)),
        |commands, entity| commands.exchange::<(B,)>(entity, (C(7), Tag)),
    );
    assert_equals_a_loop::<F>(|w| w.despawn_where::<F>(), |c, e| c.despawn(e));
}

#[test]
fn bulk_calls_on_everything_equal_a_loop() {
    check_every_call::<()>();
}

#[test]
fn bulk_calls_on_some_archetypes_equal_a_loop() {
    check_every_call::<Without<Tag>>();
    check_every_call::<With<B>>();
}

#[test]
fn bulk_calls_on_some_rows_equal_a_loop() {
    check_every_call::<Enabled<A>>();
}
