//! Parameters that conflict, used one at a time.

use shoal_ecs::{MailReader, MailWriter, ParamSet, prelude::*};

use crate::support::*;

fn refusal<M>(system: impl IntoSystem<M>) -> shoal_ecs::Error {
    Schedule::new().add(system).prepare(&mut World::new()).unwrap_err()
}

#[test]
fn members_may_conflict_with_each_other_but_with_nothing_else() -> Outcome {
    type Both<'w> = ParamSet<'w, (Query<'w, &'static mut A>, Query<'w, &'static A>)>;
    let refusals = [
        refusal(|_: Query<&mut A>, _: Query<&A>| {}),
        refusal(|_: Both, _: Query<&A>| {}),
        refusal(|_: Query<&A>, _: Both| {}),
        refusal(|_: Both, _: Both| {}),
        refusal(|_: ParamSet<(Res<B>, (Query<&mut A>, Query<&A>))>| {}),
        refusal(|_: ParamSet<(Res<B>, (Query<&A>, Both))>| {}),
        refusal(|_: ParamSet<(Res<B>, (Both, Query<&A>))>| {}),
    ];
    refusals.into_iter().for_each(|it| assert_mentions(it, &["both use `A`", "`ParamSet`"]));
    let nested = |_: ParamSet<(Query<&mut A>, (Both, Query<&B>), Both)>, _: Query<&B>| {};
    Schedule::new().add(nested).run(&mut World::new())
}

#[test]
fn the_schedule_keeps_other_systems_apart_from_every_member() {
    fn add_total(mut set: ParamSet<(Query<&A>, Query<&mut A>, Query<&mut B>)>) {
        let total: u32 = set.p0().iter().map(|a| a.0).sum();
        set.p1().par_for_each(|a| a.0 += total);
        set.p2().for_each(|b| b.0 = total);
    }
    let (mut world, mut schedule) = (small_world(), Schedule::new());
    world.spawn_batch((0..10).map(|i| (A(i), B(0), C(0))));
    schedule.add(|mut all: Query<&mut A>| all.for_each(|a| a.0 *= 2)).add(add_total);
    schedule.add(|mut all: Query<(&B, &mut C)>| all.for_each(|(b, c)| c.0 = b.0));
    on_pool(4, || schedule.run(&mut world)).unwrap();
    assert!(
        world.query::<(&A, &C)>().iter().zip(0..).all(|((a, c), i)| (a.0, c.0) == (90 + 2 * i, 90))
    );
    assert_eq!(schedule.plan(&mut world).unwrap().ambiguities().len(), 2);
}

#[test]
fn a_change_filter_compares_with_the_last_run_however_often_it_is_borrowed() -> Outcome {
    type Set<'w> =
        ParamSet<'w, (Query<'w, &'static u32, Changed<u32>>, Query<'w, &'static mut u32>)>;
    let (mut world, mut schedule, log) = (World::new(), Schedule::new(), Log::new());
    let [first, second] = [1u32, 2].map(|value| world.spawn((value,)));
    let seen = log.clone();
    schedule.add(move |mut set: Set, borrows: Res<usize>| {
        for _ in 0..*borrows {
            seen.push(Vec::from_iter(set.p0().iter().copied()));
            *set.p1().get_mut(second).unwrap() += 10;
        }
    });
    let mut run = |world: &mut World, borrows: usize| {
        world.insert_resource(borrows);
        schedule.run(world).map(|()| log.take())
    };
    assert_eq!(run(&mut world, 2)?, [[1, 2], [1, 12]]);
    let before = world.snapshot()?;
    assert_eq!(run(&mut world, 2)?, [vec![], vec![32]]);
    *world.get_mut::<u32>(first)? = 3;
    run(&mut world, 0)?;
    assert_eq!(run(&mut world, 1)?, [[0; 0]]);

    world.restore(&before)?;
    *world.get_mut::<u32>(first)? = 4;
    assert_eq!(run(&mut world, 2)?, [vec![4], vec![4, 32]]);
    Ok(())
}

#[test]
fn one_system_can_read_and_send_one_type_of_event() -> Outcome {
    fn halve(mut set: ParamSet<(EventReader<u32>, EventWriter<u32>, Commands)>) {
        while let Some(&number) = { set.p0().read().next() } {
            set.p2().spawn((A(number),));
            set.p1().send_batch((number > 1).then_some(number / 2));
        }
    }
    let mut world = World::new();
    world.send(8u32);
    world.send(3u32);
    Schedule::new().add(halve).run(&mut world)?;
    assert_eq!(numbers::<()>(&world), [8, 3, 4, 1, 2, 1]);
    Ok(())
}

#[test]
fn one_system_can_write_and_read_mail() -> Outcome {
    let (mut world, log) = (World::new(), Log::new());
    let (recipient, seen) = (world.spawn(()), log.clone());
    let system = move |mut set: ParamSet<(MailWriter<u8>, MailReader<u8>)>| {
        for letter in [1, 2] {
            set.p0().send(recipient, letter);
            seen.push(set.p1().letters(recipient).to_vec());
        }
    };
    Schedule::new().add(system).run(&mut world)?;
    assert_eq!(log.take(), [vec![1], vec![1, 2]]);
    Ok(())
}

#[test]
fn a_member_that_is_missing_keeps_the_system_from_running() -> Outcome {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    world.spawn((A(0),));
    schedule.add(|mut set: ParamSet<(Query<&A, Added<A>>, Res<B>, ResMut<B>)>| {
        set.p2().0 = set.p1().0 + set.p0().count() as u32;
    });
    assert_mentions(schedule.run(&mut world).unwrap_err(), &["no resource `B`"]);
    world.insert_resource(B(5));
    schedule.run(&mut world)?;
    assert_eq!(*world.resource::<B>()?, B(6));
    Ok(())
}

#[cfg(feature = "derive")]
#[test]
fn a_derived_parameter_can_hold_a_set() -> Outcome {
    #[derive(SystemParam)]
    struct Values<'w> {
        set: ParamSet<'w, (Query<'w, &'static A>, Query<'w, &'static mut A>)>,
    }
    let mut world = World::new();
    spawn_numbered(&mut world, 2);
    let system = |mut values: Values| {
        let count = values.set.p0().count() as u32;
        values.set.p1().for_each(|a| a.0 += count);
    };
    Schedule::new().add(system).run(&mut world)?;
    assert_eq!(numbers::<()>(&world), [2, 3]);
    Ok(())
}

#[test]
fn a_resource_s_change_and_a_pinned_value_can_be_borrowed_twice() {
    use shoal_ecs::{Pinned, PinnedValues, ResourceChanged};
    fn note(
        mut set: ParamSet<(ResourceChanged<u8>, Pinned<Vec<bool>>, Pinned<Vec<bool>>, ResMut<u8>)>,
    ) {
        let answers = [set.p0().get(), set.p0().get()];
        set.p1().push(answers[0]);
        set.p2().push(answers[1]);
    }
    let (mut world, mut schedule, mut pinned) =
        (World::new(), Schedule::new(), PinnedValues::new());
    pinned.insert(Vec::<bool>::new());
    schedule.add(note);
    for is_written in [true, false, true] {
        if is_written {
            world.insert_resource(1_u8);
        }
        world.with_pinned(&mut pinned, |world| schedule.run(world)).unwrap();
    }
    assert_eq!(pinned.get::<Vec<bool>>().unwrap(), &[true, true, false, false, true, true]);
}
