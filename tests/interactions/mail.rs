use std::collections::BTreeMap;

use shoal_ecs::{AccessKind, MailReader, MailWriter, SaveFormat, Uid, prelude::*};

use crate::support::{assert_says, at_any_thread_count, eager_world, panics, roll, shuffled};

#[derive(Clone, Default)]
struct Got(Vec<u64>);

fn receive(mut all: Query<&mut Got>, mail: MailReader<u64>, unreached: Option<ResMut<usize>>) {
    let missed = mail.par_for_each(&mut all, |got, letters| got.0.extend(letters));
    unreached.into_iter().for_each(|mut unreached| *unreached = missed);
}

fn received(world: &World) -> BTreeMap<u64, Vec<u64>> {
    let all = world.query::<(&Uid, &Got)>().into_iter().filter(|(_, got)| !got.0.is_empty());
    all.map(|(uid, got)| (uid.0, got.0.clone())).collect()
}

fn agents(numbers: &[u64]) -> World {
    let mut world = eager_world();
    world.register::<Got>("Got").clone();
    world.spawn_batch(numbers.iter().map(|&number| (Uid(number), Got::default())));
    world
}

/// Few senders and many, to everyone and to a few, and more from one row than a piece sorts at once.
const TRAFFIC: [(u64, u64, u64, u64); 5] = [
    (5, 1, 3, 5),
    (70_000, 1, 1, 70_000),
    (30_000, 97, 2, 30_000),
    (9000, 1, 9, 3),
    (3, 1, 40_000, 3),
];

#[test]
fn letters_come_in_serial_order_or_by_sender() {
    for ((count, one_in, each, recipients), is_signed) in
        TRAFFIC.into_iter().flat_map(|it| [(it, false), (it, true)])
    {
        let letters = move |from: u64| {
            let sent =
                if from.is_multiple_of(one_in) { from * each..(from + 1) * each } else { 0..0 };
            sent.map(move |letter| (roll(letter).below(recipients), letter))
        };
        let send = move |mut all: Query<&Uid>, mut mail: MailWriter<u64>| {
            all.par_for_each_with(&mut mail, |mail, &from| {
                letters(from.0).for_each(|(to, letter)| match is_signed {
                    true => mail.send_from(from, Uid(to), letter),
                    false => mail.send(Uid(to), letter),
                });
            });
        };
        let mut senders = shuffled(count, 1);
        let found = at_any_thread_count(|| {
            let mut world = agents(&senders);
            Schedule::new().add(send).add(receive).run(&mut world).unwrap();
            received(&world)
        });
        if is_signed {
            senders.sort();
        }
        let mut expected = BTreeMap::<_, Vec<_>>::new();
        for (to, letter) in senders.into_iter().flat_map(letters) {
            expected.entry(to).or_default().push(letter);
        }
        assert!(found == expected, "{count} agents, signed: {is_signed}");
    }
}

#[test]
fn loops_and_direct_calls_and_systems_keep_their_order() {
    let first = |mut all: Query<&Uid>, mut mail: MailWriter<u64>| {
        mail.send_from(Uid(0), Uid(0), 9000);
        mail.send(Uid(0), 7000);
        all.set_batch_size(1).par_for_each_with(&mut mail, |mail, uid| mail.send(Uid(0), uid.0));
        mail.send(Uid(0), 7001);
    };
    let peek = |mail: MailReader<u64>, all: Query<Entity>| {
        assert_eq!((mail.letters(all.iter().next().unwrap()).len(), mail.len()), (2003, 2003));
    };
    let second = |mut mail: MailWriter<u64>| mail.send(Uid(0), 8000);
    let mut world = agents(&Vec::from_iter(0..2000));
    Schedule::new().add(first).add(peek).add(second).add(receive).run(&mut world).unwrap();
    let expected = [7000].into_iter().chain(0..2000).chain([7001, 8000, 9000]);
    assert!(expected.eq(received(&world)[&0].iter().copied()));
}

#[test]
fn letters_outlive_sync_points_and_those_that_reach_nobody_are_counted() {
    fn send(
        all: Query<Entity>,
        mut ids: EntityIds,
        mut mail: MailWriter<u64>,
        mut commands: Commands,
    ) {
        let [stays, dies, deaf] = Vec::from_iter(all.iter())[..] else { panic!() };
        let newborn = ids.reserve();
        commands.insert(newborn, (Uid(9), Got::default()));
        commands.despawn(dies);
        // It takes the slot of the one that dies.
        commands.spawn((Uid(8), Got::default()));
        commands.remove_one::<Got>(deaf);
        for (letter, to) in (0..).zip([stays, dies, dies, deaf, newborn, Entity::DEAD]) {
            mail.send(to, letter);
        }
        mail.send(Uid(8), 6);
    }
    let mut world = agents(&[0, 1, 2]);
    world.insert_resource(0usize);
    let mut schedule = Schedule::new();
    schedule.add(send).add_stage("later").add(receive.in_stage("later")).run(&mut world).unwrap();
    assert_eq!(received(&world), BTreeMap::from([(0, vec![0]), (9, vec![4])]));
    assert_eq!(world.resource::<usize>().unwrap(), &5);
}

#[test]
fn each_reader_sees_this_steps_letters_and_no_others() {
    let send = |mut mail: MailWriter<u64>, mut step: Local<u64>| {
        *step += 1;
        (*step != 2).then(|| mail.send(Uid(0), *step));
        assert_ne!(*step, 3, "this step is cut short");
    };
    let mut world = agents(&[0]);
    let mut schedule = Schedule::new();
    schedule.add(send).add(receive).add(receive);
    let panicked = [(); 4].map(|()| panics(|| schedule.run(&mut world).unwrap()));
    assert_eq!(panicked, [false, false, true, false]);
    schedule.turns(&mut world).unwrap().next();
    schedule.run(&mut world).unwrap();
    assert_eq!(received(&world)[&0], [1, 1, 4, 4, 6, 6]);
}

#[test]
fn no_copy_is_made_of_a_world_with_letters_waiting() {
    let mut world = eager_world();
    let someone = world.spawn(());
    let before = world.snapshot().unwrap();
    let mut early = Schedule::named("early");
    early.set_ends_step(false).add(move |mut mail: MailWriter<u8>| mail.send(someone, 1));
    let mut late = Schedule::new();
    late.add(|mail: MailReader<u8>, mut seen: ResMut<usize>| *seen = mail.len());

    early.run(&mut world).unwrap();
    assert_says(world.snapshot(), "`MailWriter<u8>` wrote is waiting");
    assert_says(world.fork(), "between steps");
    assert_says(world.save(SaveFormat::Ron, Vec::new()), "between steps");
    for (restores, expected) in [(false, 1), (true, 0)] {
        restores.then(|| early.run(&mut world).and_then(|()| world.restore(&before)).unwrap());
        world.insert_resource(9usize);
        late.run(&mut world).unwrap();
        assert_eq!(world.resource::<usize>().unwrap(), &expected);
    }
    world.snapshot().unwrap();
}

#[test]
fn a_reader_that_no_writer_precedes_is_reported() {
    fn send(_: MailWriter<u64>) {}
    let mut world = agents(&[0]);
    let mut backwards = Schedule::new();
    backwards.add(receive).add(send);
    for _ in 0..2 {
        assert_says(backwards.run(&mut world), "no `MailWriter<u64>` comes before it");
    }
    assert_says(Schedule::new().add(receive).run(&mut agents(&[])), "system `receive`");
    Schedule::named("a step of its own").add(send).run(&mut world).unwrap();
    assert_says(Schedule::new().add(receive).run(&mut world), "set_ends_step(false)");
    let broken = |_: shoal_ecs::Groups<u8>, _: MailWriter<u64>| {};
    let only_error = Schedule::new().add(broken).add(receive).run(&mut world).unwrap_err();
    assert_eq!(only_error.to_string().lines().count(), 1, "{only_error}");
    let both = |_: MailWriter<u64>, _: MailReader<u64>| {};
    assert_says(Schedule::new().add(both).run(&mut world), "both use `u64`");
}

#[test]
fn a_schedule_inside_the_step_reads_its_letters() {
    let mut inner = Schedule::named("inner");
    inner.set_ends_step(false).add(receive);
    let mut outer = Schedule::new();
    outer.add(|mut mail: MailWriter<u64>| mail.send(Uid(0), 7));
    let mut world = agents(&[0]);
    outer.add(move |world: &mut World| inner.run(world)).run(&mut world).unwrap();
    assert_eq!(received(&world)[&0], [7]);
}

#[test]
fn the_schedule_knows_who_sends_and_who_reads() {
    let mut schedule = Schedule::new();
    schedule.add(|_: MailWriter<u64>| {}).add(|_: MailReader<u64>| {}).add(|_: MailReader<u64>| {});
    let plan = schedule.add(|_: EventWriter<u64>| {}).plan(&mut World::new()).unwrap();
    let waits =
        plan.systems().iter().map(|it| Vec::from_iter(it.waits_for.iter().map(|it| it.position)));
    assert!(waits.eq([vec![], vec![0], vec![0], vec![]]));
    let access = &plan.systems()[0].access[0];
    assert_eq!((access.kind, &*access.name, access.writes), (AccessKind::Mail, "u64", true));
}

#[test]
fn a_delivery_marks_only_its_recipients_as_changed_and_feeds_other_sinks() {
    let send =
        |mut mail: MailWriter<u64>| [900, 3, 500].into_iter().for_each(|to| mail.send(Uid(to), to));
    let answer =
        |mut all: Query<(Entity, &mut Got)>, mail: MailReader<u64>, mut commands: Commands| {
            let mut order = Vec::new();
            mail.par_for_each_with(
                &mut all,
                (&mut order, &mut commands),
                |(order, commands), (me, _), letters| {
                    order.push(letters[0]);
                    commands.insert_one(me, true);
                },
            );
            assert_eq!(order, [3, 500, 900]);
        };
    let mut world = agents(&Vec::from_iter(0..1000));
    world.track_changes::<Got>();
    let before = world.checkpoint();
    Schedule::new().add(send).add(answer).run(&mut world).unwrap();
    let changed = world.query::<(&Uid, &bool)>().filtered::<Changed<Got>>().since(before);
    assert!(changed.iter().map(|(uid, _)| uid.0).eq([3, 500, 900]));
    assert_eq!(world.query::<()>().filtered::<Changed<Got>>().since(before).count(), 3);
}

#[test]
fn looking_ahead_to_scattered_recipients_touches_none_that_are_dead_or_do_not_match() {
    struct Away;
    let mut world = World::new();
    let all = Vec::from_iter((0..20_000).map(|_| world.spawn((Got::default(),))));
    let chosen = Vec::from_iter(all.into_iter().step_by(20));
    for three in chosen.chunks_exact(3) {
        world.despawn(three[1]).unwrap();
        world.insert_one(three[2], Away).unwrap();
    }
    let expected = Vec::from_iter(chosen.iter().copied().step_by(3));
    let send = move |mut mail: MailWriter<u64>| chosen.iter().for_each(|&to| mail.send(to, 1));
    let receive = |mut present: Query<&mut Got, Without<Away>>, mail: MailReader<u64>| {
        assert_eq!(mail.par_for_each(&mut present, |got, letters| got.0.extend(letters)), 666);
    };
    Schedule::new().add_sequence((send, receive)).run(&mut world).unwrap();
    let all = world.query::<(Entity, &Got)>();
    let reached = all.iter().filter(|(_, got)| got.0 == [1]).map(|(entity, _)| entity);
    let mut reached = Vec::from_iter(reached);
    reached.sort();
    assert_eq!(reached, expected);
}

#[test]
fn strays_are_taken_back_in_the_order_of_sending_and_the_rest_arrive() {
    // Only even `Uid`s exist.
    let letters_of =
        |me: u64| (0..me % 5).map(move |nth| (Uid(me), Uid(roll(me + nth).below(60)), nth));
    let send = move |mut all: Query<&Uid>, mut mail: MailWriter<u64>| {
        all.par_for_each_with(&mut mail, |mail, me| {
            letters_of(me.0).for_each(|(me, to, letter)| mail.send_from(me, to, letter));
        });
        mail.send_from(Uid(0), Entity::DEAD, 0);
        mail.send_from(Uid(0), Uid(1), 9);
    };
    let relay = |mut mail: MailWriter<u64>, mut taken: ResMut<Vec<(Uid, Uid, u64)>>| {
        *taken = mail.take_strays().unwrap();
        assert_eq!(mail.take_strays().unwrap(), []);
    };
    let numbers = Vec::from_iter(shuffled(20_000, 1).into_iter().map(|number| 2 * number));
    let run = |takes: bool| {
        let (mut world, mut schedule) = (agents(&numbers), Schedule::new());
        world.insert_resource(0_usize);
        world.insert_resource(Vec::<(Uid, Uid, u64)>::new());
        schedule
            .add_sequence((send, relay.run_if(move || takes), receive))
            .run(&mut world)
            .unwrap();
        let taken = world.remove_resource::<Vec<(Uid, Uid, u64)>>().unwrap();
        (taken, *world.resource::<usize>().unwrap(), received(&world))
    };
    let sent = numbers.iter().flat_map(|&me| letters_of(me)).chain([(Uid(0), Uid(1), 9)]);
    let (strays, delivered): (Vec<_>, Vec<_>) = sent.partition(|letter| letter.1.0 % 2 == 1);
    let (_, unreached, got) = run(false);
    assert_eq!((unreached, got.values().flatten().count()), (strays.len() + 1, delivered.len()));
    assert!(at_any_thread_count(|| run(true)) == (strays, 1, got));
}

#[test]
fn no_stray_is_taken_back_if_any_letter_is_unsigned() {
    let send = |mut mail: MailWriter<u64>| {
        mail.send_from(Uid(1), Uid(2), 0);
        mail.send(Uid(1), 5);
        assert_says(mail.take_strays(), "send them all with `send_from`");
    };
    let mut world = agents(&[1]);
    world.insert_resource(0_usize);
    Schedule::new().add_sequence((send, receive)).run(&mut world).unwrap();
    assert_eq!((*world.resource::<usize>().unwrap(), received(&world)), (1, [(1, vec![5])].into()));
}
