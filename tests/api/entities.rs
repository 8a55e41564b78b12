//! Handles, and the one allocator behind them.

use std::collections::HashSet;

use shoal_ecs::{Error, prelude::*};

use crate::support::*;

fn assert_dead(world: &mut World, entity: Entity) {
    let is_dead = |error| matches!(error, Some(Error::DeadEntity(named)) if named == entity);
    assert!(!world.contains(entity) && !world.has::<A>(entity));
    assert!(is_dead(world.get::<A>(entity).err()) && is_dead(world.get_mut::<A>(entity).err()));
    assert!(is_dead(world.insert_one(entity, B(0)).err()));
    assert!(is_dead(world.remove_one::<A>(entity).err()));
    assert!(is_dead(world.query::<&A>().get(entity).err()));
    assert!(is_dead(world.transfer(entity, &mut World::new()).err()));
    assert!(is_dead(world.despawn(entity).err()));
    let mut commands = CommandBuffer::new();
    commands.despawn(entity);
    assert_eq!(commands.apply(world).skipped, 1);
    world.validate().unwrap();
}

#[test]
fn a_handle_is_eight_bytes_and_survives_a_trip_through_bits() -> Outcome {
    assert_eq!((size_of::<Entity>(), size_of::<Option<Entity>>()), (8, 8));
    let mut world = World::new();
    let entities = spawn_numbered(&mut world, 3);
    world.despawn(entities[1])?;
    let reborn = world.spawn(());
    assert_eq!((reborn.index(), reborn.to_string()), (1, "1v2".into()));
    assert_eq!(Entity::from_bits(reborn.to_bits()), Some(reborn));
    assert_eq!(Entity::from_bits(1), None);
    assert!(entities[1] < reborn && reborn < entities[2]);
    assert_dead(&mut world, entities[1]);
    Ok(())
}

#[test]
fn a_handle_kept_across_clear_stays_dead() {
    let mut world = small_world();
    let old = spawn_numbered(&mut world, 5);
    world.clear();
    assert!(world.is_empty());
    assert_dead(&mut world, old[0]);
    spawn_numbered(&mut world, 5);
    old.into_iter().for_each(|entity| assert_dead(&mut world, entity));
}

#[test]
fn a_made_up_handle_is_not_alive() -> Outcome {
    let mut world = small_world();
    let freed = spawn_numbered(&mut world, 2)[1];
    world.despawn(freed)?;
    let next_of_freed = freed.to_bits() + (1 << 32);
    for bits in [next_of_freed, 2 << 32, 1 << 32 | 2, (2 << 32) - 1, u64::MAX] {
        assert_dead(&mut world, Entity::from_bits(bits).unwrap());
    }
    assert_dead(&mut world, Entity::DEAD);
    Ok(())
}

#[test]
fn a_reserved_id_whose_run_was_abandoned_never_lives() {
    let (mut world, reserved) = (World::new(), Log::new());
    let log = reserved.clone();
    let doomed = move |mut ids: EntityIds| -> () {
        log.push(ids.reserve());
        panic!("abandoned");
    };
    panic_message(|| Schedule::new().add(doomed).run(&mut world));
    let entity = reserved.take()[0];
    assert_dead(&mut world, entity);
    spawn_numbered(&mut world, 3);
    assert_dead(&mut world, entity);
}

#[test]
fn reserved_ids_are_live_and_empty_before_any_buffer_applies() -> Outcome {
    fn early(mut commands: Commands) {
        commands.run(|world| _ = world.insert_where::<()>((Tag,)));
    }
    fn late(mut ids: EntityIds, everything: Query<Entity>) {
        assert!(!everything.contains(ids.reserve()));
    }

    let mut world = World::new();
    Schedule::new().add(early).add(late).run(&mut world)?;
    assert_eq!((world.len(), world.query::<&Tag>().count()), (1, 1));
    Ok(())
}

#[test]
fn batches_reservations_and_commands_draw_the_ids_that_single_spawns_would() -> Outcome {
    let recycled = || {
        let mut world = small_world();
        let entities = spawn_numbered(&mut world, 20);
        entities.iter().step_by(2).for_each(|&entity| world.despawn(entity).unwrap());
        world
    };
    let mut singly = recycled();
    let expected: Vec<_> = (0..14).map(|_| singly.spawn((B(0),))).collect();
    assert_eq!(HashSet::<&Entity>::from_iter(&expected).len(), 14);
    assert!(recycled().spawn_batch([(B(0),); 14]).eq(expected.iter().copied()));

    let mut mixed = recycled();
    mixed.spawn_batch([(B(0),); 6]);
    let system = |mut ids: EntityIds, mut commands: Commands| {
        (0..5).for_each(|_| commands.insert_one(ids.reserve(), B(0)));
        commands.spawn_batch([(B(0),); 3]);
    };
    Schedule::new().add(system).run(&mut mixed)?;
    assert_eq!(contents(&mixed), contents(&singly));
    Ok(())
}

#[test]
fn a_handle_is_told_from_every_other_generation_of_its_slot() -> Outcome {
    let (mut world, mut earlier) = (World::new(), Vec::new());
    for generation in 1..600 {
        let holder = world.spawn((A(generation),));
        assert_eq!((holder.index(), world.query::<&A>().get(holder)?.0), (0, generation));
        let later = |by: u64| Entity::from_bits(holder.to_bits() + (by << 32)).unwrap();
        let mut others = earlier.iter().copied().chain([1, 255, 256, 1 << 16].map(later));
        assert!(others.all(|other| !world.contains(other)));
        world.despawn(holder)?;
        assert!(!world.contains(holder));
        earlier.push(holder);
    }
    world.validate()
}
