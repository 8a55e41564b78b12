use shoal_ecs::{Row, compose::*, prelude::*};

use crate::support::*;

fn lay(mut commands: Commands) {
    commands.spawn((0_u8,));
}

fn count(eggs: Query<&u8>, mut log: ResMut<Log>) {
    log.0.push(eggs.count().to_string());
}

#[test]
fn a_sequence_overrules_priority_and_lets_others_between() {
    let mut schedule = Schedule::new();
    schedule.add_sequence((say("a"), say("b").priority(2), say("c").priority(-1)));
    schedule.add_sequence((say("x").priority(1), say("y").priority(3)));
    assert_eq!(step(&mut schedule, &mut new_world()), "a x b c y");
}

#[test]
fn an_optional_order_holds_once_the_other_is_there() {
    let (mut world, mut schedule) = (new_world(), Schedule::new());
    schedule.add(count.after(optional(synced(lay))));
    assert_eq!(step(&mut schedule, &mut world), "0");
    assert_eq!(step(schedule.add(lay), &mut world), "1");
    assert_refused(Schedule::new().add(count.after(synced(lay))), "wrap it in `optional`");
}

#[test]
fn a_synced_order_adds_a_sync_point_only_where_there_is_none() {
    let mut schedule = Schedule::new();
    schedule.add(lay.before(synced(count))).add(say("a")).add(count);
    schedule.add(say("b").after(synced(lay))).add(say("c").after(synced("b")));
    schedule.add_stage("late").add(say("d").in_stage("late").after(synced("c")));
    assert_eq!(layout(&mut schedule, &mut new_world()), "lay, a | count, b | c | d");
    assert_eq!(step(&mut schedule, &mut new_world()), "a 1 b c d");
}

#[test]
fn a_system_that_could_be_on_either_side_of_the_sync_point_is_ambiguous() {
    fn peek(eggs: Query<&u8>, mut seen: ResMut<usize>) {
        *seen = eggs.count();
    }
    let (mut world, mut schedule) = (new_world(), Schedule::new());
    world.insert_resource(9_usize);
    schedule.add(lay).add(peek.after(lay)).add(count.after(synced(lay)));
    let plan = schedule.plan(&mut world).unwrap();
    let [only] = plan.ambiguities() else { panic!("{plan}") };
    assert_eq!((only.positions, &only.conflicts[..]), ([1, 2], &["sync point".into()][..]));
    schedule.swap(&mut world, 1, 2).unwrap();
    assert_eq!(layout(&mut schedule, &mut world), "lay | count, peek");

    let mut settled = Schedule::new();
    settled.add(lay).add(peek.after(synced(lay))).add(count.after(synced(lay)));
    assert_eq!(settled.plan(&mut world).unwrap().ambiguities(), []);
}

#[test]
fn a_sync_point_goes_before_a_whole_chain_and_never_inside() {
    fn grow(Row(size, _): Row<&mut u8>) {
        *size += 1;
    }
    fn double(Row(size, _): Row<&mut u8>) {
        *size *= 2;
    }
    let (mut world, mut schedule) = (new_world(), Schedule::new());
    schedule.add_fused((grow, double.after(synced(lay)))).add(lay).run(&mut world).unwrap();
    assert!(world.query::<&u8>().iter().eq(&[2]));
    assert_refused(Schedule::new().add_fused((grow, double.after(synced(grow)))), "are fused");
}

#[test]
fn stages_take_one_order_however_the_calls_are_arranged() {
    let calls =
        [&["input", "default", "draw"][..], &["net", "input"], &["audio"], &["ai", "input"]];
    for first in 0..calls.len() {
        let mut schedule = Schedule::new();
        for call in calls.iter().cycle().skip(first).take(calls.len()) {
            schedule.order_stages(call.iter().copied());
        }
        for stage in ["draw", "audio", "default", "input", "net", "ai"] {
            schedule.add(say(stage).in_stage(stage));
        }
        assert_eq!(step(&mut schedule, &mut new_world()), "ai net input default audio draw");
    }
}

#[test]
fn ordering_stages_overrules_adding_them_and_reports_a_cycle() {
    let (mut world, mut schedule) = (new_world(), Schedule::new());
    for stage in ["a", "b", "c"] {
        schedule.add_stage(stage).add(say(stage).in_stage(stage));
    }
    assert_eq!(step(&mut schedule, &mut world), "a b c");
    assert_eq!(step(schedule.order_stages(["c", "b"]), &mut world), "a c b");
    assert_refused(schedule.order_stages(["b", "a", "c"]), "`a` before `c` before `b` before `a`");
}

#[test]
fn a_last_stage_stays_behind_those_that_come_later_until_it_is_placed() {
    let (mut world, mut schedule) = (new_world(), Schedule::new());
    schedule.add_last_stage("b").add_last_stage("a").add_stage("y").order_stages(["z", "b"]);
    for stage in ["a", "b", "y", "z", "default"] {
        schedule.add(say(stage).in_stage(stage));
    }
    assert_eq!(step(&mut schedule, &mut world), "default y z a b");
    assert_eq!(step(schedule.order_stages(["a", "z"]), &mut world), "default y a z b");
}
