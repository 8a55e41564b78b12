use std::sync::Arc;

use proptest::prelude::*;
use shoal_ecs::prelude::*;

use crate::support::*;

struct Ping(u32);

fn count_up(mut pings: EventWriter<Ping>, mut next: Local<u32>) {
    pings.send(Ping(*next));
    *next += 1;
}

fn listen(mut pings: EventReader<Ping>, mut log: ResMut<Log<u32>>) {
    log.0.extend(pings.read().map(|ping| ping.0));
}

fn read_as(world: &mut World, name: &str) -> Vec<u32> {
    world.events::<Ping>(name).read().map(|ping| ping.0).collect()
}

#[test]
fn a_later_reader_sees_an_event_in_the_same_run_and_an_earlier_one_in_the_next() {
    for (priority, expected) in [(1, vec![0, 1]), (-1, vec![0])] {
        let mut world = world_with_log::<u32>();
        let mut schedule = Schedule::new();
        schedule.add(count_up).add(listen.priority(priority));
        (0..2).for_each(|_| schedule.run(&mut world).unwrap());
        assert_eq!(take_log::<u32>(&mut world), expected);
    }
}

#[test]
fn readers_at_a_tenth_and_at_ten_times_the_pace_each_see_each_event_once() {
    let mut world = world_with_log::<u32>();
    let [mut writer, mut slow, mut fast] = ["writer", "slow", "fast"].map(Schedule::named);
    writer.add(count_up);
    slow.add(listen).prepare(&mut world).unwrap();
    fast.add(listen);
    let (mut slow_saw, mut fast_saw) = (Vec::new(), Vec::new());
    for step in 1..=100 {
        writer.run(&mut world).unwrap();
        (0..10).for_each(|_| fast.run(&mut world).unwrap());
        fast_saw.extend(take_log::<u32>(&mut world));
        if step % 10 == 0 {
            slow.run(&mut world).unwrap();
            slow_saw.extend(take_log::<u32>(&mut world));
        }
    }
    assert_eq!(slow_saw, Vec::from_iter(0..100));
    assert_eq!(fast_saw, slow_saw);
}

#[test]
fn a_reader_paused_by_a_condition_catches_up() {
    let mut world = world_with_log::<u32>();
    world.insert_resource(false);
    let mut schedule = Schedule::new();
    schedule.add(count_up).add(listen.run_if(|awake: Res<bool>| *awake));
    for _ in 0..50 {
        schedule.run(&mut world).unwrap();
        assert_eq!(read_as(&mut world, "eager").len(), 1);
    }
    assert_eq!(take_log::<u32>(&mut world), []);
    world.insert_resource(true);
    schedule.run(&mut world).unwrap();
    assert_eq!(take_log::<u32>(&mut world), Vec::from_iter(0..=50));
}

#[test]
fn a_rebuilt_schedule_carries_on_from_its_cursor() {
    let mut world = world_with_log::<u32>();
    world.events::<Ping>("keeps the backlog");
    (0..3).for_each(|_| Schedule::new().add(count_up).add(listen).run(&mut world).unwrap());
    assert_eq!(take_log::<u32>(&mut world), [0, 1, 2]);
}

#[test]
fn a_new_reader_starts_at_the_oldest_event_that_still_waits() {
    let mut world = World::new();
    (0..3).for_each(|n| world.send(Ping(n)));
    assert_eq!(world.events::<Ping>("first").read().next().unwrap().0, 0);
    assert_eq!(read_as(&mut world, "second"), [1, 2]);
    assert_eq!(read_as(&mut world, "first"), [1, 2]);
    assert_eq!(read_as(&mut world, "third"), []);
}

#[test]
fn clear_skips_the_backlog_of_one_reader_only() {
    let mut world = World::new();
    world.events::<Ping>("other");
    world.send(Ping(4));
    world.events::<Ping>("hasty").clear();
    assert!(world.events::<Ping>("hasty").is_empty());
    assert_eq!(read_as(&mut world, "other"), [4]);
}

#[test]
fn the_capacity_drops_the_oldest_and_each_reader_counts_what_it_missed() {
    let mut world = World::new();
    world.set_event_capacity::<Ping>(3);
    world.events::<Ping>("paused");
    for n in 0..10 {
        world.send(Ping(n));
        assert_eq!(world.events::<Ping>("eager").missed(), 0);
        assert_eq!(read_as(&mut world, "eager"), [n]);
    }
    assert_eq!(world.events::<Ping>("paused").missed(), 7);
    assert_eq!(read_as(&mut world, "paused"), [7, 8, 9]);
    assert_eq!(world.events::<Ping>("paused").missed(), 0);
}

#[test]
fn a_paused_reader_holds_a_bounded_number_of_payloads() {
    let (mut world, payload) = (World::new(), Arc::new(()));
    world.set_event_capacity::<Arc<()>>(100);
    world.events::<Arc<()>>("paused");
    for _ in 0..100_000 {
        world.send(payload.clone());
        assert!(Arc::strong_count(&payload) < 1000);
    }
    drop(world);
    assert_eq!(Arc::strong_count(&payload), 1);
}

#[test]
fn events_without_data_are_counted_and_capped() {
    struct Click;
    let mut world = World::new();
    world.set_event_capacity::<Click>(5);
    world.events::<Click>("reader");
    (0..8).for_each(|_| world.send(Click));
    let mut clicks = world.events::<Click>("reader");
    assert_eq!((clicks.missed(), clicks.read().count()), (3, 5));
}

#[test]
fn parallel_writers_send_in_schedule_order_then_row_order() {
    struct Row(u32);
    fn write<const BASE: u32>(mut rows: Query<&Row>, mut pings: EventWriter<Ping>) {
        rows.par_for_each_with(&mut pings, |pings, row| {
            if row.0 % 3 == 0 {
                pings.send(Ping(BASE + row.0));
            }
        });
    }
    for threads in THREAD_COUNTS {
        let mut world = pooled_world();
        world.spawn_batch((0..30_000).map(|n| (Row(n),)));
        let mut schedule = Schedule::new();
        schedule.add(write::<30_000>.priority(1)).add(write::<0>);
        for _ in 0..2 {
            on_threads(threads, || schedule.run(&mut world)).unwrap();
            assert!(read_as(&mut world, "check").into_iter().eq((0..60_000).step_by(3)));
        }
    }
}

#[test]
fn an_event_sent_by_command_arrives_at_the_sync_point() {
    let mut world = World::new();
    let mut schedule = Schedule::new();
    schedule.add(|mut commands: Commands| commands.send(Ping(9)));
    schedule.add(|mut pings: EventWriter<Ping>| pings.send_batch([Ping(1), Ping(2)]));
    schedule.run(&mut world).unwrap();
    assert_eq!(read_as(&mut world, "check"), [1, 2, 9]);
}

#[test]
fn a_condition_reads_with_a_cursor_of_its_own() {
    let mut world = world_with_log::<u32>();
    let mut schedule = Schedule::new();
    schedule.add(listen.run_if(|mut pings: EventReader<Ping>| pings.read().count() > 0));
    world.send(Ping(5));
    (0..3).for_each(|_| schedule.run(&mut world).unwrap());
    assert_eq!(take_log::<u32>(&mut world), [5]);
    assert_eq!(schedule.stats().next().unwrap().runs, 1);
}

#[test]
fn one_system_cannot_both_read_and_write_a_type() {
    fn echo(_: EventReader<Ping>, _: EventWriter<Ping>) {}
    assert_refused(Schedule::new().add(echo).run(&mut World::new()), &["echo", "Ping"]);
}

#[test]
fn an_event_and_a_resource_of_one_type_are_separate() {
    let mut world = World::new();
    world.insert_resource(Ping(7));
    let relay = |ping: Res<Ping>, mut pings: EventWriter<Ping>| pings.send(Ping(ping.0 + 1));
    Schedule::new().add(relay).run(&mut world).unwrap();
    assert_eq!(read_as(&mut world, "check"), [8]);
}

#[test]
fn nothing_waits_for_a_forgotten_reader_and_the_others_keep_their_place() {
    let mut world = world_with_log::<u32>();
    world.events::<Ping>("gone");
    Schedule::named("menu").add(listen).prepare(&mut world).unwrap();
    let mut game = Schedule::new();
    game.add(count_up).add(listen).run(&mut world).unwrap();
    world.forget_reader("gone");
    world.forget_schedule("menu");
    game.run(&mut world).unwrap();
    assert_eq!(take_log::<u32>(&mut world), [0, 1]);
    assert_eq!(read_as(&mut world, "new"), []);
}

proptest! {
    #[test]
    fn readers_at_any_pace_see_or_miss_each_event_exactly_once(
        rounds in prop::collection::vec((0..9u32, 0..3usize, 0..12usize, 0..40u32), 1..60),
    ) {
        const READERS: [&str; 3] = ["a", "b", "c"];
        let mut world = World::new();
        for name in READERS {
            world.events::<Ping>(name);
        }
        let (mut sent, mut oldest_kept, mut cursors) = (0u32, 0, [0; 3]);
        for (burst, reader, wanted, capacity) in rounds {
            world.set_event_capacity::<Ping>(capacity as usize);
            (sent..sent + burst).for_each(|n| world.send(Ping(n)));
            sent += burst;
            oldest_kept = sent.saturating_sub(capacity).max(oldest_kept);
            let first = cursors[reader].max(oldest_kept);
            let mut pings = world.events::<Ping>(READERS[reader]);
            prop_assert_eq!(pings.missed(), u64::from(first - cursors[reader]));
            let seen = Vec::from_iter(pings.read().take(wanted).map(|ping| ping.0));
            prop_assert_eq!(&seen, &Vec::from_iter((first..sent).take(wanted)));
            cursors[reader] = first + seen.len() as u32;
        }
    }
}

#[test]
fn two_readers_can_be_chained() {
    fn both(mut a: EventReader<u32>, mut b: EventReader<u32>, mut log: ResMut<Log<u32>>) {
        log.0.extend(a.read().chain(b.read()));
    }

    let mut world = world_with_log::<u32>();
    world.send(7u32);
    Schedule::new().add(both).run(&mut world).unwrap();
    assert_eq!(take_log::<u32>(&mut world), [7, 7]);
}
