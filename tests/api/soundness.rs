//! Safe code that strains the unsafe core: swapped worlds and parts, late registrations, old slots.

use std::{mem, sync::Mutex};

use shoal_ecs::{ComponentConfig, prelude::*};

use crate::support::{
    A, B, C, Dropper, Log, Outcome, contents, numbers, on_pool, panic_message, small_world,
    spawn_numbered,
};

fn assert_rolls_back_a_write(world: &mut World) -> Outcome {
    let (snapshot, before) = (world.snapshot()?, contents(world));
    world.query_mut::<&mut A>().for_each(|a| a.0 += 100);
    world.restore(&snapshot)?;
    assert_eq!(contents(world), before);
    Ok(())
}

#[test]
fn a_type_may_become_copy_while_a_snapshot_holds_its_clones() -> Outcome {
    let mut world = small_world();
    world.register::<A>("A").clone();
    spawn_numbered(&mut world, 9);
    let _cloned = world.snapshot()?;
    world.register::<A>("A").copy();
    assert_rolls_back_a_write(&mut world)
}

#[test]
fn a_world_that_copies_a_type_may_start_from_one_that_clones_it() -> Outcome {
    let (mut cloning, mut copying) = (small_world(), small_world());
    cloning.register::<A>("A").clone();
    copying.register::<A>("A").copy();
    spawn_numbered(&mut cloning, 9);
    let cloned = cloning.snapshot()?;
    copying.restore(&cloned)?;
    assert_rolls_back_a_write(&mut copying)
}

/// A world that its first `A` replaces with one whose component ids mean other types.
fn world_that_a_hook_replaces() -> World {
    let replace = |world: &mut World| {
        *world = small_world();
        world.spawn((C(7), B(8)));
    };
    let mut world = small_world();
    let config = ComponentConfig::<A>::new().on_add(move |_, _, commands| commands.run(replace));
    world.configure(config).unwrap();
    world
}

#[test]
fn a_batch_goes_on_in_the_world_that_a_hook_puts_in_place() -> Outcome {
    let mut world = world_that_a_hook_replaces();
    spawn_numbered(&mut world, 3);
    assert_eq!(numbers::<Without<C>>(&world), [1, 2]);
    world.validate()
}

#[test]
#[cfg(feature = "prefab")]
fn a_prefab_batch_goes_on_in_the_world_that_a_hook_puts_in_place() -> Outcome {
    let mut world = world_that_a_hook_replaces();
    world.load_prefabs(&shoal_ecs::prefab::Source::ron(r#"{"Empty": (components: [])}"#))?;
    world.spawn_prefab_batch("Empty", (0..3).map(|i| (A(i),)))?;
    assert_eq!(world.query::<&C>().iter().collect::<Vec<_>>(), [&C(7)]);
    assert_eq!(numbers::<()>(&world), [1, 2]);
    world.validate()
}

#[test]
fn a_pending_handle_works_after_a_command_has_replaced_the_world() {
    let (mut world, mut commands) = (small_world(), CommandBuffer::new());
    commands.run(|world| *world = small_world());
    let pending = commands.spawn((A(1),));
    commands.insert_one(pending, B(2));
    assert_eq!(commands.apply(&mut world).skipped, 0);
    assert_eq!(numbers::<With<B>>(&world), [1]);
}

#[test]
fn a_part_may_be_swapped_for_a_buffer_that_has_parts_of_its_own() {
    let (mut world, drops) = (small_world(), Log::new());
    spawn_numbered(&mut world, 8);
    let (mut inner, mut outer) = (CommandBuffer::new(), CommandBuffer::new());
    on_pool(2, || {
        let mut rows = world.query::<&A>();
        rows.par_for_each_with(&mut inner, |part, a| {
            let pending = part.spawn((drops.dropper(a.0),));
            part.insert_one(pending, B(a.0));
        });
        let inner = Mutex::new(mem::take(&mut inner));
        rows.par_for_each_with(&mut outer, |part, a| {
            part.spawn((drops.dropper(100 + a.0),));
            if a.0 == 5 {
                mem::swap(part, &mut inner.lock().unwrap());
            }
        });
    });
    assert_eq!(drops.take(), [105]);
    assert_eq!(outer.apply(&mut world).skipped, 0);
    let spawned = world.query::<(&Dropper, &B)>();
    assert!(spawned.iter().map(|(dropper, b)| (*dropper.number, b.0)).eq((0..8).zip(0..8)));
    drop(world);
    assert_eq!(drops.take_sorted(), Vec::from_iter((0..8).chain(100..105).chain(106..108)));
}

#[test]
fn an_exchange_survives_panics_from_both_the_replaced_and_the_removed_value() -> Outcome {
    struct Replaced(#[expect(dead_code, reason = "it is only dropped")] Dropper);

    let (mut world, drops) = (small_world(), Log::new());
    let entity = world.spawn((drops.bomb(1), Replaced(drops.bomb(2))));
    let exchange = || world.exchange::<(Dropper,)>(entity, (Replaced(drops.dropper(3)),));
    assert_eq!(panic_message(exchange), "bomb 2");
    assert_eq!(drops.take(), [2, 1]);
    world.validate()
}

/// The rows after edits of every kind, among entities whose slots were used `reuses` times before.
fn rows_after_edits(reuses: u32) -> Result<Vec<(u32, bool, bool)>, shoal_ecs::Error> {
    let (mut world, mut commands) = (small_world(), CommandBuffer::new());
    world.register::<A>("A").copy();
    world.register::<B>("B").copy();
    world.register::<C>("C").copy();
    let mut stale = Vec::new();
    for _ in 0..reuses {
        stale = spawn_numbered(&mut world, 12);
        world.clear();
    }
    let live = spawn_numbered(&mut world, 12);
    let picked = |rows: [usize; 5]| rows.map(|row| live[row]).into_iter().chain(stale.clone());
    picked([0, 11, 0, 5, 6]).for_each(|entity| commands.insert_one(entity, B(0)));
    picked([1, 10, 1, 5, 2]).for_each(|entity| commands.despawn(entity));
    assert_eq!(commands.apply(&mut world).applied, 9);

    world.configure(ComponentConfig::<C>::new().sparse())?;
    for entity in picked([3, 4, 7, 8, 2]) {
        assert_eq!(world.insert_one(entity, C(0)).is_ok(), world.contains(entity));
    }
    for entity in picked([3, 7, 1, 2, 5]) {
        assert_eq!(world.remove_one::<C>(entity).is_ok(), world.contains(entity));
        assert_eq!(world.insert_one(entity, B(0)).is_ok(), world.contains(entity));
    }
    world.sort_by_key::<&A, _>(|a| u32::MAX - a.0);
    let snapshot = world.snapshot()?;
    world.remove_where::<(B,), ()>();
    world.validate()?;
    world.restore(&snapshot)?;
    world.validate()?;

    let rows = world.query::<(Entity, &A, Has<B>, Has<C>)>();
    assert!(rows.iter().all(|(entity, a, ..)| world.query::<&A>().get(entity).ok() == Some(a)));
    Ok(rows.iter().map(|(_, a, b, c)| (a.0, b, c)).collect())
}

#[test]
fn generations_too_large_for_their_slots_change_no_edit() -> Outcome {
    let young = rows_after_edits(0)?;
    for reuses in [254, 255, 256] {
        assert_eq!(rows_after_edits(reuses)?, young);
    }
    Ok(())
}

#[test]
fn a_system_that_was_restored_as_off_can_be_switched_on() -> Outcome {
    let (mut first, mut second) = (small_world(), small_world());
    Schedule::new().add((|| {}).named("idle")).run(&mut first)?;
    first.set_system_enabled("idle", false)?;
    second.restore(&first.snapshot()?)?;
    assert!(!second.is_system_enabled("idle"));
    second.set_system_enabled("idle", true)?;
    assert!(second.is_system_enabled("idle"));
    Ok(())
}
