use shoal_ecs::{Row, SaveFormat, compose::*, prelude::*};

use crate::support::*;

fn every_other(mut tries: Local<u32>) -> bool {
    *tries += 1;
    tries.is_multiple_of(2)
}

#[test]
fn orders_reach_nested_members_and_pass_through_empty_sets() {
    let mut schedule = Schedule::new();
    schedule.add(say("draw").after("absent"));
    schedule.add(say("fall").in_set("gravity")).add(say("steer").before("physics"));
    schedule.add_set(SystemSet::new("gravity").in_set("physics"));
    schedule.add_set(SystemSet::new("absent").after("physics").run_if(|_: Res<u8>| true));
    assert_eq!(step(&mut schedule, &mut new_world()), "steer fall draw");
    let plan = schedule.plan(&mut new_world()).unwrap();
    assert_eq!(plan.systems()[1].sets, ["physics", "gravity"]);
    assert!(plan.to_string().contains("fall [physics, gravity], after steer"), "{plan}");
    assert_eq!(plan.ambiguities(), []);
}

#[test]
fn conditions_are_tried_once_just_before_the_first_member() {
    let (mut world, mut schedule) = (new_world(), Schedule::new());
    world.insert_resource(false);
    schedule.add_set(SystemSet::new("lit").run_if(|is_lit: Res<bool>| *is_lit)).add_stage("late");
    schedule.add(
        (|mut commands: Commands| commands.run(|it| _ = it.insert_resource(true))).named("on"),
    );
    schedule.add(
        (|mut is_lit: ResMut<bool>| *is_lit = false).named("off").in_set("lit").after(synced("on")),
    );
    schedule.add(say("a").in_set("lit")).add(say("b").in_set("lit").in_stage("late"));
    assert_eq!(layout(&mut schedule, &mut world), "on | set lit, off, a | b");
    assert_eq!(step(&mut schedule, &mut world), "a b");
    world.set_system_enabled("on", false).unwrap();
    assert_eq!(step(&mut schedule, &mut world), "");
    assert!(schedule.stats().map(|it| it.runs).eq([1; 5]));
}

#[test]
fn switches_and_the_state_of_conditions_outlive_the_schedule() {
    let build = || {
        let mut schedule = Schedule::new();
        schedule.add_set(SystemSet::new("inner").in_set("outer").run_if(every_other));
        schedule.add(say("a").in_set("inner")).add(say("b").in_set("outer"));
        schedule
    };
    let mut world = new_world();
    assert_eq!(step(&mut build(), &mut world), "b");
    world.set_system_enabled("outer", false).unwrap();
    assert_eq!(step(&mut build(), &mut world), "");

    let mut loaded = new_world();
    loaded.load(&save(&world, SaveFormat::Binary)).unwrap();
    assert!(!loaded.is_system_enabled("outer"));
    loaded.set_system_enabled("outer", true).unwrap();
    assert_eq!(step(&mut build(), &mut loaded), "a b");
}

#[test]
fn settings_add_up_even_after_a_run() {
    let (mut world, mut schedule) = (new_world(), Schedule::new());
    schedule.add_sequence((say("a"), say("b")).in_set("pair")).add(say("c"));
    schedule.add_set(SystemSet::new("pair").run_if(|| true));
    assert_eq!(step(&mut schedule, &mut world), "a b c");
    schedule.add_stage("late").add_set(SystemSet::new("pair").in_stage("late").run_if(every_other));
    schedule.add(say("d").in_set("pair"));
    assert_eq!([(); 2].map(|()| step(&mut schedule, &mut world)), ["c", "c a b d"]);
}

#[test]
fn a_failed_condition_holds_back_every_member_and_is_reported_once() {
    let (mut world, mut schedule) = (new_world(), Schedule::new());
    schedule.add_set(SystemSet::new("pair").run_if(|_: Res<u8>| true));
    schedule.add_sequence((say("a"), say("b")).in_set("pair")).add(say("c"));
    world.insert_resource(0_u8);
    assert_eq!(step(&mut schedule, &mut world), "a b c");
    world.remove_resource::<u8>().unwrap();
    let text = schedule.run(&mut world).unwrap_err().to_string();
    assert!(text.starts_with("system `set pair`") && text.lines().count() == 1, "{text}");
    assert_eq!(take_log(&mut world), "c");
}

#[test]
fn conditions_are_ambiguous_only_where_their_first_member_is_and_swap_with_it() {
    let build = |writer: shoal_ecs::System| {
        let mut schedule = Schedule::new();
        schedule.add_set(SystemSet::new("lit").run_if(|is_lit: Res<bool>| *is_lit));
        schedule.add(writer.named("on")).add(say("a").in_set("lit"));
        schedule
    };
    let on = |mut is_lit: ResMut<bool>| *is_lit = true;
    let mut world = new_world();
    for settled in [on.before("a"), on.after("a"), on.priority(-1), on.priority(1)] {
        assert_eq!(build(settled).plan(&mut world).unwrap().ambiguities(), []);
    }
    let mut schedule = build(on.into_system());
    let [first, second] = schedule.plan(&mut world).unwrap().ambiguities()[0].positions;
    schedule.swap(&mut world, first, second).unwrap();
    assert_eq!(layout(&mut schedule, &mut world), "set lit, a, on");
    world.insert_resource(false);
    assert_eq!(step(&mut schedule, &mut world), "");
}

#[test]
fn members_of_a_fused_chain_follow_their_own_sets() {
    fn grow(Row(size, _): Row<&mut u8>) {
        *size += 1;
    }
    fn double(Row(size, _): Row<&mut u8>) {
        *size *= 2;
    }
    let is_small = |sizes: Query<&u8>| sizes.iter().all(|&size| size < 2);
    let sizes = |schedule: &mut Schedule| {
        let mut world = new_world();
        let entity = world.spawn((0_u8,));
        [(); 3]
            .map(|()| schedule.run(&mut world).map(|()| *world.get::<u8>(entity).unwrap()).unwrap())
    };
    let mut schedule = Schedule::new();
    schedule.add_set(SystemSet::new("late").after(grow).run_if(every_other));
    assert_eq!(sizes(schedule.add_fused((grow, double.in_set("late")))), [1, 4, 5]);

    let mut schedule = Schedule::new();
    schedule.add_set(SystemSet::new("small").run_if(is_small));
    assert_eq!(sizes(schedule.add_fused((grow, double).in_set("small"))), [2, 2, 2]);

    let mut schedule = Schedule::new();
    schedule.add_set(SystemSet::new("small").run_if(is_small));
    assert_refused(schedule.add_fused((grow, double.in_set("small"))), "its set small and `grow`");
}

#[test]
fn faults_name_the_set() {
    let with = |set: SystemSet| {
        let mut schedule = Schedule::new();
        schedule.add_stage("late").add_set(set).add(say("a").in_set("s").in_stage("default"));
        schedule
    };
    let set = || SystemSet::new("s");
    assert_refused(&mut with(set().after("a")), "`a` (in the set `s`) before `a`");
    assert_refused(&mut with(set().after("b")), "set `s` runs after `b`, which is not");
    assert_refused(&mut with(set().in_stage("late")), "its set `s` is put in `late`");
    let outer = SystemSet::new("t").in_set("s");
    assert_refused(with(set().in_set("t")).add_set(outer), "is in itself");
}

#[test]
fn a_long_row_of_gated_sets_keeps_its_order() {
    const SETS: usize = 300;
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    world.insert_resource(0_usize);
    for number in (0..SETS).rev() {
        let name = number.to_string();
        let set = SystemSet::new(&name).before(optional((number + 1).to_string()));
        schedule.add_set(set.run_if(move |total: Res<usize>| *total == number * 10));
        for _ in 0..10 {
            schedule.add((|mut total: ResMut<usize>| *total += 1).in_set(&name));
        }
    }
    schedule.run(&mut world).unwrap();
    assert_eq!(*world.resource::<usize>().unwrap(), SETS * 10);
}
