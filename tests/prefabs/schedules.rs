//! Systems that a file lists by name.

use std::mem::take;

use shoal_ecs::{
    prefab::{Source, run_schedule},
    prelude::*,
};

use crate::support::*;

/// Each system writes its letter to a `String`, and `count` how often it has run.
fn lettered() -> (World, Schedule) {
    let mut world = blank();
    world.insert_resource(String::new());
    for letter in ["a", "b", "c", "d"] {
        world.register_system(letter, move || move |mut log: ResMut<String>| log.push_str(letter));
    }
    world.register_system("never", || {
        (|mut log: ResMut<String>| log.push('!')).run_if(|| false).after("a")
    });
    world.register_system("count", || {
        |mut runs: Local<u32>, mut log: ResMut<String>| {
            *runs += 1;
            log.push_str(&runs.to_string());
        }
    });
    let mut schedule = Schedule::new();
    schedule.add(run_schedule("ai"));
    (world, schedule)
}

fn step(world: &mut World, schedule: &mut Schedule) -> String {
    schedule.run(world).unwrap();
    take(world.resource_mut().unwrap())
}

fn listing(systems: &str) -> Source {
    Source::yaml(format!("schedules:\n  ai:\n    stages: [late]\n    systems: [{systems}]"))
}

#[test]
fn a_file_gives_stage_order_and_priority() {
    let yaml = listing(
        "{name: a, stage: late}, {name: b, after: c}, c, {name: d, priority: -1, before: [a]}",
    );
    let ron = Source::ron(
        r#"{"schedules": {"ai": (stages: ["late"], systems: [
            (name: "a", stage: "late"), (name: "b", after: ["c"]), "c", (name: "d", priority: -1, before: ["a"]),
        ])}}"#,
    );
    let hashes = [yaml, ron].map(|source| {
        let (mut world, mut schedule) = lettered();
        assert_eq!(load(&mut world, source).schedules, ["ai"]);
        assert_eq!(step(&mut world, &mut schedule), "dcba");
        hash(&world)
    });
    assert_eq!(hashes[0], hashes[1]);
}

#[test]
fn a_file_may_put_stages_before_the_default_one() {
    let (mut world, mut schedule) = lettered();
    let text = "schedules: {ai: {stages: [early, default], systems: [a, {name: b, stage: early}]}}";
    load(&mut world, Source::yaml(text));
    assert_eq!(step(&mut world, &mut schedule), "ba");
}

#[test]
fn a_reload_or_a_restore_changes_the_list_and_systems_that_stay_keep_their_state() {
    let (mut world, mut schedule) = lettered();
    load(&mut world, listing("count, a, never"));
    assert_eq!(step(&mut world, &mut schedule), "1a");
    let snapshot = world.snapshot().unwrap();
    for (systems, expected) in [("b, count", "b2"), ("b", "b"), ("count", "1")] {
        load(&mut world, listing(systems));
        assert_eq!(step(&mut world, &mut schedule), expected);
    }
    world.restore(&snapshot).unwrap();
    let (mut save, (mut resumed, mut fresh)) = (Vec::new(), lettered());
    world.save(shoal_ecs::SaveFormat::Binary, &mut save).unwrap();
    resumed.load(&save).unwrap();
    assert_eq!([step(&mut world, &mut schedule), step(&mut resumed, &mut fresh)], ["2a"; 2]);
}

#[test]
fn a_faulty_list_is_refused_at_the_load() {
    let (mut world, mut schedule) = lettered();
    load(&mut world, listing("a"));
    let cases = [
        (
            "cuont",
            "line 4, column 15: `schedules.ai`: unknown system `cuont`; did you mean `count`?",
        ),
        ("a, a", "`a` is listed twice"),
        ("{name: a, stage: lat}", "unknown stage `lat`; did you mean `late`?"),
        ("{name: a, after: count}", "unknown listed system `count`"),
        ("{name: a, priorty: 1}", "did you mean `priority`?"),
        ("{name: a, priority: high}", "expected a whole number"),
        ("{stage: late}", "has no `name`"),
        (
            "{name: a, after: b}, {name: b, after: a}",
            "line 2, column 3: `schedules.ai`: systems are ordered in a cycle",
        ),
        ("{name: a, after: b}, {name: b, stage: late}", "its stage `late` comes after `default`"),
        ("never", "runs after `a`, which is not in the schedule"),
    ];
    for (systems, expected) in cases {
        assert_says(&error_of(world.load_prefabs(&listing(systems))), expected);
    }
    assert_eq!(step(&mut world, &mut schedule), "a");
    load(&mut world, Source::yaml("schedules: {AI: }"));
    assert_says(
        &schedule.run(&mut world).unwrap_err(),
        "unknown schedule `ai`; did you mean `AI`?",
    );
}

#[test]
fn a_listed_system_is_switched_off_in_the_first_step_after_a_load() {
    let (mut world, mut schedule) = lettered();
    load(&mut world, listing("a, b"));
    assert_eq!(step(&mut world, &mut schedule), "ab");
    let mut save = Vec::new();
    world.save(shoal_ecs::SaveFormat::Ron, &mut save).unwrap();
    let save = String::from_utf8(save).unwrap();
    // Version 0.1.0 wrote no list of systems.
    let start = save.find("\n    systems: [\n").unwrap();
    let end = start + save[start..].find("],").unwrap() + 2;
    let released = format!("{}{}", &save[..start], &save[end..]);

    let resumed = [save, released].map(|file| {
        let mut world = lettered().0;
        world.load(file.as_bytes()).unwrap();
        world
    });
    let hashes = Vec::from_iter(resumed.into_iter().chain([world]).map(|mut world| {
        let mut schedule = Schedule::new();
        schedule.add(|world: &mut World| world.set_system_enabled("a", false));
        assert_eq!(step(&mut world, schedule.add(run_schedule("ai"))), "b");
        hash(&world)
    }));
    assert_eq!(hashes, [hashes[0]; 3]);
}

#[test]
fn a_system_can_be_switched_from_the_moment_that_it_is_listed() {
    let (mut world, mut schedule) = lettered();
    load(&mut world, listing("a, b, c"));
    world.set_system_enabled("a", false).unwrap();
    load(&mut world, listing("a, b"));
    world.set_system_enabled("c", false).unwrap();
    assert_says(&world.set_system_enabled("d", false).unwrap_err(), "no system named `d`");
    assert_eq!(step(&mut world, &mut schedule), "b");
}
