//! Sparse components and enable bits: the two ways to change an entity without moving its row.

use shoal_ecs::{ComponentConfig, prelude::*};

use crate::support::*;

fn with_sparse_b() -> (World, Vec<Entity>) {
    let mut world = small_world();
    world.configure(ComponentConfig::<B>::new().sparse()).unwrap();
    let entities = spawn_numbered(&mut world, 6);
    [4, 1, 2].into_iter().for_each(|i| world.insert_one(entities[i], B(i as u32 * 10)).unwrap());
    (world, entities)
}

#[test]
fn a_sparse_component_moves_no_row_and_drives_the_queries_that_need_it() -> Outcome {
    let (mut world, entities) = with_sparse_b();
    assert_eq!((numbers::<()>(&world), world.stats().archetypes.len()), (Vec::from_iter(0..6), 2));
    assert_eq!(numbers::<With<B>>(&world), [4, 1, 2]);
    assert_eq!(numbers::<Without<B>>(&world), [0, 3, 5]);
    assert_eq!(numbers::<Or<(With<B>, With<C>)>>(&world), [1, 2, 4]);
    assert_eq!(world.remove_one::<B>(entities[4])?, B(40));
    assert!(world.remove::<(A, B)>(entities[4]).is_err() && world.has::<A>(entities[4]));
    assert_eq!(numbers::<With<B>>(&world), [2, 1]);
    Ok(())
}

#[test]
fn sparse_data_lines_up_with_table_data_in_every_loop() {
    let (mut world, _) = with_sparse_b();
    on_pool(2, || world.query_mut::<(&A, &mut B)>().par_for_each(|(a, b)| b.0 += a.0));
    world.query_mut::<(&mut A, Option<&B>, Has<B>)>().chunks(|(a, b, has_b)| {
        assert_eq!(b.is_some(), has_b);
        a.iter_mut().zip(b.unwrap_or_default()).for_each(|(a, b)| a.0 = b.0);
    });
    assert_eq!(numbers::<()>(&world), [0, 11, 22, 3, 44, 5]);
}

#[test]
fn the_next_holder_of_a_slot_inherits_no_sparse_value() -> Outcome {
    let (mut world, entities) = with_sparse_b();
    world.despawn(entities[1])?;
    let heir = world.spawn((A(9),));
    assert!(heir.index() == entities[1].index() && !world.has::<B>(heir));
    world.insert_one(heir, B(0))?;
    assert!(world.get::<B>(entities[1]).is_err());
    world.validate()
}

#[test]
fn a_query_made_before_a_type_was_configured_sparse_finds_it() -> Outcome {
    let mut world = World::new();
    let entity = world.spawn((A(1),));
    assert!(numbers::<With<B>>(&world).is_empty());
    world.configure(ComponentConfig::<B>::new().sparse())?;
    world.insert_one(entity, B(0))?;
    assert_eq!(numbers::<With<B>>(&world), [1]);
    Ok(())
}

#[test]
fn an_enable_bit_follows_its_value_and_only_its_own_filters_see_it() -> Outcome {
    for config in [ComponentConfig::<A>::new(), ComponentConfig::new().sparse()] {
        let (mut world, mut commands) = (small_world(), CommandBuffer::new());
        world.configure(config.switchable())?;
        let entities = spawn_numbered(&mut world, 6);
        world.set_enabled::<A>(entities[0], false)?;
        commands.set_enabled::<A>(entities[5], false);
        commands.set_enabled::<A>(world.spawn(()), false);
        assert_eq!(commands.apply(&mut world).skipped, 1);
        assert_eq!(numbers::<Disabled<A>>(&world), [0, 5]);
        assert_eq!(numbers::<Enabled<A>>(&world), [1, 2, 3, 4]);
        assert_eq!(numbers::<With<A>>(&world).len(), 6);

        world.despawn(entities[0])?;
        world.insert(entities[5], (A(50), Tag))?;
        world.spawn((A(6),));
        assert_eq!(numbers::<Disabled<A>>(&world), [50]);
        world.exchange::<(A,)>(entities[5], (A(51),))?;
        assert!(world.is_enabled::<A>(entities[5])?, "a new value starts switched on");
    }
    Ok(())
}

#[test]
fn pieces_of_a_parallel_loop_switch_neighbouring_bits() -> Outcome {
    let mut world = small_world();
    world.configure(ComponentConfig::<A>::new().switchable())?;
    spawn_numbered(&mut world, 200);
    let mut query = world.query_mut::<(&A, Switch<A>)>().filtered::<Enabled<A>>();
    on_pool(3, || {
        query.set_batch_size(5).par_for_each(|(a, mut bit)| bit.set_enabled(a.0 % 3 == 0))
    });
    assert_eq!(numbers::<Enabled<A>>(&world), Vec::from_iter((0..200).step_by(3)));
    world.query_mut::<Switch<A>>().chunks(|mut bits| bits.set_enabled(true));
    assert!(world.query_mut::<Switch<A>>().iter().all(|enabled| enabled));
    Ok(())
}

#[test]
fn a_stale_handle_takes_nothing_from_the_new_holder_of_its_slot() -> Outcome {
    let mut world = World::new();
    world.configure(ComponentConfig::<B>::new().sparse())?;
    let [stale, other] = [1, 2].map(|i| world.spawn((B(i),)));
    // The first removal leaves the short path ready for the second.
    world.remove_one::<B>(other)?;
    world.despawn(stale)?;
    let holder = world.spawn((B(3),));
    assert_eq!(holder.index(), stale.index());
    assert!(world.remove_one::<B>(stale).is_err());
    assert_eq!(copy_of(&world, holder), Some(B(3)));
    Ok(())
}

#[test]
fn long_runs_of_neighbours_line_up_wherever_they_end() -> Outcome {
    for gap in [1, 15, 16, 17, 32, 70] {
        let mut world = World::new();
        world.configure(ComponentConfig::<B>::new().sparse())?;
        for (entity, number) in spawn_numbered(&mut world, 600).into_iter().zip(0..) {
            if number != gap {
                world.insert_one(entity, B(number))?;
            }
        }
        let mut lengths = Vec::new();
        world.query::<(&A, &B)>().chunks(|(a, b)| {
            assert!(a.iter().map(|a| a.0).eq(b.iter().map(|b| b.0)));
            lengths.push(a.len() as u32);
        });
        assert_eq!(lengths, [gap, 599 - gap]);
    }
    Ok(())
}

#[test]
fn a_query_of_one_sparse_type_sweeps_the_set_itself() -> Outcome {
    let (mut world, entities) = with_sparse_b();
    world.track_changes::<B>();
    world.insert_one(entities[1], Tag)?;
    let before = world.checkpoint();
    let mut spans = Vec::new();
    world.query::<(Entity, &B)>().chunks(|(all, b)| spans.push((all.to_vec(), b.to_vec())));
    assert_eq!(spans, [([4, 1, 2].map(|i| entities[i]).to_vec(), vec![B(40), B(10), B(20)])]);
    world.query_mut::<Mut<B>>().for_each(|mut b| {
        if b.0 == 10 {
            b.0 += 1;
        }
    });
    let changed = world.query::<(Entity, &B)>().filtered::<Changed<B>>().since(before);
    assert_eq!(changed.single()?, (entities[1], &B(11)));
    assert!(changed.iter().eq([(entities[1], &B(11))]));
    world.sort_by_key::<&B, _>(|b| std::cmp::Reverse(b.0));
    assert_eq!(numbers::<Without<Tag>>(&world), [0, 5, 4, 3, 2]);
    world.validate()
}

#[test]
fn holders_are_found_while_they_go_from_far_apart_to_everywhere() -> Outcome {
    let mut world = World::new();
    world.configure(ComponentConfig::<B>::new().sparse())?;
    let all = spawn_numbered(&mut world, 10_000);
    let mut holders = std::collections::BTreeSet::new();
    for turn in 0..120 {
        let number = (9999 + turn * 3877) % 10_000;
        world.insert_one(all[number as usize], B(number))?;
        holders.insert(number);
        if turn % 3 == 2 {
            let first = holders.pop_first().unwrap();
            match turn % 2 {
                0 => assert_eq!(world.remove_one::<B>(all[first as usize])?, B(first)),
                _ => world.despawn(all[first as usize])?,
            }
        }
        if turn % 50 == 7 {
            world.shrink_to_fit();
        }
        assert!(holders.iter().all(|&it| copy_of(&world, all[it as usize]) == Some(B(it))));
        assert_eq!(world.query::<&B>().count(), holders.len());
    }
    assert_eq!(numbers::<Without<B>>(&world).len(), world.len() - holders.len());
    world.validate()
}
