//! Observers that trigger more: their order, long cascades, and endless ones.

use shoal_ecs::prelude::*;

use crate::support::*;

#[test]
fn a_cascade_goes_depth_first_after_all_the_observers_of_each_trigger() -> Outcome {
    let (mut world, log) = (World::new(), Log::new());
    for (name, digit) in [("left", 1), ("right", 2)] {
        let log = log.clone();
        world.observe(name, 0, move |world, target, path: &mut u32| {
            if *path < 100 {
                world.trigger(target, *path * 10 + digit).unwrap();
            }
            log.push(*path);
        })?;
    }
    let target = world.spawn(());
    world.trigger(target, 9u32)?;
    assert_eq!(log.take(), [9, 91, 911, 912, 92, 921, 922].map(|path| [path; 2]).concat());
    Ok(())
}

#[test]
fn a_cascade_through_every_entity_of_a_large_world_uses_no_stack() {
    struct Next(Entity);
    let chain = || {
        let mut world = World::new();
        let pass_on = |world: &mut World, target, &mut steps: &mut u32| {
            match world.get::<Next>(target) {
                Ok(&Next(next)) => world.trigger(next, steps + 1).unwrap(),
                Err(_) => _ = world.insert_resource(steps),
            };
        };
        world.observe("pass on", 0, pass_on).unwrap();
        let last = world.spawn(());
        let first = (0..100_000).fold(last, |next, _| world.spawn((Next(next),)));
        world.trigger(first, 0u32).unwrap();
        world.remove_resource::<u32>().unwrap()
    };
    let thread = std::thread::Builder::new().stack_size(256 << 10).spawn(chain);
    assert_eq!(thread.unwrap().join().unwrap(), 100_000);
}

#[test]
fn an_endless_cascade_is_cut_off_and_spares_other_triggers() -> Outcome {
    struct Echo;
    // The first meets the limit on depth, and the second that on waiting triggers.
    for (fan_out, handled) in [(1, 65_538), (1000, 1050)] {
        let mut world = World::new();
        world.insert_resource(0u32);
        world.observe("echo", 0, move |world, target, Echo| {
            *world.resource_mut::<u32>().unwrap() += 1;
            (0..fan_out).for_each(|_| world.trigger(target, Echo).unwrap());
        })?;
        world.observe("tag", 0, |world, target, Tag| world.insert_one(target, Tag).unwrap())?;
        world.on_add::<A>("start", 0, |entity, _, commands| {
            commands.trigger(entity, Echo);
            commands.trigger(entity, Tag);
        })?;
        let message = panic_message(|| world.spawn((A(1),)));
        assert_mentions(message, &["without end", "`Echo`", "already handled"]);
        assert_eq!(numbers::<With<Tag>>(&world), [1]);

        let next = world.spawn(());
        world.trigger(next, Tag)?;
        assert!(world.has::<Tag>(next));
        assert_eq!(*world.resource::<u32>()?, handled);
    }
    Ok(())
}

#[test]
fn a_cascade_that_spawns_without_end_is_cut_off_under_its_systems_name() -> Outcome {
    let mut world = World::new();
    world.on_add::<A>("announce", 0, |entity, _, commands| commands.trigger(entity, Tag))?;
    world.observe("breed", 0, |world, _, Tag| _ = world.spawn((A(0),)))?;
    let mut schedule = Schedule::new();
    schedule.add((|mut commands: Commands| _ = commands.spawn((A(0),))).named("seed"));
    assert_mentions(panic_message(|| schedule.run(&mut world)), &["`seed`", "without end"]);
    world.validate()
}
