//! The default capacity of events and removals, and losses before there is a reader.

use std::{iter::repeat_n, time::Duration};

use shoal_ecs::{Runner, System, prelude::*};

use crate::support::*;

const DEFAULT: usize = 1 << 20;
const FLOOD: usize = DEFAULT + 1000;

/// How many events a reader missed, and how many it read.
type Reading = (u64, usize);

fn flood(mut events: EventWriter<u8>) {
    events.send_batch(repeat_n(0, FLOOD));
}

fn listen(mut events: EventReader<u8>, mut log: ResMut<Log<Reading>>) {
    log.0.push((events.missed(), events.len()));
    events.clear();
}

fn send(world: &mut World, count: usize) {
    (0..count).for_each(|_| world.send(0_u8));
}

fn read_as(world: &mut World, name: &str) -> Reading {
    let mut events = world.events::<u8>(name);
    (events.missed(), events.read().len())
}

fn end_step(world: &mut World) {
    Schedule::named("idle").run(world).unwrap();
}

#[test]
fn two_million_agents_each_reach_the_next_system() {
    struct Agent(u32);
    fn speak(mut agents: Query<&Agent>, mut events: EventWriter<u32>) {
        agents.par_for_each_with(&mut events, |events, agent| events.send(agent.0));
    }
    fn hear(mut events: EventReader<u32>, mut log: ResMut<Log<(u64, bool)>>) {
        log.0.push((events.missed(), events.read().copied().eq(0..2_000_000)));
    }
    let mut world = world_with_log::<(u64, bool)>();
    world.spawn_batch((0..2_000_000).map(|number| (Agent(number),)));
    let mut schedule = Schedule::new();
    schedule.add(speak).add(hear);
    THREAD_COUNTS.into_iter().for_each(|n| on_threads(n, || schedule.run(&mut world)).unwrap());
    assert_eq!(take_log::<(u64, bool)>(&mut world), [(0, true); 3]);
}

#[test]
fn a_reader_between_two_writers_misses_nothing_that_they_or_the_outside_send() {
    let mut world = world_with_log::<Reading>();
    let mut schedule = Schedule::new();
    schedule.add(flood).add(listen).add(flood);
    for _ in 0..2 {
        send(&mut world, FLOOD);
        schedule.run(&mut world).unwrap();
    }
    assert_eq!(take_log::<Reading>(&mut world), [(0, 2 * FLOOD), (0, 3 * FLOOD)]);
}

#[test]
fn a_step_of_several_schedules_counts_once() {
    fn part(name: &str, system: System, ends_step: bool) -> Schedule {
        let mut schedule = Schedule::named(name);
        schedule.add(system).set_ends_step(ends_step);
        schedule
    }
    let mut inner = part("inner", flood.into_system(), false);
    let twice = move |world: &mut World| (0..2).try_for_each(|_| inner.run(world));
    let mut parts = [
        part("early", twice.into_system(), false),
        part("middle", listen.into_system(), false),
        part("late", flood.into_system(), true),
    ];
    let mut world = world_with_log::<Reading>();
    (0..2).for_each(|_| parts.iter_mut().for_each(|part| part.run(&mut world).unwrap()));
    assert_eq!(take_log::<Reading>(&mut world), [(0, 2 * FLOOD), (0, 3 * FLOOD)]);
}

#[test]
fn a_runner_delivers_all_that_start_up_and_posted_work_send() {
    let mut runner = Runner::new(world_with_log::<Reading>(), Duration::from_secs(1));
    runner.startup().add(flood);
    runner.update().add(listen);
    runner.inbox().post(|world| send(world, 5)).unwrap();
    runner.step().unwrap();
    assert_eq!(take_log::<Reading>(runner.world_mut()), [(0, FLOOD + 5)]);
}

#[test]
fn a_bulk_despawn_reaches_a_reader_of_removals_whole() {
    fn count(mut removed: Removed<u8>, mut log: ResMut<Log<Reading>>) {
        log.0.push((removed.missed(), removed.read().count()));
    }
    let mut world = world_with_log::<Reading>();
    let mut schedule = Schedule::new();
    schedule.add(count).add(World::clear).prepare(&mut world).unwrap();
    world.spawn_batch(repeat_n((0_u8,), FLOOD));
    schedule.run(&mut world).unwrap();
    world.spawn_batch(repeat_n((0_u8,), 7));
    world.despawn_where::<With<u8>>();
    schedule.run(&mut world).unwrap();
    assert_eq!(take_log::<Reading>(&mut world), [(0, 0), (0, FLOOD + 7)]);
}

#[test]
fn a_queue_that_nobody_reads_stays_bounded_and_its_loss_is_seen() {
    const EACH_STEP: usize = DEFAULT / 2;
    let (mut world, payload) = (World::new(), std::sync::Arc::new(()));
    for _ in 0..12 {
        (0..EACH_STEP).for_each(|_| world.send(payload.clone()));
        end_step(&mut world);
        assert!(std::sync::Arc::strong_count(&payload) < 4 * DEFAULT);
    }
    let late = world.events::<std::sync::Arc<()>>("late");
    assert_eq!((late.missed(), late.len()), (10 * EACH_STEP as u64, DEFAULT));
}

#[test]
fn the_default_waits_for_a_later_step_that_sends() {
    let mut world = World::new();
    send(&mut world, FLOOD);
    (0..3).for_each(|_| end_step(&mut world));
    assert_eq!(world.events::<u8>("paused").len(), FLOOD);
    send(&mut world, 1);
    end_step(&mut world);
    assert_eq!(read_as(&mut world, "paused"), (1001, DEFAULT));
}

#[test]
fn a_capacity_that_was_set_holds_within_a_step_even_if_it_equals_the_default() {
    let mut world = world_with_log::<Reading>();
    world.set_event_capacity::<u8>(DEFAULT);
    Schedule::new().add(flood).add(listen).run(&mut world).unwrap();
    assert_eq!(take_log::<Reading>(&mut world), [(1000, DEFAULT)]);
}

#[test]
fn every_reader_that_enrols_before_any_reads_sees_an_early_loss() {
    let mut world = world_with_log::<Reading>();
    world.set_event_capacity::<u8>(3);
    send(&mut world, 10);
    world.forget_schedule("another");
    let mut schedule = Schedule::new();
    schedule.add(listen).add(listen);
    (0..2).for_each(|_| schedule.run(&mut world).unwrap());
    assert_eq!(take_log::<Reading>(&mut world), [(7, 3), (7, 3), (0, 0), (0, 0)]);
    assert_eq!(read_as(&mut world, "later"), (0, 0));
}

#[test]
fn removals_that_overflow_before_their_first_reader_are_counted() {
    let mut world = World::new();
    world.set_removal_capacity::<u8>(2);
    world.spawn_batch(repeat_n((0_u8,), 9));
    world.clear();
    let removed = world.removals::<u8>("first");
    assert_eq!((removed.missed(), removed.len()), (7, 2));
}

#[test]
fn a_restore_a_fork_or_a_load_at_any_point_changes_no_later_loss() {
    let script: [fn(&mut World); 10] = [
        |world| send(world, 300),
        end_step,
        |world| send(world, 200),
        |world| send(world, FLOOD),
        end_step,
        |world| _ = world.events::<u8>("first"),
        |world| send(world, 40),
        end_step,
        |world| world.set_event_capacity::<u8>(DEFAULT),
        |world| send(world, 2),
    ];
    let breaks: &[fn(&mut World) -> World] = &[
        |world| std::mem::take(world),
        |world| world.fork().unwrap(),
        |world| {
            let snapshot = world.snapshot().unwrap();
            send(world, 9);
            end_step(world);
            read_as(world, "stray");
            world.restore(&snapshot).unwrap();
            std::mem::take(world)
        },
        #[cfg(feature = "save")]
        |world| {
            let (mut file, mut loaded) = (Vec::new(), World::new());
            world.save(shoal_ecs::SaveFormat::Binary, &mut file).unwrap();
            loaded.load(&file).unwrap();
            loaded
        },
    ];
    for (number, interrupt) in breaks.iter().enumerate() {
        let mut world = World::new();
        for act in script {
            act(&mut world);
            world = interrupt(&mut world);
        }
        // The second step spared all that it sent, so 300 went before there was a reader.
        assert_eq!(world.events::<u8>("second").missed(), 300, "break {number}");
        assert_eq!(read_as(&mut world, "first"), (1542, DEFAULT), "break {number}");
    }
}

#[cfg(feature = "save")]
#[test]
fn a_saved_capacity_was_set_if_it_is_marked_or_is_not_the_default() {
    let load = |queue: &str| {
        let held = format!(r#"(name: "u8", role: Events({queue}, readers: []), values: [1, 2])"#);
        let mut world = World::new();
        let file = format!("(shoal: 1, state: (tick: 1, free: [], held: [{held}]))");
        world.load(file.as_bytes()).map(|()| world)
    };
    for (queue, expected) in [
        ("capacity: 1048576", (0, FLOOD + 2)),
        ("capacity: 1048576, capacity_is_set: true", (1002, DEFAULT)),
        ("capacity: 1048577", (1001, DEFAULT + 1)),
    ] {
        let mut world = load(queue).unwrap();
        send(&mut world, FLOOD);
        assert_eq!(read_as(&mut world, "first"), expected, "{queue}");
    }
    assert_refused(load("capacity: 9, fresh: 3"), &["`fresh`", "only 2"]);
    assert_refused(load("capacity: 9, lost: 18446744073709551615"), &["`lost`"]);
}
