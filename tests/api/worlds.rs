//! Calls on one entity, resources, and moving entities between worlds.

use std::sync::mpsc::{Receiver, channel};

use shoal_ecs::{ComponentConfig, Error, prelude::*};

use crate::support::*;

#[test]
fn worlds_schedules_buffers_and_errors_cross_threads() {
    let (mut world, mut commands) = (World::new(), CommandBuffer::new());
    let mut schedule = Schedule::new();
    schedule.add(|_: Res<B>| ());
    commands.spawn((A(1),));
    let work = move || (commands.apply(&mut world), schedule.run(&mut world), world);
    let (_, outcome, world) = std::thread::spawn(work).join().unwrap();
    assert!(outcome.is_err() && world.len() == 1);
}

#[test]
fn insert_adds_or_replaces_and_remove_gives_back() -> Outcome {
    let (mut world, drops) = (World::new(), Log::new());
    let entity = world.spawn((A(1), drops.dropper(1)));
    world.insert(entity, (B(2), drops.dropper(2)))?;
    world.get_mut::<A>(entity)?.0 += 10;
    assert_eq!(drops.take(), [1]);
    let (dropper, a) = world.remove::<(Dropper, A)>(entity)?;
    assert_eq!((*dropper.number, a, world.remove_one::<B>(entity)?), (2, A(11), B(2)));
    assert!(drops.take().is_empty() && world.contains(entity) && !world.has::<A>(entity));
    Ok(())
}

#[test]
fn a_removal_that_fails_changes_nothing() {
    let mut world = World::new();
    let entity = world.spawn((A(1),));
    let before = (contents(&world), world.stats().archetypes.len());
    let error = world.exchange::<(A, B)>(entity, (C(1),)).unwrap_err();
    assert!(matches!(error, Error::MissingComponent { entity: named, .. } if named == entity));
    assert_mentions(error, &["0v1", "`B`"]);
    assert_eq!((contents(&world), world.stats().archetypes.len()), before);

    // A command removes whatever is there, and leaves its move plan in the cache.
    let (mut commands, other) = (CommandBuffer::new(), world.spawn((A(2),)));
    commands.remove::<(A, B)>(other);
    commands.apply(&mut world);
    assert!(world.remove::<(A, B)>(entity).is_err() && world.has::<A>(entity));
}

#[test]
fn exchange_moves_once_and_may_swap_a_type_for_itself() -> Outcome {
    let mut world = World::new();
    let entity = world.spawn((A(1), C(3)));
    assert_eq!(world.exchange::<(A,)>(entity, (B(2),))?, (A(1),));
    assert_eq!(world.exchange::<(B,)>(entity, (B(4),))?, (B(2),));
    assert_eq!(contents(&world), [(entity, None, Some(B(4)), Some(C(3)), false)]);
    assert_eq!(world.stats().archetypes.len(), 3, "no archetype in between");
    Ok(())
}

#[test]
fn a_resource_is_replaced_borrowed_and_removed() -> Outcome {
    let mut world = World::new();
    assert_eq!((world.insert_resource(A(1)), world.insert_resource(A(2))), (None, Some(A(1))));
    world.resource_mut::<A>()?.0 += 1;
    world.clear();
    assert_eq!(*world.resource::<A>()?, A(3));
    assert_eq!(world.remove_resource::<A>()?, A(3));
    assert!(matches!(world.resource::<A>(), Err(Error::MissingResource { .. })));
    assert!(world.resource_mut::<A>().is_err() && world.remove_resource::<A>().is_err());
    assert!(world.resource_scope(|_, _: &mut A| ()).is_err());
    Ok(())
}

#[test]
fn a_scoped_resource_is_absent_meanwhile_and_returns_even_after_a_panic() -> Outcome {
    let mut world = World::new();
    world.insert_resource(A(1));
    let scope = |world: &mut World, lent: &mut A| {
        lent.0 = 2;
        assert_eq!(world.insert_resource(A(9)), None);
        panic!("inside");
    };
    assert_eq!(panic_message(|| world.resource_scope(scope)), "inside");
    assert_eq!(world.resource::<A>()?, &A(2));
    Ok(())
}

#[test]
fn a_resource_that_is_only_send_reaches_systems() -> Outcome {
    fn receive(inbox: ResMut<Receiver<u32>>, mut commands: Commands) {
        commands.spawn_batch(inbox.try_iter().map(|number| (A(number),)));
    }

    let (mut world, (sender, receiver)) = (small_world(), channel::<u32>());
    world.insert_resource(receiver);
    (1..4).for_each(|number| sender.send(number).unwrap());
    assert_eq!(world.resource_mut::<Receiver<u32>>()?.recv(), Ok(1));
    on_pool(2, || Schedule::new().add(receive).add(receive).run(&mut world))?;
    assert_eq!(numbers::<()>(&world), [2, 3]);
    Ok(())
}

#[test]
fn transfer_moves_values_and_enable_bits_between_unlike_worlds() -> Outcome {
    let (mut here, mut there, drops) = (small_world(), World::new(), Log::new());
    here.configure(ComponentConfig::<B>::new().switchable().sparse())?;
    there.configure(ComponentConfig::<Dropper>::new().sparse())?;
    there.configure(ComponentConfig::<B>::new().switchable())?;
    let entity = here.spawn((A(1), B(2), drops.dropper(3)));
    here.set_enabled::<B>(entity, false)?;
    let arrived = here.transfer(entity, &mut there)?;
    assert_eq!(contents(&there), [(arrived, Some(A(1)), Some(B(2)), None, false)]);
    assert!(contents(&here).is_empty() && !there.is_enabled::<B>(arrived)?);
    drop(here);
    assert!(drops.take().is_empty());
    drop(there);
    assert_eq!(drops.take(), [3]);
    Ok(())
}

#[test]
fn transfer_where_pairs_old_handles_with_new_in_iteration_order() {
    let (mut here, mut there) = (small_world(), small_world());
    let mut leaving = vec![here.spawn(())];
    leaving.extend(spawn_numbered(&mut here, 6));
    here.spawn((A(9), Tag));
    there.spawn((B(0),));
    let (old, new): (Vec<_>, Vec<_>) =
        here.transfer_where::<Without<Tag>>(&mut there).into_iter().unzip();
    assert_eq!((old, numbers::<()>(&here)), (leaving, vec![9]));
    let arrived = new.iter().map(|&entity| copy_of(&there, entity));
    assert!(arrived.eq([None].into_iter().chain((0..6).map(|i| Some(A(i))))));
}
