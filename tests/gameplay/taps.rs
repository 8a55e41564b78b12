//! A tap sees every event, and is no part of the state.

use std::sync::Arc;

use shoal_ecs::prelude::*;

#[test]
fn a_tap_sees_what_readers_and_the_capacity_have_dropped() {
    let [mut world, mut plain] = [(); 2].map(|()| World::new());
    let (mut tap, mut slow_tap) = (world.tap_events::<u32>(), world.tap_events::<u32>());
    for round in 0..3 {
        for world in [&mut world, &mut plain] {
            world.set_event_capacity::<u32>(3);
            for event in round * 500..(round + 1) * 500 {
                world.send::<u32>(event);
                if event % 7 == 0 {
                    world.events::<u32>("reader").clear();
                }
            }
        }
        assert!(tap.read(&world).unwrap().iter().copied().eq(round * 500..(round + 1) * 500));
        assert_eq!(world.peek_events::<u32>(), plain.peek_events::<u32>());
        assert_eq!(world.state_hash().unwrap(), plain.state_hash().unwrap());
    }
    assert!(slow_tap.read(&world).unwrap().iter().copied().eq(0..1500));
}

#[test]
fn a_tap_starts_afresh_at_a_restore_and_stays_with_its_world() {
    let mut world = World::new();
    let before_any_queue = world.snapshot().unwrap();
    let mut tap = world.tap_events::<u32>();
    world.send(1_u32);
    let with_one_waiting = world.snapshot().unwrap();
    for snapshot in [&with_one_waiting, &before_any_queue] {
        world.send(2_u32);
        world.restore(snapshot).unwrap();
        world.send(3_u32);
        assert_eq!(tap.read(&world).unwrap(), [3]);
    }
    let error = tap.read(&world.fork().unwrap()).unwrap_err();
    assert!(error.to_string().contains("belongs to another world"));
}

#[test]
fn a_dropped_tap_holds_no_events() {
    let (mut world, counted) = (World::new(), Arc::new(()));
    drop(world.tap_events::<Arc<()>>());
    for _ in 0..1000 {
        world.send(Arc::clone(&counted));
        world.events::<Arc<()>>("reader").clear();
    }
    assert!(Arc::strong_count(&counted) < 10);
}
