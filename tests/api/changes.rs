//! `Changed`, `Added` and `Mut` are exact per entity.

use shoal_ecs::{ComponentConfig, QueryFilter, System, Tick, prelude::*};

use crate::support::*;

/// Runs `check` on ten tracked entities, as table and as sparse values, with a tick after them.
fn with_tracked(check: impl Fn(&mut World, &[Entity], Tick) -> Outcome) -> Outcome {
    for config in [ComponentConfig::<A>::new(), ComponentConfig::new().sparse()] {
        let mut world = small_world();
        world.configure(config)?;
        world.track_changes::<A>();
        let entities = spawn_numbered(&mut world, 10);
        let tick = world.checkpoint();
        check(&mut world, &entities, tick)?;
        world.validate()?;
    }
    Ok(())
}

fn since<F: QueryFilter>(world: &World, tick: Tick) -> Vec<u32> {
    let query = world.query::<&A>().filtered::<F>().since(tick);
    let mut found: Vec<_> = query.iter().map(|a| a.0).collect();
    assert_eq!(query.count(), found.len());
    found.sort_unstable();
    found
}

#[test]
fn each_kind_of_write_marks_only_its_own_entity() -> Outcome {
    with_tracked(|world, entities, tick| {
        world.query_mut::<&mut A>().iter_mut().next();
        world.get_mut::<A>(entities[2])?;
        world.query_mut::<&mut A>().get_mut(entities[3])?;
        world.query_mut::<Option<&mut A>>().get_many_mut([entities[4]])?;
        world.insert_one(entities[5], A(5))?;
        world.insert(entities[6], (A(6), Tag))?;
        world.exchange::<(A,)>(entities[7], (A(7),))?;
        world.spawn((A(10),));
        assert_eq!(world.query_mut::<&mut A>().iter().count(), 11);
        assert_eq!(since::<Changed<A>>(world, tick), [0, 2, 3, 4, 5, 6, 7, 10]);
        assert_eq!(since::<Added<A>>(world, tick), [7, 10]);
        assert_eq!(since::<Or<(Added<A>, With<Tag>)>>(world, tick), [6, 7, 10]);
        Ok(())
    })
}

#[test]
fn mut_marks_only_what_is_written() -> Outcome {
    with_tracked(|world, _, tick| {
        world.query_mut::<Mut<A>>().par_for_each(|mut a| match a.0 {
            3 => a.0 = 30,
            8 => _ = a.into_inner(),
            _ => {}
        });
        assert_eq!(since::<Changed<A>>(world, tick), [8, 30]);
        world.query_mut::<Mut<A>>().chunks(|_| ());
        assert_eq!(since::<Changed<A>>(world, tick).len(), 10);
        Ok(())
    })
}

#[test]
fn moving_rows_neither_invents_nor_loses_a_change() -> Outcome {
    with_tracked(|world, entities, tick| {
        world.get_mut::<A>(entities[1])?;
        world.get_mut::<A>(entities[9])?;
        world.despawn(entities[0])?;
        world.insert_one(entities[1], Tag)?;
        world.insert_one(entities[2], Tag)?;
        world.insert_where::<()>((B(0),));
        let mut commands = CommandBuffer::new();
        entities.iter().for_each(|&entity| commands.remove_one::<B>(entity));
        commands.apply(world);
        assert_eq!(since::<Changed<A>>(world, tick), [1, 9]);
        assert!(since::<Added<A>>(world, tick).is_empty());
        Ok(())
    })
}

#[test]
fn a_sweep_of_a_chunk_follows_the_rows_that_leave_and_spares_those_that_enter() -> Outcome {
    with_tracked(|world, entities, tick| {
        entities[..3].iter().try_for_each(|&entity| world.insert_one(entity, Tag))?;
        world.query_mut::<&mut A>().filtered::<With<Tag>>().for_each(|_| ());
        world.remove_one::<Tag>(entities[0])?;
        world.insert_one(entities[5], Tag)?;
        assert_eq!(since::<Changed<A>>(world, tick), [0, 1, 2]);
        Ok(())
    })
}

#[test]
fn a_filtered_sweep_marks_only_its_matches_across_mask_words() -> Outcome {
    let mut world = World::new();
    let entities = spawn_numbered(&mut world, 1100);
    world.track_changes::<A>();
    let (first, written) =
        (world.checkpoint(), Vec::from_iter((60..130).chain([1023, 1024, 1099])));
    written.iter().try_for_each(|&i| world.get_mut::<A>(entities[i as usize]).map(drop))?;
    let second = world.checkpoint();
    let mut lengths = Vec::new();
    let mut query = world.query_mut::<&mut A>().filtered::<Changed<A>>().since(first);
    query.chunks(|run| lengths.push(run.len()));
    assert_eq!((since::<Changed<A>>(&world, second), lengths), (written, vec![70, 1, 1, 1]));
    Ok(())
}

/// A system that logs the changes that it sees, and borrows them mutably.
fn watcher(seen: &Log<u32>) -> System {
    let seen = seen.clone();
    (move |mut query: Query<&mut A, Changed<A>>| query.for_each(|a| seen.push(a.0))).into_system()
}

#[test]
fn a_system_sees_everything_at_first_then_each_change_once_and_never_its_own() -> Outcome {
    let (mut world, mut schedule, seen) = (small_world(), Schedule::new(), Log::new());
    let entities = spawn_numbered(&mut world, 5);
    let (early, late, queued) = (entities[1], entities[2], entities[3]);
    let touch = |entity| move |mut query: Query<&mut A>| query.get_mut(entity).map(drop);
    schedule.add(watcher(&seen)).run(&mut world)?;
    assert_eq!(seen.take(), [0, 1, 2, 3, 4]);
    schedule.run(&mut world)?;
    assert!(seen.take().is_empty());

    schedule.add(touch(early).priority(-1)).add(touch(late));
    schedule.add(move |mut commands: Commands| commands.insert_one(queued, A(3)));
    schedule.run(&mut world)?;
    assert_eq!(seen.take(), [1]);
    Schedule::new().add(watcher(&seen)).run(&mut world)?;
    assert_eq!(seen.take(), [2, 3], "a rebuilt schedule carries on");
    Ok(())
}

#[test]
fn a_system_that_does_not_run_misses_no_change() -> Outcome {
    let (mut world, mut schedule, seen) = (small_world(), Schedule::new(), Log::new());
    let entities = spawn_numbered(&mut world, 5);
    schedule.add(watcher(&seen).run_if(|awake: Option<Res<Tag>>| awake.is_some()));
    world.insert_resource(Tag);
    schedule.run(&mut world)?;
    seen.take();
    world.remove_resource::<Tag>()?;
    for &entity in &entities[..3] {
        world.get_mut::<A>(entity)?;
        schedule.run(&mut world)?;
    }
    world.insert_resource(Tag);
    schedule.run(&mut world)?;
    assert_eq!(seen.take(), [0, 1, 2]);
    Ok(())
}
