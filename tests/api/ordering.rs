//! The total order of a schedule, and its sync points.

use shoal_ecs::{System, prelude::*};

use crate::support::*;

struct Trace(String);

fn step(name: &'static str) -> System {
    (move |mut trace: ResMut<Trace>| trace.0 += name).named(name)
}

fn trace_of(schedule: &mut Schedule) -> String {
    let mut world = small_world();
    world.insert_resource(Trace(String::new()));
    on_pool(2, || schedule.run(&mut world)).unwrap();
    world.remove_resource::<Trace>().unwrap().0
}

#[test]
fn the_order_is_stage_then_constraints_then_priority_then_registration() {
    let mut schedule = Schedule::new();
    schedule.add(step("g").in_stage("late").priority(-9)).add_stage("late").add_stage("late");
    schedule.add(step("f").priority(-5).after("e")).add(step("e").priority(1));
    schedule.add(step("b")).add(step("c")).add(step("d").before("g")).add(step("a").priority(-1));
    assert_eq!(trace_of(&mut schedule), "abcdefg");
}

#[test]
fn the_default_stage_goes_where_it_is_first_added() {
    let mut schedule = Schedule::new();
    schedule.add(step("d")).add_stage("input").add(step("i").in_stage("input"));
    assert_eq!(trace_of(&mut schedule), "di");
    schedule.add_stage("default").add_stage("late").add_stage("default");
    assert_eq!(trace_of(&mut schedule), "id");
    schedule.add(step("l").in_stage("late").priority(-1));
    assert_eq!(trace_of(&mut schedule), "idl");
}

#[test]
fn a_function_stands_for_each_time_that_it_was_added() {
    fn twice(mut trace: ResMut<Trace>) {
        trace.0 += "t";
    }

    let mut schedule = Schedule::new();
    schedule.add(step("z").after(twice)).add(twice).add(twice.named("again"));
    assert_eq!(trace_of(&mut schedule), "ttz");
    schedule.add(step("a").before(twice)).add(step("m").after("twice").before("again"));
    assert_eq!(trace_of(&mut schedule), "atmtz");
}

#[test]
fn commands_apply_at_the_end_of_a_stage_and_before_a_world_system() -> Outcome {
    fn count_and_spawn(all: Query<&A>, mut commands: Commands) {
        commands.spawn((A(all.count() as u32),));
    }
    fn exclusive(world: &mut World) {
        world.spawn((A(100 + world.len() as u32),));
    }

    let (mut world, mut schedule) = (small_world(), Schedule::new());
    schedule.add_stage("late").add(count_and_spawn.in_stage("late"));
    schedule.add(count_and_spawn.named("first")).add(count_and_spawn.after("first"));
    schedule.add(exclusive).add(count_and_spawn);
    schedule.run(&mut world)?;
    assert_eq!(numbers::<()>(&world), [0, 0, 102, 3, 4]);
    Ok(())
}

#[test]
fn buffers_apply_in_schedule_order() -> Outcome {
    let (mut world, mut schedule) = (small_world(), Schedule::new());
    for number in 0..20 {
        let spawn = move |mut commands: Commands| _ = commands.spawn((A(number),));
        schedule.add(spawn.priority(-(number as i32)));
    }
    on_pool(3, || schedule.run(&mut world))?;
    assert_eq!(numbers::<()>(&world), Vec::from_iter((0..20).rev()));
    Ok(())
}

#[test]
fn run_conditions_are_tried_in_order_just_before_their_system() {
    let noting = |name: &'static str, holds| {
        move |mut trace: ResMut<Trace>| {
            trace.0 += name;
            holds
        }
    };
    let mut schedule = Schedule::new();
    schedule.add(step("a")).add(step("b").run_if(|trace: Res<Trace>| trace.0 == "a"));
    schedule.add(
        step("x").run_if(noting("1", true)).run_if(noting("2", false)).run_if(noting("3", true)),
    );
    schedule.add((|world: &mut World| _ = world.remove_resource::<Trace>()).run_if(|| false));
    assert_eq!(trace_of(schedule.add(step("c").after("x"))), "ab12c");
    assert_eq!(Vec::from_iter(schedule.stats().map(|stats| stats.runs)), [1, 1, 0, 0, 1]);
}
