//! Where in the total order a trigger is handled, and by whom.

use shoal_ecs::{Error, Row, prelude::*};

use crate::support::*;

struct Hit(u32);

/// A world that logs each `Hit`.
fn logging_world() -> (World, Log<u32>) {
    let (mut world, log) = (small_world(), Log::new());
    let heard = log.clone();
    world.observe("log", 0, move |_, _, hit: &mut Hit| heard.push(hit.0)).unwrap();
    (world, log)
}

#[test]
fn observers_go_by_priority_and_name_and_see_each_others_changes() -> Outcome {
    let plugins = [("zone", -1, 1), ("armour", 0, 2), ("buff", 0, 3), ("alarm", 4, 4)];
    for rotation in 0..8 {
        let (mut world, log) = logging_world();
        let mut plugins = plugins;
        plugins.rotate_left(rotation / 2);
        if rotation % 2 == 1 {
            plugins.reverse();
        }
        for (name, priority, digit) in plugins {
            world.observe(name, priority, move |_, _, hit: &mut Hit| hit.0 = hit.0 * 10 + digit)?;
        }
        let target = world.spawn(());
        world.trigger(target, Hit(9))?;
        world.trigger(target, "an event of a type that nothing observes")?;
        assert_eq!(log.take(), [9123]);
    }
    Ok(())
}

#[test]
fn a_second_observer_of_one_name_is_refused() -> Outcome {
    let (mut world, log) = logging_world();
    let refused = world.observe("log", -1, |_, _, hit: &mut Hit| hit.0 = 0);
    assert_mentions(refused.unwrap_err(), &["`Hit`", "observer named `log`"]);
    world.observe("log", 0, |_, _, _: &mut Tag| {})?;
    let target = world.spawn(());
    world.trigger(target, Hit(5))?;
    assert_eq!(log.take(), [5]);
    Ok(())
}

#[test]
fn no_observer_is_called_for_a_dead_target() -> Outcome {
    let (mut world, log) = logging_world();
    world.observe("kill", -1, |world, target, hit: &mut Hit| {
        if hit.0 == 1 {
            world.trigger(target, Hit(2)).unwrap();
            world.despawn(target).unwrap();
        }
    })?;
    let target = world.spawn(());
    world.trigger(target, Hit(1))?;
    assert!(matches!(world.trigger(target, Hit(3)), Err(Error::DeadEntity(it)) if it == target));

    let mut commands = CommandBuffer::new();
    commands.trigger(target, Hit(4));
    let newborn = commands.spawn(());
    commands.trigger(newborn, Hit(5));
    let outcome = commands.apply(&mut world);
    assert_eq!((outcome.applied, outcome.skipped, log.take()), (2, 1, vec![5]));
    Ok(())
}

#[test]
fn a_recorded_trigger_is_handled_between_its_neighbours() -> Outcome {
    let (mut world, mut commands) = (small_world(), CommandBuffer::new());
    world.observe("double", 0, |world, target, Hit(_)| {
        let value = world.get::<A>(target).unwrap().0;
        world.insert_one(target, B(2 * value)).unwrap();
    })?;
    let target = commands.spawn((A(1),));
    commands.trigger(target, Hit(0));
    commands.exchange_if_present::<(B,)>(target, (A(5),));
    commands.trigger(target, Hit(0));
    assert_eq!(commands.apply(&mut world).skipped, 0);
    assert_eq!(*world.query::<&B>().single()?, B(10));
    Ok(())
}

#[test]
fn triggers_of_systems_and_parallel_loops_come_in_schedule_and_row_order() {
    fn from_loop(mut all: Query<(Entity, &A)>, mut commands: Commands) {
        all.par_for_each_with(&mut commands, |commands, (it, a)| commands.trigger(it, Hit(a.0)));
    }
    fn from_rows(Row((it, a), _): Row<(Entity, &A)>, mut commands: Commands) {
        commands.trigger(it, Hit(1000 + a.0));
    }
    for threads in [1, 4] {
        let (mut world, log) = logging_world();
        spawn_numbered(&mut world, 1000);
        let mut schedule = Schedule::new();
        schedule.add(from_rows.after(from_loop)).add(from_loop);
        on_pool(threads, || schedule.run(&mut world)).unwrap();
        assert!(log.take().into_iter().eq(0..2000));
    }
}

#[test]
fn a_hooks_trigger_waits_for_all_that_hooks_queued_and_an_observers_edits_settle_at_once() -> Outcome
{
    let mut world = small_world();
    world.on_add::<A>("announce", 0, |entity, a, commands| commands.trigger(entity, Hit(a.0)))?;
    world.on_add::<A>("require", 1, |entity, _, commands| commands.insert_one(entity, B(1)))?;
    world.on_add::<B>("require", 0, |entity, _, commands| commands.insert_one(entity, Tag))?;
    world.observe("breed", 0, |world, target, hit: &mut Hit| {
        assert!(world.has::<Tag>(target));
        if hit.0 > 0 {
            let child = world.spawn((A(hit.0 - 1),));
            assert!(world.has::<Tag>(child) && !world.has::<C>(child));
        }
        world.insert_one(target, C(0)).unwrap();
    })?;
    world.spawn((A(2),));
    assert_eq!(numbers::<With<C>>(&world), [2, 1, 0]);
    Ok(())
}

#[test]
fn a_panic_stops_neither_other_observers_nor_the_buffer() -> Outcome {
    let (mut world, log) = logging_world();
    world.observe("faulty", -1, |world, target, hit: &mut Hit| {
        if hit.0 < 10 {
            world.trigger(target, Hit(hit.0 * 10)).unwrap();
            panic!("hit {}", hit.0);
        }
    })?;
    let (target, mut commands) = (world.spawn(()), CommandBuffer::new());
    assert_eq!(panic_message(|| world.trigger(target, Hit(1))), "hit 1");
    [2, 3].into_iter().for_each(|number| commands.trigger(target, Hit(number)));
    assert_eq!(panic_message(|| commands.apply(&mut world)), "hit 2");
    world.trigger(target, Hit(40))?;
    assert_eq!(log.take(), [1, 10, 2, 20, 3, 30, 40]);
    world.validate()
}

#[test]
fn every_event_is_dropped_once_even_if_that_panics() {
    let (mut world, drops, mut commands) = (World::new(), Log::new(), CommandBuffer::new());
    let target = world.spawn(());
    world.observe("idle", 0, |_, _, _: &mut Dropper| {}).unwrap();
    commands.trigger(Entity::DEAD, drops.bomb(1));
    commands.trigger(target, drops.bomb(2));
    commands.trigger(target, drops.dropper(3));
    assert_eq!(panic_message(|| commands.apply(&mut world)), "bomb 1");
    commands.trigger(target, drops.dropper(4));
    drop(commands);
    assert_eq!(drops.take(), [1, 2, 3, 4]);
}

#[test]
fn an_observer_that_is_added_meanwhile_starts_with_the_next_trigger() -> Outcome {
    let (mut world, log) = logging_world();
    world.observe("install", -1, |world, target, _: &mut Hit| {
        if world.observe("added", -1, |_, _, hit: &mut Hit| hit.0 += 100).is_ok() {
            world.trigger(target, Hit(2)).unwrap();
        }
    })?;
    let target = world.spawn(());
    world.trigger(target, Hit(1))?;
    assert_eq!(log.take(), [1, 102]);
    Ok(())
}

#[test]
fn a_rollback_a_fork_and_a_load_repeat_what_observers_did() -> Outcome {
    fn build() -> World {
        let mut world = small_world();
        let split = |world: &mut World, target, hit: &mut Hit| {
            *world.get_mut::<u32>(target).unwrap() += hit.0;
            if hit.0.is_multiple_of(3) {
                let child = world.spawn((hit.0 / 3,));
                world.trigger(child, Hit(1)).unwrap();
            }
        };
        world.observe("split", 0, split).unwrap();
        world
    }
    fn hash_after_steps(world: &mut World) -> Result<u64, Error> {
        let mut schedule = Schedule::new();
        schedule.add(|all: Query<(Entity, &u32)>, mut commands: Commands| {
            all.iter().for_each(|(entity, &value)| commands.trigger(entity, Hit(value)));
        });
        (0..3).try_for_each(|_| schedule.run(world))?;
        world.state_hash()
    }
    let mut world = build();
    world.spawn_batch((1..20u32).map(|value| (value,)));
    let (start, mut fork, mut file) = (world.snapshot()?, world.fork()?, Vec::new());
    world.save(shoal_ecs::SaveFormat::Binary, &mut file)?;
    let expected = hash_after_steps(&mut world)?;
    assert!(world.len() > 19);

    world.restore(&start)?;
    let mut loaded = build();
    loaded.load(&file)?;
    for twin in [&mut world, &mut fork, &mut loaded] {
        assert_eq!(hash_after_steps(twin)?, expected);
    }
    Ok(())
}

#[test]
fn a_world_that_an_observer_swaps_out_goes_on_working() -> Outcome {
    let ((mut world, log), shelf) = (logging_world(), Log::new());
    let put_away = shelf.clone();
    world.observe("swap", 0, move |world, _, Tag| put_away.push(std::mem::take(world)))?;
    let target = world.spawn(());
    world.trigger(target, Tag)?;
    shelf.take()[0].trigger(target, Hit(1))?;
    assert_eq!((log.take(), world.len()), (vec![1], 0));
    Ok(())
}
