//! `Local` and `Scratch` beside `&mut World`.

use shoal_ecs::{AccessKind, Error, SaveFormat, prelude::*};

use crate::support::*;

fn number_off(world: &mut World, mut next: Local<u32>, mut sum: Local<u32>, _: Scratch<Vec<u8>>) {
    *next += 1;
    *sum += *next;
    world.spawn((*sum,));
}

fn run(world: &mut World, steps: usize) -> Result<Vec<u32>, Error> {
    let mut schedule = Schedule::new();
    schedule.add(number_off.named("number off").run_if(|mut tries: Local<u32>| {
        *tries += 100;
        true
    }));
    (0..steps).try_for_each(|_| schedule.run(world))?;
    Ok(world.query::<&u32>().iter().copied().collect())
}

#[test]
fn the_locals_are_state_of_the_world() -> Outcome {
    let (mut world, mut file) = (World::new(), Vec::new());
    assert_eq!(run(&mut world, 2)?, [1, 3]);
    let (before, mut fork) = (world.snapshot()?, world.fork()?);
    world.save(SaveFormat::Ron, &mut file)?;
    run(&mut world, 5)?;
    world.restore(&before)?;
    let mut loaded = World::new();
    loaded.load(&file)?;
    for twin in [&mut world, &mut fork, &mut loaded] {
        assert_eq!(run(twin, 2)?, [1, 3, 6, 10]);
    }
    world.forget_schedule("main");
    assert_eq!(run(&mut world, 1)?, [1, 3, 6, 10, 1]);
    Ok(())
}

#[test]
fn it_is_planned_and_ordered_like_any_system_of_the_whole_world() -> Outcome {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let check = |all: Query<&u32>| assert_eq!(all.count(), 1);
    schedule.add(check.after(number_off)).add(number_off).run(&mut world)?;
    let plan = schedule.plan(&mut world)?;
    let kinds: Vec<_> = plan.systems()[0].access.iter().map(|access| access.kind).collect();
    assert_eq!(kinds, [AccessKind::Local, AccessKind::World]);
    Ok(())
}

#[test]
fn a_local_outlasts_an_error_and_a_panic() {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    schedule.add(|_: &mut World, mut runs: Local<u32>| -> Result<(), String> {
        *runs += 1;
        assert!(*runs != 2, "second");
        Err(format!("run {}", *runs))
    });
    assert_mentions(schedule.run(&mut world).unwrap_err(), &["run 1"]);
    assert_mentions(panic_message(|| schedule.run(&mut world)), &["second"]);
    world.snapshot().unwrap();
    assert_mentions(schedule.run(&mut world).unwrap_err(), &["run 3"]);
}

#[test]
fn a_copy_that_would_lack_the_local_is_refused() -> Outcome {
    fn autosave(world: &mut World, _: Local<u32>) {
        let refusals = [
            world.snapshot().unwrap_err(),
            world.fork().unwrap_err(),
            world.save(SaveFormat::Binary, &mut Vec::new()).unwrap_err(),
        ];
        for refusal in refusals {
            assert_mentions(refusal, &["`autosave`", "`Local<u32>`", "in a resource"]);
        }
        world.insert_resource(true);
    }
    let mut world = World::new();
    Schedule::new().add(autosave).run(&mut world)?;
    assert!(*world.fork()?.resource::<bool>()?);
    Ok(())
}

#[test]
fn a_transient_local_can_hold_the_snapshots_of_its_own_world() -> Outcome {
    type History = Vec<shoal_ecs::Snapshot>;
    fn rewind(world: &mut World, mut history: Local<History>) -> Outcome {
        history.push(world.snapshot()?);
        world.spawn(());
        if history.len() == 3 { world.restore(&history[1]) } else { Ok(()) }
    }
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    world.register_transient::<History>();
    schedule.add(rewind);
    for expected in [1, 2, 1, 2, 3, 4] {
        schedule.run(&mut world)?;
        assert_eq!(world.len(), expected);
    }
    Ok(())
}

#[test]
fn a_system_keeps_its_local_through_its_own_restore_or_a_change_of_world() -> Outcome {
    let (mut world, mut schedule, log, shelf) =
        (World::new(), Schedule::new(), Log::new(), Log::new());
    let (seen, put_away) = (log.clone(), shelf.clone());
    world.register_transient::<shoal_ecs::Snapshot>();
    schedule.add(move |world: &mut World, mut runs: Local<u32>| {
        *runs += 1;
        seen.push(*runs);
        if let Ok(snapshot) = world.remove_resource() {
            world.restore(&snapshot).unwrap();
        } else if *runs == 3 {
            put_away.push(std::mem::take(world));
        }
    });
    schedule.run(&mut world)?;
    let snapshot = world.snapshot()?;
    world.insert_resource(snapshot);
    (0..3).try_for_each(|_| schedule.run(&mut world))?;
    assert_eq!(log.take(), [1, 2, 3, 4]);
    shelf.take()[0].snapshot().map(drop)
}
