//! Named hooks have one order, whenever and in whatever order they were added.

use shoal_ecs::{ComponentConfig, prelude::*};

use crate::support::*;

fn hook_all<T: Send + Sync + 'static>(
    world: &mut World,
    (name, priority): (&'static str, i32),
    (label, log): (&'static str, &Log<String>),
) -> Outcome {
    let (added, replaced, removed) = (log.clone(), log.clone(), log.clone());
    world.on_add::<T>(name, priority, move |_, _, _| added.push(format!("+{name}{label}")))?;
    world.on_replace::<T>(name, priority, move |_, _, _, _| {
        replaced.push(format!(">{name}{label}"));
    })?;
    world.on_remove::<T>(name, priority, move |_, _, _| removed.push(format!("-{name}{label}")))
}

#[test]
fn four_plugins_in_every_order_give_one_order_of_calls() -> Outcome {
    let plugins: [fn(&mut World, &Log<String>) -> Outcome; 4] = [
        |world, log| {
            let (added, removed) = (log.clone(), log.clone());
            let config = ComponentConfig::<A>::new()
                .sparse()
                .on_add(move |_, _, _| added.push("+own".into()))
                .on_remove(move |_, _, _| removed.push("-own".into()));
            world.configure(config).map(drop)
        },
        |world, log| {
            world.configure(ComponentConfig::<B>::new())?;
            hook_all::<B>(world, ("net", 0), ("B", log))?;
            hook_all::<A>(world, ("net", 0), ("A", log))
        },
        |world, log| hook_all::<A>(world, ("audio", 0), ("A", log)),
        |world, log| hook_all::<B>(world, ("physics", -1), ("B", log)),
    ];
    for mut choice in 0..24 {
        let (mut world, log, mut left) = (small_world(), Log::new(), plugins.to_vec());
        while !left.is_empty() {
            let count = left.len();
            left.remove(choice % count)(&mut world, &log)?;
            choice /= count;
        }
        let entity = world.spawn((A(0), B(0)));
        assert_eq!(log.take().join(" "), "+own +audioA +netA +physicsB +netB");
        world.insert(entity, (B(1), A(1)))?;
        assert_eq!(log.take().join(" "), ">physicsB >netB >audioA >netA");
        world.despawn(entity)?;
        assert_eq!(log.take().join(" "), "-own -audioA -netA -physicsB -netB");
    }
    Ok(())
}

#[test]
fn a_late_hook_hears_of_edits_that_had_taken_short_paths() -> Outcome {
    for config in [ComponentConfig::<B>::new(), ComponentConfig::new().sparse()] {
        let (mut world, log) = (small_world(), Log::new());
        world.configure(config)?;
        let churn = |world: &mut World| {
            let entity = world.spawn((A(0),));
            for _ in 0..3 {
                world.insert_one(entity, B(0))?;
                world.remove_one::<B>(entity)?;
            }
            let batch: Vec<_> = world.spawn_batch([(B(0),); 4]).collect();
            let mut commands = CommandBuffer::new();
            batch[..2].iter().for_each(|&entity| commands.despawn(entity));
            commands.apply(world);
            world.clear();
            world.validate()
        };
        churn(&mut world)?;
        hook_all::<B>(&mut world, ("", 0), ("", &log))?;
        churn(&mut world)?;
        assert_eq!(log.take().concat(), "+-+-+-++++----");
    }
    Ok(())
}

#[test]
fn a_hook_that_a_command_adds_hears_of_the_commands_after_it() {
    let (mut world, log, mut commands) = (small_world(), Log::new(), CommandBuffer::new());
    let (entities, heard) = (spawn_numbered(&mut world, 6), log.clone());
    entities[..3].iter().for_each(|&entity| commands.despawn(entity));
    commands.run(move |world| {
        world.on_remove::<A>("late", 0, move |_, a, _| heard.push(a.0)).unwrap();
    });
    entities[3..].iter().for_each(|&entity| commands.despawn(entity));
    commands.apply(&mut world);
    assert_eq!(log.take(), [3, 4, 5]);
}

#[test]
fn a_second_hook_of_one_name_is_refused_and_never_called() -> Outcome {
    let mut world = World::new();
    world.on_add::<A>("audio", 0, |entity, _, commands| commands.insert_one(entity, Tag))?;
    let refused = world.on_add::<A>("audio", 1, |entity, _, commands| commands.despawn(entity));
    assert_mentions(refused.unwrap_err(), &["`A`", "`on_add` hook named `audio`", "its own name"]);
    assert!(world.on_add::<(A, B)>("audio", 0, |_, _, _| {}).is_err());
    world.spawn((A(7),));
    assert_eq!(numbers::<With<Tag>>(&world), [7]);
    Ok(())
}

#[test]
fn hooks_are_no_state_and_go_with_a_fork() -> Outcome {
    let (mut world, log) = (World::new(), Log::new());
    world.spawn((1u32,));
    let (before, hash) = (world.snapshot()?, world.state_hash()?);
    hook_all::<u32>(&mut world, ("first", 0), ("", &log))?;
    assert_eq!(world.state_hash()?, hash);
    world.restore(&before)?;
    let mut fork = world.fork()?;
    hook_all::<u32>(&mut fork, ("second", 0), ("", &log))?;
    world.clear();
    fork.clear();
    assert_eq!(log.take(), ["-first", "-first", "-second"]);
    Ok(())
}
