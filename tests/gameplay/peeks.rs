//! Looking at events without becoming a reader.

use shoal_ecs::prelude::*;

#[test]
fn a_peek_shows_what_the_slowest_reader_has_yet_to_see() {
    let mut world = World::new();
    assert!(world.peek_events::<char>().is_empty());
    world.insert_resource('r');
    "abcd".chars().for_each(|letter| world.send(letter));
    assert_eq!(world.peek_events::<char>(), ['a', 'b', 'c', 'd']);
    for (name, count) in [("slow", 1), ("fast", 2)] {
        world.events::<char>(name).read().take(count).for_each(drop);
    }
    assert_eq!(world.peek_events::<char>(), ['b', 'c', 'd']);
    world.set_event_capacity::<char>(2);
    assert_eq!(world.peek_events::<char>(), ['c', 'd']);
    world.forget_reader("slow");
    assert_eq!(world.peek_events::<char>(), ['d']);
}

#[test]
fn a_peek_changes_no_later_hash_and_holds_no_event_back() {
    let play = |look: fn(&mut World)| {
        let (mut world, mut schedule) = (World::new(), Schedule::new());
        schedule.add((|mut numbers: EventReader<u32>| numbers.clear()).named("drain"));
        look(&mut world);
        world.send(1_u32);
        look(&mut world);
        schedule.run(&mut world).unwrap();
        (world.state_hash().unwrap(), world.peek_events::<u32>().len())
    };
    let unseen = play(|_| {});
    assert_eq!(play(|world| _ = world.peek_events::<u32>()), (unseen.0, 0));
    assert_ne!(play(|world| _ = world.events::<u32>("outside")).0, unseen.0);
}

#[test]
fn a_peek_follows_a_restore() {
    let mut world = World::new();
    let before = world.snapshot().unwrap();
    world.send(7_u32);
    let after = world.snapshot().unwrap();
    for (snapshot, expected) in [(before, &[][..]), (after, &[7])] {
        world.restore(&snapshot).unwrap();
        assert_eq!(world.peek_events::<u32>(), expected);
    }
}

#[test]
fn a_system_with_the_world_can_peek_before_the_readers() {
    fn shout(mut numbers: EventWriter<u32>) {
        numbers.send_batch([1, 2]);
    }
    fn spy(world: &mut World) {
        world.insert_resource(world.peek_events::<u32>().to_vec());
    }
    fn listen(mut numbers: EventReader<u32>) {
        assert!(numbers.read().eq(&[1, 2]));
    }

    let mut world = World::new();
    Schedule::new().add(shout).add(spy).add(listen).run(&mut world).unwrap();
    assert_eq!(world.resource::<Vec<u32>>().unwrap(), &[1, 2]);
    assert!(world.peek_events::<u32>().is_empty());
}
