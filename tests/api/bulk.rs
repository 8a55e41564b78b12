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

/// Hooks that spawn, create archetypes and despawn later matches, so that their timing shows.
fn hooked() -> World {
    let mut world = small_world();
    let leaving = ComponentConfig::<B>::new().on_remove(|entity, b, queue| {
        queue.spawn((A(100 + b.0), Tag));
        let next = Entity::from_bits(entity.to_bits() + 1).unwrap();
        if b.0 % 4 == 0 {
            queue.despawn(next);
        }
    });
    let arriving = ComponentConfig::<C>::new().on_add(|entity, _, queue| {
        queue.spawn((A(entity.index()), 0_u8));
        queue.remove_one::<B>(entity);
    });
    world.configure(leaving).unwrap();
    world.configure(arriving).unwrap();
    world.spawn_batch((0..6).map(|i| (B(i),)));
    world.spawn_batch((6..12).map(|i| (A(i), B(i))));
    world
}

#[test]
fn what_a_hook_queues_applies_before_a_bulk_call_reaches_the_next_entity() {
    type Both<'a> = (&'a mut World, &'a mut World);
    let calls: [(fn(Both), fn(Both, Entity)); 6] = [
        (|(w, _)| _ = w.despawn_where::<With<B>>(), |(w, _), e| _ = w.despawn(e)),
        (|(w, _)| w.clear(), |(w, _), e| _ = w.despawn(e)),
        (|(w, _)| _ = w.insert_where::<With<B>>((C(1),)), |(w, _), e| _ = w.insert(e, (C(1),))),
        (|(w, _)| _ = w.remove_where::<(B,), With<B>>(), |(w, _), e| _ = w.remove::<(B,)>(e)),
        (
            |(w, _)| _ = w.exchange_where::<(B,), With<B>>((C(1),)),
            |(w, _), e| _ = w.exchange::<(B,)>(e, (C(1),)),
        ),
        (|(w, to)| _ = w.transfer_where::<With<B>>(to), |(w, to), e| _ = w.transfer(e, to)),
    ];
    for (number, (at_once, each)) in calls.into_iter().enumerate() {
        let [mut bulk, mut looped] = [(); 2].map(|()| (hooked(), hooked()));
        at_once((&mut bulk.0, &mut bulk.1));
        for entity in Vec::from_iter(looped.0.query::<Entity>().iter()) {
            each((&mut looped.0, &mut looped.1), entity);
        }
        for (mut bulk, mut looped) in [(bulk.0, looped.0), (bulk.1, looped.1)] {
            assert_eq!(spawn_numbered(&mut bulk, 30), spawn_numbered(&mut looped, 30));
            assert_eq!(contents(&bulk), contents(&looped), "call {number}");
        }
    }
}
