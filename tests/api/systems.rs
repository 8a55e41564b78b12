//! System parameters, state and errors.

use std::time::Duration;

use shoal_ecs::{Error, prelude::*};

use crate::support::*;

fn count_runs(mut local: Local<u32>, mut by_ten: Local<u32>, mut commands: Commands) {
    *local += 1;
    *by_ten += 10;
    commands.spawn((A(*local + *by_ten),));
}

#[test]
fn a_local_lives_in_the_world_under_the_names_of_its_schedule_and_system() -> Outcome {
    let (mut world, mut other, mut schedule) = (World::new(), World::new(), Schedule::new());
    schedule.add(count_runs).run(&mut world)?;
    schedule.run(&mut other)?;
    Schedule::new().add(count_runs).add(count_runs).run(&mut world)?;
    Schedule::named("other").add(count_runs).run(&mut world)?;
    schedule.run(&mut world)?;
    assert_eq!(
        (numbers::<()>(&world), numbers::<()>(&other)),
        (vec![11, 22, 11, 11, 33], vec![11])
    );
    Ok(())
}

#[test]
fn functions_of_one_short_name_keep_separate_locals() -> Outcome {
    mod elsewhere {
        pub fn count_runs(mut local: shoal_ecs::Local<u32>) {
            *local += 100;
        }
    }

    let mut world = World::new();
    Schedule::new().add(elsewhere::count_runs).add(count_runs).run(&mut world)?;
    assert_eq!(numbers::<()>(&world), [11]);
    Ok(())
}

#[test]
fn a_scratch_lives_in_the_schedule() -> Outcome {
    fn note_capacity(mut buffer: Scratch<Vec<u8>>, mut commands: Commands) {
        commands.spawn((A(buffer.capacity() as u32),));
        buffer.reserve_exact(64);
    }

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    schedule.add(note_capacity).run(&mut World::new())?;
    schedule.run(&mut world)?;
    Schedule::new().add(note_capacity).run(&mut world)?;
    assert_eq!(numbers::<()>(&world), [64, 0]);
    Ok(())
}

#[test]
fn optional_resources_and_nested_tuples_are_parameters() -> Outcome {
    fn add((sum, (term,)): (Option<ResMut<A>>, (Option<Res<B>>,))) {
        sum.into_iter().for_each(|mut sum| sum.0 += term.as_ref().map_or(1, |term| term.0));
    }

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    schedule.add(add).run(&mut world)?;
    world.insert_resource(A(0));
    schedule.run(&mut world)?;
    world.insert_resource(B(10));
    schedule.run(&mut world)?;
    assert_eq!(world.resource::<A>()?, &A(11));
    Ok(())
}

#[test]
fn a_system_narrows_its_query_by_presence() -> Outcome {
    fn split(mut query: Query<&mut A, Without<B>>) {
        query.reborrow().filtered::<With<Tag>>().for_each(|a| a.0 += 10);
        query.for_each(|a| a.0 += 1);
    }

    let mut world = World::new();
    world.spawn((A(0),));
    world.spawn((A(0), Tag));
    world.spawn((A(0), Tag, B(0)));
    Schedule::new().add(split).run(&mut world)?;
    assert_eq!(numbers::<()>(&world), [1, 11, 0]);
    Ok(())
}

#[test]
fn errors_stop_nothing_and_come_back_in_schedule_order() {
    fn parse(mut commands: Commands) -> Result<(), std::num::ParseIntError> {
        commands.spawn((A(1),));
        "x".parse::<u8>().map(drop)
    }
    fn starved(_: Res<C>) {}
    fn exclusive(world: &mut World) -> Outcome {
        world.despawn(Entity::DEAD)
    }

    let (mut world, mut schedule) = (small_world(), Schedule::new());
    schedule.add(starved.after(parse)).add(parse).add(exclusive).add(count_runs);
    schedule.add((|| Err("plain text")).named("early").priority(-1));
    let Err(Error::Systems(failures)) = on_pool(3, || schedule.run(&mut world)) else {
        panic!("four systems fail")
    };
    let names: Vec<_> = failures.iter().map(|failure| failure.system.as_str()).collect();
    assert_eq!(names, ["early", "parse", "starved", "exclusive"]);
    assert!(failures[1].error.is::<std::num::ParseIntError>());
    assert!(matches!(failures[2].error.downcast_ref(), Some(Error::MissingResource { .. })));
    assert_eq!(numbers::<()>(&world), [1, 11]);
}

#[test]
fn systems_are_timed_only_while_profiling() -> Outcome {
    let nap = || std::thread::sleep(Duration::from_millis(1));
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    schedule
        .add((move |mut commands: Commands| commands.run(move |_| nap())).named("queue"))
        .add(nap);
    schedule.run(&mut world)?;
    assert!(schedule.stats().all(|stats| stats.time.is_zero() && stats.command_time.is_zero()));
    schedule.set_profiling(true).run(&mut world)?;
    let stats: Vec<_> = schedule.stats().collect();
    assert_eq!((stats[0].name.as_str(), stats[0].runs, stats[0].commands_applied), ("queue", 2, 2));
    assert!(!stats[0].command_time.is_zero() && !stats[1].time.is_zero());
    Ok(())
}
