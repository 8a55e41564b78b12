//! No safe program gets two borrows of a value of which one writes.

use std::mem;

use shoal_ecs::{ComponentConfig, Error, QueryData, QueryFilter, prelude::*};

use crate::support::*;

fn assert_refused<D: QueryData + 'static>() {
    let mut world = small_world();
    let entity = world.spawn((A(1), B(2)));
    let entry_points: [&dyn Fn(&mut World); 6] = [
        &|world| world.query_mut::<D>().into_iter().for_each(drop),
        &|world| world.query_mut::<D>().for_each(drop),
        &|world| drop(world.query_mut::<D>().get_mut(entity)),
        &|world| world.query_mut::<D>().chunks(drop),
        &|world| world.query_mut::<D>().par_for_each(drop),
        &|world| world.query_mut::<D>().par_chunks(drop),
    ];
    for enter in entry_points {
        assert_mentions(panic_message(|| enter(&mut world)), &["borrows `A` mutably", "keep only"]);
    }
    let refusal = Schedule::new().add((|_: Query<D>| ()).named("greedy")).run(&mut world);
    assert_mentions(refusal.unwrap_err(), &["`greedy`", "borrows `A` mutably"]);
    assert_eq!(copy_of(&world, entity), Some(A(1)));
}

#[test]
fn a_query_that_aliases_itself_is_refused_at_every_entry_point() {
    assert_refused::<(&mut A, &A)>();
    assert_refused::<(&A, (&B, Option<Mut<A>>))>();
    assert_refused::<(&mut A, &mut A)>();
}

#[test]
fn aliasing_is_refused_before_any_entity_has_the_type() {
    let message = panic_message(|| World::new().query_mut::<(&mut A, &A)>().count());
    assert_mentions(message, &["`A`"]);
}

/// Whether two queries conflict, which one system and two systems must agree on.
fn conflict<D, F, E, G>(world: &mut World) -> bool
where
    D: QueryData + 'static,
    F: QueryFilter,
    E: QueryData + 'static,
    G: QueryFilter,
{
    let together = Schedule::new().add(|_: Query<D, F>, _: Query<E, G>| ()).run(world);
    let apart = Schedule::new().add(|_: Query<D, F>| ()).add(|_: Query<E, G>| ()).plan(world);
    assert_eq!(together.is_err(), !apart.unwrap().ambiguities().is_empty());
    together.is_err()
}

#[test]
fn optional_and_or_terms_prove_no_disjointness() {
    let world = &mut World::new();
    assert!(conflict::<(&mut B, Option<&A>), (), &mut B, Without<A>>(world));
    assert!(conflict::<(&mut B, Has<A>), (), &mut B, Without<A>>(world));
    assert!(conflict::<&mut B, Or<(With<A>, With<C>)>, &mut B, Without<A>>(world));
    assert!(conflict::<&mut B, With<A>, &B, Or<(Without<A>, With<C>)>>(world));
}

#[test]
fn with_beside_without_is_disjoint() {
    let world = &mut World::new();
    assert!(!conflict::<&mut B, With<A>, &mut B, Without<A>>(world));
    assert!(!conflict::<(&mut B, &A), (), &mut B, (With<C>, Without<A>)>(world));
}

#[test]
fn presence_tests_and_shared_reads_never_conflict() {
    let world = &mut World::new();
    assert!(!conflict::<&mut A, (), Has<A>, With<A>>(world));
    assert!(!conflict::<&A, (), &A, Changed<A>>(world));
}

#[test]
fn sparse_presence_and_enable_bits_prove_no_disjointness() -> Outcome {
    let world = &mut World::new();
    world.configure(ComponentConfig::<A>::new().sparse())?;
    world.configure(ComponentConfig::<C>::new().switchable())?;
    assert!(conflict::<&mut B, With<A>, &mut B, Without<A>>(world));
    assert!(conflict::<&mut B, Enabled<C>, &mut B, Disabled<C>>(world));
    assert!(conflict::<Switch<C>, (), Entity, Enabled<C>>(world));
    Ok(())
}

#[test]
fn a_change_filter_is_a_read_but_may_share_a_query_with_the_write() -> Outcome {
    let world = &mut World::new();
    assert!(conflict::<Entity, Changed<A>, &mut A, ()>(world));
    assert!(conflict::<Entity, Added<A>, Mut<A>, ()>(world));
    world.spawn((A(1),));
    Schedule::new().add(|mut q: Query<&mut A, Changed<A>>| q.for_each(|a| a.0 += 1)).run(world)?;
    assert_eq!(numbers::<()>(world), [2]);
    Ok(())
}

#[test]
fn get_many_mut_refuses_one_entity_twice() -> Outcome {
    let mut world = World::new();
    let (x, y) = (world.spawn((A(1),)), world.spawn((A(2), Tag)));
    let mut query = world.query_mut::<&mut A>();
    assert!(matches!(query.get_many_mut([x, y, x]), Err(Error::RepeatedEntity(e)) if e == x));
    let [first, second] = query.get_many_mut([x, y])?;
    mem::swap(first, second);
    assert_eq!(numbers::<()>(&world), [2, 1]);
    Ok(())
}

fn add_b_to_a(mut query: Query<(&mut A, &B)>, step: Res<C>) {
    query.for_each(|(a, b)| a.0 += b.0 * step.0);
}

/// Worlds with the same history, but other component ids, columns and resource slots.
fn mirrored_worlds() -> (World, World) {
    let (mut first, mut second) = (World::new(), World::new());
    first.insert_resource(C(1));
    first.spawn((A(1), B(10)));
    second.insert_resource(Tag);
    second.insert_resource(C(2));
    second.spawn((B(100), A(2)));
    (first, second)
}

#[test]
fn a_schedule_moves_between_worlds() -> Outcome {
    let (mut first, mut second) = mirrored_worlds();
    let mut schedule = Schedule::new();
    schedule.add(add_b_to_a);
    schedule.run(&mut first)?;
    schedule.run(&mut second)?;
    mem::swap(&mut first, &mut second);
    schedule.run(&mut second)?;
    assert_eq!((numbers::<()>(&second), numbers::<()>(&first)), (vec![21], vec![202]));
    Ok(())
}

#[test]
fn a_schedule_works_out_conflicts_anew_for_each_world() -> Outcome {
    let mut schedule = Schedule::new();
    schedule.add(|_: Query<&mut B, With<A>>, _: Query<&mut B, Without<A>>| ());
    let mut sparse = World::new();
    sparse.configure(ComponentConfig::<A>::new().sparse())?;
    let mut plain = World::new();
    schedule.run(&mut plain)?;
    assert_mentions(schedule.run(&mut sparse).unwrap_err(), &["both use `B`"]);
    schedule.run(&mut plain)
}

#[test]
fn a_world_that_is_replaced_during_a_run_is_bound_anew() -> Outcome {
    let (mut world, mut other) = mirrored_worlds();
    let mut schedule = Schedule::new();
    schedule.add(add_b_to_a).add(move |world: &mut World| mem::swap(world, &mut other));
    schedule.add(add_b_to_a).run(&mut world)?;
    assert_eq!(numbers::<()>(&world), [202]);
    schedule.run(&mut world)?;
    assert_eq!(numbers::<()>(&world), [21]);
    Ok(())
}

#[test]
fn a_buffer_moves_between_worlds_even_half_way() {
    let (mut first, second) = mirrored_worlds();
    let entity = first.query::<Entity>().single().unwrap();
    let mut commands = CommandBuffer::new();
    commands.insert(entity, (C(1), A(5)));
    commands.run(move |world| *world = second);
    commands.insert(entity, (C(2), A(6)));
    assert_eq!(commands.apply(&mut first).applied, 3);
    assert_eq!(contents(&first), [(entity, Some(A(6)), Some(B(100)), Some(C(2)), false)]);
}

#[test]
#[expect(clippy::forget_non_drop, reason = "it must stay harmless if they ever gain destructors")]
fn forgetting_queries_and_iterators_harms_nothing() -> Outcome {
    let mut world = small_world();
    mem::forget(world.spawn_batch((0..9).map(|i| (A(i),))));
    let mut items = world.query_mut::<Mut<A>>().into_iter();
    mem::forget(items.next());
    mem::forget(items);
    mem::forget(world.query::<&A>().iter());
    let forgetful = |query: Query<&mut A>, mut commands: Commands| {
        commands.spawn((A(9),));
        mem::forget((query, commands));
    };
    Schedule::new().add(forgetful).run(&mut world)?;
    world.query_mut::<&mut A>().for_each(|a| a.0 += 1);
    assert_eq!(numbers::<()>(&world), Vec::from_iter(1..=10));
    world.validate()
}

#[test]
fn threads_that_share_a_world_may_refresh_one_cached_query_at_once() {
    let mut world = World::new();
    for round in 1..=8 {
        let entity = world.spawn((A(1),));
        crate::sizes::add_markers(&mut world, entity, round);
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| assert_eq!(numbers::<()>(&world).len(), round));
            }
        });
    }
}

#[cfg(feature = "save")]
#[test]
fn a_save_that_holds_one_type_under_two_names_is_refused() -> Outcome {
    for sparse in [true, false] {
        let (mut world, mut writer, mut save) = (World::new(), World::new(), Vec::new());
        // The built-in name `u32` still stands beside the new one.
        world.register::<u32>("Count").pod();
        writer.register::<i32>("Count").pod();
        if sparse {
            world.configure(ComponentConfig::<u32>::new().sparse())?;
            writer.configure(ComponentConfig::<u32>::new().sparse())?;
            writer.configure(ComponentConfig::<i32>::new().sparse())?;
        }
        writer.spawn((1u32, 2i32));
        writer.save(shoal_ecs::SaveFormat::Binary, &mut save)?;
        assert!(world.load(&save).is_err() && world.merge_scene(&save).is_err());
        assert!(contents(&world).is_empty());
    }
    Ok(())
}
