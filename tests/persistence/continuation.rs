//! After a load, a restore or a fork, the world goes on as the one that never stopped.

use shoal_ecs::{SaveFormat, WorldOptions, prelude::*};

use crate::{game::*, support::*};

/// Plays on with a new schedule, and tells all that could be seen on the way.
fn future(world: &mut World) -> Vec<String> {
    let (mut schedule, mut seen) = (schedule(), Vec::new());
    schedule.prepare(world).unwrap();
    for step in 0..8 {
        assert_eq!(world.is_system_enabled("report"), step > 1);
        world.set_system_enabled("report", step > 0).unwrap();
        schedule.run(world).unwrap();
        let spawned = world.spawn((Name(step.to_string()),));
        let all: Vec<_> = world.query::<(Entity, Option<&Position>)>().iter().collect();
        let poisoned: Vec<_> = world.query::<(Entity, &Poisoned)>().iter().collect();
        let family = world.relations::<ChildOf>().parents_first();
        seen.push(format!("{spawned} {all:?} {poisoned:?} {family:?} {}", hash(world)));
    }
    world.validate().unwrap();
    seen.push(as_ron(world));
    seen
}

/// A past that has nothing in common with the game's.
fn wander_off(world: &mut World) {
    world.spawn_batch((0..300).map(|i| (Loot::Coins(i), Position { x: 0.0, y: 0.0 })));
    let stray = world.spawn((Boss, Poisoned(200)));
    let other = world.spawn((Shield(1), Boss));
    world.link::<Likes>(stray, other).unwrap();
    world.insert_resource(Journal(vec!["stray".into()]));
    world.insert_resource(7_u64);
    world.track_changes::<Loot>();
    let mut schedule = schedule();
    (0..5).for_each(|_| schedule.run(world).unwrap());
    world.set_system_enabled("wander", false).unwrap();
    world.despawn_where::<With<Name>>();
}

#[test]
fn a_loaded_world_continues_exactly() {
    // Rows on each side of a chunk's edge.
    for (format, extras) in FORMATS.into_iter().flat_map(|f| [0, 63, 64, 65, 700].map(|n| (f, n))) {
        let small_chunks = || blank_with(WorldOptions::new().chunk_rows(64));
        let mut unbroken = begun(small_chunks(), extras);
        let (file, expected) = (saved(&unbroken, format), future(&mut unbroken));
        let mut used = small_chunks();
        wander_off(&mut used);
        for mut world in [small_chunks(), blank(), used] {
            world.load(&file).unwrap();
            world.validate().unwrap();
            assert_eq!(saved(&world, format), file, "{format:?}");
            assert_eq!(future(&mut world), expected, "{format:?}, {extras}");
        }
    }
}

#[test]
fn a_restored_world_and_a_fork_continue_exactly() {
    let expected = future(&mut begun(blank(), 1500));
    let mut world = begun(blank(), 1500);
    let (snapshot, mut fork) = (world.snapshot().unwrap(), world.fork().unwrap());
    for _ in 0..2 {
        wander_off(&mut world);
        world.restore(&snapshot).unwrap();
        assert_eq!(future(&mut world), expected);
    }
    assert_eq!(future(&mut fork), expected);
}

#[test]
fn a_paused_system_finds_its_changes_events_and_removals_after_a_load() {
    for format in FORMATS {
        let (mut world, mut schedule) = (blank(), schedule());
        world.load(&saved(&sample(), format)).unwrap();
        schedule.prepare(&mut world).unwrap();
        world.set_system_enabled("report", true).unwrap();
        schedule.run(&mut world).unwrap();
        let journal = &world.resource::<Journal>().unwrap().0;
        assert_eq!(
            journal[1],
            "moved [0v1 6v1 5v1], new [6v1 5v1], hit [0v1 0v1 0v1], cured [4v1 7v1 4v2 8v1]"
        );
    }
}

#[test]
fn a_schedule_that_ran_before_a_load_follows_the_loaded_state() {
    let (mut world, mut schedule) = (sample(), schedule());
    let file = saved(&world, SaveFormat::Binary);
    let mut play = |world: &mut World| {
        (0..4).for_each(|_| schedule.run(world).unwrap());
        as_ron(world)
    };
    let expected = play(&mut world);
    world.load(&file).unwrap();
    assert_eq!(play(&mut world), expected);
}

#[test]
fn an_empty_archetype_keeps_its_place_in_the_order() {
    for format in FORMATS {
        let mut world = blank();
        let gone = world.spawn((Boss,));
        let second = world.spawn((Shield(0),));
        world.despawn(gone).unwrap();
        let mut loaded = blank();
        loaded.load(&saved(&world, format)).unwrap();
        let first = loaded.spawn((Boss,));
        assert!(loaded.query::<Entity>().iter().eq([first, second]));
    }
}

#[test]
fn a_reader_that_missed_events_still_knows_how_many() {
    for format in FORMATS {
        let mut world = blank();
        world.set_event_capacity::<u32>(2);
        world.events::<u32>("slow");
        (0..5_u32).for_each(|event| world.send(event));
        let mut loaded = blank();
        loaded.load(&saved(&world, format)).unwrap();
        loaded.send(5_u32);
        let mut reader = loaded.events::<u32>("slow");
        assert_eq!(reader.missed(), 4);
        assert!(reader.read().eq(&[4, 5]));
    }
}

#[test]
fn a_slot_that_ran_out_of_generations_stays_retired() {
    let last =
        r#"(shoal: 1, archetypes: [(entities: ["0v4294967295"])], state: (tick: 1, free: []))"#;
    for format in FORMATS {
        let (mut world, mut loaded) = (blank(), blank());
        world.load(last.as_bytes()).unwrap();
        world.clear();
        loaded.load(&saved(&world, format)).unwrap();
        assert_eq!(loaded.spawn(()).index(), 1);
    }
}

#[test]
fn state_of_an_unnamed_system_cannot_be_saved() {
    fn count(mut calls: Local<u32>) {
        *calls += 1;
    }
    let mut world = World::new();
    Schedule::new().add(count).run(&mut world).unwrap();
    world.snapshot().unwrap();
    for format in FORMATS {
        assert_says(world.save(format, Vec::new()), "add it with `.named(");
    }
}
