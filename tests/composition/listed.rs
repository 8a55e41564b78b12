//! The new pieces on systems that a prefab file lists.

use std::rc::Rc;

use shoal_ecs::{Pinned, PinnedValues, compose::*, prefab, prelude::*};

use crate::{
    states::{Mode, ask, listen, world_in},
    support::*,
};

fn list(world: &mut World, schedules: &str) {
    let text = format!("(schedules: {{ {schedules} }})");
    world.load_prefabs(&prefab::Source::ron(text)).unwrap();
}

#[test]
fn listed_systems_keep_their_sets_and_pinned_values() {
    let (mut world, mut schedule) = (new_world(), Schedule::new());
    world.register_system("a", || say("a").after(synced("early")).after(optional("absent")));
    world.register_system("b", || {
        (|word: Pinned<Rc<str>>, mut log: ResMut<Log>| log.0.push(word.to_string())).in_set("early")
    });
    list(&mut world, r#""ai": (systems: ["a", "b"])"#);
    schedule.add(prefab::run_schedule("ai"));
    let mut values = PinnedValues::new();
    values.insert(Rc::<str>::from("b"));
    assert_eq!(world.with_pinned(&mut values, |world| step(&mut schedule, world)), "b a");
    world.set_system_enabled("early", false).unwrap();
    assert_eq!(step(&mut schedule, &mut world), "a");
}

#[test]
fn a_list_that_a_state_gates_meets_no_backlog() {
    let mut world = world_in(Mode::Menu);
    world.register_system("listen", || listen);
    world.register_system("inner", || prefab::run_schedule("inner"));
    world.register_system("again", || prefab::run_schedule("outer").run_if(|| false));
    list(&mut world, r#""outer": (systems: ["inner", "again"]), "inner": (systems: ["listen"])"#);
    let build = || {
        let mut schedule = Schedule::new();
        let outer = prefab::run_schedule("outer").run_if(in_state(Mode::Play));
        schedule.add_state::<Mode>("mode").add(outer);
        schedule
    };
    let mut kept = build();
    for (event, mode, heard) in [(0_u8, Mode::Menu, ""), (1, Mode::Play, "1")].repeat(2) {
        for schedule in [&mut kept, &mut build()] {
            world.send(event);
            ask(&mut world, mode);
            assert_eq!(step(schedule, &mut world), heard);
        }
    }
}
