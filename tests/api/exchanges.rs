//! The deferred exchange that is skipped unless the entity has what it removes.

use shoal_ecs::{ComponentConfig, prelude::*};

use crate::support::*;

fn apply(commands: &mut CommandBuffer, world: &mut World) -> (usize, usize) {
    let outcome = commands.apply(world);
    (outcome.applied, outcome.skipped)
}

#[test]
fn it_needs_all_that_it_removes_whether_in_tables_or_sparse() -> Outcome {
    for config in [ComponentConfig::<B>::new(), ComponentConfig::new().sparse()] {
        let (mut world, mut commands, drops) = (World::new(), CommandBuffer::new(), Log::new());
        world.configure(config)?;
        let [partial, whole] = [world.spawn((A(0),)), world.spawn((A(1), B(1)))];
        let targets = [partial, whole, whole, partial, Entity::DEAD];
        for (number, target) in (0..).zip(targets) {
            commands.exchange_if_present::<(A, B)>(target, (drops.dropper(number),));
        }
        assert_eq!((apply(&mut commands, &mut world), drops.take()), ((1, 4), vec![0, 2, 3, 4]));
        assert_eq!(*world.get::<Dropper>(whole)?.number, 1);
        assert_eq!((numbers::<Without<Dropper>>(&world), world.has::<B>(whole)), (vec![0], false));
    }
    Ok(())
}

#[test]
fn it_is_still_skipped_after_a_plain_exchange_of_the_same_types() {
    let (mut world, mut commands) = (World::new(), CommandBuffer::new());
    let entities = spawn_numbered(&mut world, 4);
    for pair in entities.chunks(2) {
        commands.exchange::<(B,)>(pair[0], (Tag,));
        commands.exchange_if_present::<(B,)>(pair[1], (Tag,));
    }
    assert_eq!(apply(&mut commands, &mut world), (2, 2));
    assert_eq!(numbers::<With<Tag>>(&world), [0, 2]);
}

#[test]
fn a_skip_makes_no_archetype() {
    let (mut world, mut commands) = (World::new(), CommandBuffer::new());
    commands.exchange_if_present::<(B,)>(world.spawn((A(0),)), (C(0),));
    assert_eq!(apply(&mut commands, &mut world), (0, 1));
    world.spawn((A(1), Tag));
    world.spawn((A(2), C(2)));
    assert_eq!(numbers::<()>(&world), [0, 1, 2]);
}

#[test]
fn it_sees_what_earlier_commands_and_their_hooks_did_to_a_pending_entity() -> Outcome {
    let (mut world, mut commands, calls) = (World::new(), CommandBuffer::new(), Log::new());
    let log = calls.clone();
    world.configure(ComponentConfig::<B>::new().on_add(move |entity, b, commands| {
        log.push(b.0);
        if b.0 == 1 {
            commands.insert_one(entity, A(0));
        }
    }))?;
    let pending = commands.spawn((A(0),));
    (1..=3).for_each(|number| commands.exchange_if_present::<(A,)>(pending, (B(number),)));
    assert_eq!((apply(&mut commands, &mut world), calls.take()), ((3, 1), vec![1]));
    assert_eq!(world.query::<(&B, Has<A>)>().single()?, (&B(2), false));
    Ok(())
}

#[test]
fn a_parallel_loop_equals_direct_exchanges_in_row_order() -> Outcome {
    let populate = || {
        let mut world = small_world();
        let entities = spawn_numbered(&mut world, 300);
        for (number, &entity) in entities.iter().enumerate() {
            match number % 11 {
                0 => {}
                1 => world.insert(entity, (B(0), Tag)).unwrap(),
                _ => world.insert_one(entity, B(0)).unwrap(),
            }
        }
        (world, entities)
    };
    let ((mut direct, entities), mut applied) = (populate(), 0);
    let contact = move |a: &A| entities[(a.0 * 7 % 200) as usize];
    for a in numbers::<()>(&direct).into_iter().map(A) {
        applied += u64::from(direct.exchange::<(B,)>(contact(&a), (C(a.0),)).is_ok());
    }
    assert!((150..200).contains(&applied));

    let infect = move |mut all: Query<&A>, mut commands: Commands| {
        all.par_for_each_with(&mut commands, |commands, a| {
            commands.exchange_if_present::<(B,)>(contact(a), (C(a.0),));
        });
    };
    for threads in [1, 3] {
        let (mut world, mut schedule) = (populate().0, Schedule::new());
        on_pool(threads, || schedule.add(infect.clone()).run(&mut world))?;
        assert_eq!(contents(&world), contents(&direct));
        let counts = schedule.stats().map(|it| (it.commands_applied, it.commands_skipped));
        assert_eq!(Vec::from_iter(counts), [(applied, 300 - applied)]);
    }
    Ok(())
}

#[test]
fn a_bad_bundle_is_refused_even_where_it_would_be_skipped() {
    let (mut world, mut commands) = (World::new(), CommandBuffer::new());
    commands.exchange_if_present::<(A,)>(world.spawn(()), (B(0), B(1)));
    assert_mentions(panic_message(|| commands.apply(&mut world)), &["`B` twice"]);
}
