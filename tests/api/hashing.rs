//! The state hash where it needs no saves.

use std::time::Duration;

use shoal_ecs::{ComponentConfig, DifferenceKind, Runner, Tick, prelude::*};

use crate::support::*;

/// Users keep hashes in replays and tests, so the number must outlast releases.
#[test]
#[cfg(target_endian = "little")]
fn the_hash_of_a_known_world_never_changes() -> Outcome {
    let mut world = World::new();
    world.configure(ComponentConfig::<u16>::new().sparse().switchable())?;
    let [parent, child, gone] = [1u32, 2, 3].map(|n| world.spawn((n, n as u16, 0.5f64)));
    world.set_enabled::<u16>(child, false)?;
    world.link::<ChildOf>(child, parent)?;
    world.insert_resource(-4i64);

    let mut runner = Runner::new(world, Duration::from_millis(20));
    let idle = |mut runs: Local<u8>, _: EventReader<u64>, _: Removed<u32>| *runs += 1;
    runner.update().add(idle.named("idle"));
    runner.step()?;
    let world = runner.world_mut();
    world.set_system_enabled("idle", false)?;
    world.despawn(gone)?;
    world.send(5u64);
    assert_eq!(world.state_hash()?, 12_446_049_019_665_946_873);
    Ok(())
}

#[test]
fn a_checkpoint_and_a_handle_need_no_registration() -> Outcome {
    let mut world = World::new();
    let (first, entity) = (world.checkpoint(), world.spawn(()));
    world.insert_resource(first);
    world.send(entity);
    let (before, hash) = (world.snapshot()?, world.state_hash()?);
    *world.resource_mut()? = world.checkpoint();
    assert_ne!(world.state_hash()?, hash);
    world.restore(&before)?;
    assert_eq!(*world.resource::<Tick>()?, first);
    assert!(world.events::<Entity>("test").read().eq([&entity]));
    Ok(())
}

#[test]
fn the_diff_sees_each_of_two_systems_that_share_a_name() -> Outcome {
    let after = |first: u32, second: u32| {
        let (mut world, mut schedule) = (World::new(), Schedule::new());
        schedule.add(move |mut own: Local<u32>| *own = first);
        schedule.add(move |mut own: Local<u32>| *own = second);
        schedule.run(&mut world).map(|()| world)
    };
    for other in 2..10 {
        let found = after(0, 1)?.diff(&after(0, other)?, 9)?;
        assert!(matches!(&found[..], [one] if one.kind == DifferenceKind::Value), "{found:?}");
    }
    Ok(())
}
