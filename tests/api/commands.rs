//! Command buffers and pending handles.

use shoal_ecs::{Error, prelude::*};

use crate::support::*;

#[test]
fn an_insert_on_an_entity_that_another_system_despawned_is_skipped_and_counted() -> Outcome {
    let (mut world, drops) = (small_world(), Log::new());
    let entities = spawn_numbered(&mut world, 3);
    let (victim, payloads) = (entities[1], drops.clone());
    let mut schedule = Schedule::new();
    schedule.add(move |mut commands: Commands| commands.despawn(victim));
    schedule.add(move |query: Query<(Entity, &A)>, mut commands: Commands| {
        query.iter().for_each(|(entity, a)| commands.insert_one(entity, payloads.dropper(a.0)));
    });
    schedule.run(&mut world)?;
    let counts = schedule.stats().map(|stats| (stats.commands_applied, stats.commands_skipped));
    assert_eq!(Vec::from_iter(counts), [(1, 0), (2, 1)]);
    assert_eq!(drops.take(), [1]);
    let held = world.query::<(&A, &Dropper)>().into_iter().map(|(a, held)| (a.0, *held.number));
    assert_eq!(Vec::from_iter(held), [(0, 0), (2, 2)]);
    Ok(())
}

#[test]
fn removes_and_inserts_of_one_type_apply_in_recorded_order() {
    let (mut world, mut commands) = (World::new(), CommandBuffer::new());
    let (x, y) = (world.spawn((A(0),)), world.spawn((A(0),)));
    commands.remove_one::<A>(x);
    commands.insert_one(x, A(1));
    commands.insert_one(x, A(2));
    commands.insert_one(y, A(3));
    commands.remove::<(A, B)>(y);
    assert_eq!((commands.len(), commands.apply(&mut world).applied), (5, 5));
    assert_eq!((copy_of(&world, x), copy_of::<A>(&world, y)), (Some(A(2)), None));
    assert!(commands.is_empty());
}

#[test]
fn commands_for_the_old_holder_of_a_slot_miss_the_new_one() {
    let (mut world, mut commands) = (World::new(), CommandBuffer::new());
    let old = world.spawn((A(0),));
    commands.despawn(old);
    let new = commands.spawn((A(1),));
    commands.insert_one(new, B(1));
    commands.insert_one(old, B(0));
    commands.despawn(old);
    assert_eq!(commands.apply(&mut world).skipped, 2);
    let (entity, a, b) = world.query::<(Entity, &A, &B)>().single().unwrap();
    assert_eq!((entity.index(), a, b), (old.index(), &A(1), &B(1)));
}

#[test]
fn runs_of_commands_equal_the_same_commands_one_at_a_time() {
    let kinds: [fn(&mut CommandBuffer, Entity, u32); 5] = [
        |commands, entity, i| commands.insert_one(entity, B(i)),
        |commands, entity, i| commands.exchange::<(B,)>(entity, (C(i), Tag)),
        |commands, entity, _| commands.despawn(entity),
        |commands, _, i| _ = commands.spawn((A(i), Tag)),
        |commands, entity, _| commands.remove::<(A, Tag)>(entity),
    ];
    let play = |applies_each: bool| {
        let (mut world, mut commands) = (small_world(), CommandBuffer::new());
        let entities = spawn_numbered(&mut world, 300);
        for (stride, record) in [7, 14, 3, 1, 11].into_iter().zip(kinds) {
            for i in 0..200 {
                record(&mut commands, entities[i as usize * stride % 300], i);
                if applies_each {
                    commands.apply(&mut world);
                }
            }
        }
        commands.apply(&mut world);
        contents(&world)
    };
    assert_eq!(play(false), play(true));
}

#[test]
fn a_pending_handle_works_only_in_the_recording_that_made_it() {
    let (mut world, mut maker, mut other) =
        (World::new(), CommandBuffer::new(), CommandBuffer::new());
    let pending = maker.spawn((A(1),));
    maker.run(move |world| world.insert_one(world.resolve(pending).unwrap(), B(1)).unwrap());
    maker.apply(&mut world);
    assert!(matches!(world.resolve(pending), Err(Error::UnresolvedPending)));
    for commands in [&mut maker, &mut other] {
        commands.spawn((A(2),));
        commands.despawn(pending);
        commands.run(move |world| assert!(world.resolve(pending).is_err()));
        assert_eq!(commands.apply(&mut world).skipped, 1);
    }
    assert_eq!((numbers::<With<B>>(&world), numbers::<Without<B>>(&world)), (vec![1], vec![2, 2]));
}

#[test]
fn pending_handles_keep_their_entities_across_nested_parallel_loops() {
    let (mut world, mut commands) = (small_world(), CommandBuffer::new());
    let mut source = small_world();
    spawn_numbered(&mut source, 9);
    let mut made = vec![(commands.spawn((A(1000),)), 1000)];
    on_pool(3, || {
        source.query::<&A>().par_for_each_with(
            (&mut commands, &mut made),
            |(commands, made), x| {
                source.query::<&A>().par_for_each_with((commands, made), |(commands, made), y| {
                    made.push((commands.spawn((A(x.0 * 9 + y.0),)), x.0 * 9 + y.0));
                });
            },
        );
    });
    made.push((commands.spawn((A(2000),)), 2000));
    made.iter().for_each(|&(pending, number)| commands.insert_one(pending, B(number)));
    commands.apply(&mut world);
    let expected = [1000].into_iter().chain(0..81).chain([2000]).map(|i| (i, i));
    assert!(world.query::<(&A, &B)>().iter().map(|(a, b)| (a.0, b.0)).eq(expected));
}

#[test]
fn a_closure_sees_earlier_commands_and_may_apply_a_buffer_of_its_own() {
    let (mut world, mut commands) = (World::new(), CommandBuffer::new());
    let outer = commands.spawn((A(0),));
    commands.run(move |world| {
        let mut inner = CommandBuffer::new();
        inner.spawn((A(world.len() as u32),));
        inner.run(|_| ());
        inner.apply(world);
        assert!(world.resolve(outer).is_ok());
    });
    commands.insert_one(outer, Tag);
    commands.apply(&mut world);
    assert_eq!((numbers::<With<Tag>>(&world), numbers::<Without<Tag>>(&world)), (vec![0], vec![1]));
}

#[test]
fn a_restore_undoes_a_run_that_filled_holes_in_other_chunks() -> Outcome {
    let mut world = small_world();
    world.register::<A>("A").copy();
    let ids = spawn_numbered(&mut world, 16);
    let (snapshot, before) = (world.snapshot()?, contents(&world));
    let mut commands = CommandBuffer::new();
    [1, 6].into_iter().for_each(|row| commands.despawn(ids[row]));
    commands.apply(&mut world);
    assert_eq!(numbers::<()>(&world)[..8], [0, 15, 2, 3, 4, 5, 14, 7]);
    world.restore(&snapshot)?;
    assert_eq!(contents(&world), before);
    Ok(())
}
