//! The fuzzer finds planted bugs, shrinks them and replays them.

#[path = "../../examples/fuzz_systems.rs"]
#[expect(dead_code, reason = "its `main` is not called")]
mod knights;

use std::{
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    time::Duration,
};

use arbitrary::Arbitrary;
use serde::{Deserialize, Serialize};
use shoal_check::{Fuzz, FuzzFailure};
use shoal_ecs::{Runner, Time, prelude::*};

const ORPHANED_SWORD: &str = "spawn (Health,)  # (Health(0),) is 0v1\narm: 0v1\nstep\n";

fn fuzz(plant: impl Fn(&mut World, &mut Schedule) + Sync + 'static) -> Fuzz<'static> {
    Fuzz::new(move |options| {
        let (mut world, mut schedule) = (World::with_options(options), Schedule::new());
        plant(&mut world, &mut schedule);
        (world, schedule)
    })
}

/// The failure, which its script must give again.
#[track_caller]
fn found(fuzz: &Fuzz<'_>) -> FuzzFailure {
    let failure = fuzz.run().unwrap_err();
    assert_eq!(fuzz.replay(failure.script()).unwrap_err().to_string(), failure.to_string());
    failure
}

/// Each line of the script up to its arguments.
fn names(failure: &FuzzFailure) -> Vec<&str> {
    failure.script().lines().map(|line| line.split([':', '#']).next().unwrap().trim()).collect()
}

#[test]
fn a_sound_game_passes_with_every_operation_done() {
    let report = knights::fuzzer(false).cases(40).run().unwrap();
    assert_eq!((report.cases, report.operations.len()), (40, 9));
    assert!(report.operations.iter().all(|&(_, count)| count > 5), "{report}");
    assert_eq!(knights::fuzzer(false).cases(40).run().unwrap(), report);
    assert_ne!(knights::fuzzer(false).cases(40).seed(1).run().unwrap(), report);
}

#[test]
fn a_broken_invariant_shrinks_to_the_shortest_case_from_any_seed() {
    for seed in 0..20 {
        let failure = found(&knights::fuzzer(true).seed(seed));
        assert_eq!(failure.script(), ORPHANED_SWORD, "seed {seed}");
        assert!(failure.cause().contains("every sword has an owner"), "{failure}");
    }
    knights::fuzzer(false).replay(ORPHANED_SWORD).unwrap();
}

#[test]
fn any_bytes_are_a_case_and_a_failing_one_is_shrunk() {
    let (sound, buggy) = (knights::fuzzer(false), knights::fuzzer(true));
    let mut failures = 0;
    for start in 0..60_u32 {
        let byte = |at: u32| ((start * 977 + at).pow(2).wrapping_mul(0x9e37_79b9) >> 24) as u8;
        let data = Vec::from_iter((0..2 * start).map(byte));
        sound.run_bytes(&data).unwrap();
        if let Err(failure) = buggy.run_bytes(&data) {
            assert_eq!(failure.script(), ORPHANED_SWORD);
            failures += 1;
        }
    }
    assert!(failures > 0);
}

#[test]
fn a_panic_is_caught_with_its_system_and_its_place() {
    #[derive(Arbitrary, Debug)]
    struct Speed(#[expect(dead_code, reason = "only its presence counts")] u8);
    fn walk(walkers: Query<(&u16, Option<&Speed>)>) {
        walkers.iter().for_each(|(_, speed)| _ = speed.expect("all walkers have a speed"));
    }
    let fuzz = fuzz(|_, schedule| _ = schedule.add(walk));
    let failure = found(&fuzz.spawn::<(u16, Speed)>().despawn::<()>().remove::<Speed>());
    assert_eq!(names(&failure), ["spawn (u16, Speed)", "remove Speed", "step"]);
    assert_eq!(failure.system(), Some("walk"));
    let cause = failure.cause();
    assert!(
        cause.contains("all walkers have a speed (at ") && cause.contains("fuzzing.rs:"),
        "{cause}"
    );
}

#[test]
fn a_system_that_trips_over_a_despawned_entity() {
    struct Follows(Entity);
    fn follow(followers: Query<&Follows>, leaders: Query<&u8>) -> Result<(), shoal_ecs::Error> {
        followers.iter().try_for_each(|follows| leaders.get(follows.0).map(drop))
    }
    let fuzz = fuzz(|world, schedule| {
        world.spawn_batch((0..100_u8).map(|number| (number,)));
        schedule.add(follow);
    });
    let fuzz =
        fuzz.despawn::<With<u8>>().input_to::<With<u8>, _, _>("follow", |world, leader, ()| {
            world.spawn((Follows(leader),));
        });
    let failure = found(&fuzz);
    assert_eq!(
        (failure.system(), names(&failure)),
        (Some("follow"), vec!["follow", "despawn", "step"])
    );
}

#[test]
fn links_reach_a_deep_hierarchy_and_are_undone() {
    let fuzz = fuzz(|_, _| ()).spawn::<(bool,)>().link::<ChildOf, (), ()>();
    let report = fuzz.cases(30).run().unwrap();
    assert!(report.operations.iter().all(|&(_, count)| count > 0), "{report}");

    let is_shallow = |world: &World| {
        world
            .query::<Entity>()
            .iter()
            .all(|it| world.relations::<ChildOf>().ancestors(it).count() < 2)
    };
    let fuzz = self::fuzz(|_, _| ()).spawn::<(bool,)>().link::<ChildOf, (), ()>();
    let failure = found(&fuzz.invariant("no grandchildren", is_shallow));
    assert_eq!(names(&failure).len(), 6, "{failure}");
}

#[test]
fn inputs_of_any_size_shrink_too() {
    #[derive(Arbitrary, Debug)]
    enum Order {
        Wait,
        Buy { items: Vec<u8> },
    }
    let order = |world: &mut World, order| match order {
        Order::Buy { items } if items.len() > 2 => Err(format!("{} items", items.len())),
        _ => Ok(world.spawn(())),
    };
    let failure = found(&fuzz(|_, _| ()).input("order", order));
    assert_eq!((failure.cause(), names(&failure)), ("`order` failed: 3 items", vec!["order"]));
    assert!(failure.script().ends_with("# Buy { items: [0, 0, 0] }\n"), "{failure}");
}

#[test]
fn a_rollback_exposes_a_captured_count() {
    let fuzz = fuzz(|world, schedule| {
        world.insert_resource(0_u32);
        let mut steps = 0;
        schedule.add(move |mut count: ResMut<u32>| {
            (*count, steps) = (*count + 1, steps + 1);
            assert_eq!(*count, steps);
        });
    });
    assert_eq!(names(&found(&fuzz.rollbacks())), ["snapshot", "step", "roll back", "step"]);
}

#[test]
fn a_rollback_must_bring_back_the_hash() {
    #[derive(Arbitrary, Debug, Hash)]
    struct Forgetful(u8);
    impl Clone for Forgetful {
        fn clone(&self) -> Self {
            Self(0)
        }
    }
    let fuzz = fuzz(|world, _| _ = world.register::<Forgetful>("Forgetful").clone().hash());
    let failure = found(&fuzz.spawn::<(Forgetful,)>().rollbacks());
    assert!(failure.cause().contains("does not have the snapshot's hash"), "{failure}");
}

#[test]
fn a_reload_exposes_a_skipped_field_in_a_runner() {
    #[derive(Serialize, Deserialize)]
    struct Steps {
        #[serde(skip)]
        count: u64,
    }
    let fuzz = Fuzz::new(|options| {
        let mut runner = Runner::new(World::with_options(options), Duration::from_secs(1));
        runner.world_mut().register::<Steps>("Steps").serde();
        runner.world_mut().insert_resource(Steps { count: 0 });
        runner.update().add(|mut steps: ResMut<Steps>| steps.count += 1);
        runner
    });
    let fuzz = fuzz.reloads().invariant("steps are counted", |world| {
        assert_eq!(
            world.resource::<Steps>().unwrap().count,
            world.resource::<Time>().unwrap().step()
        );
    });
    let failure = found(&fuzz);
    assert!(
        matches!(names(&failure)[..], ["step", "reload Binary" | "reload Ron", "step"]),
        "{failure}"
    );
}

#[test]
fn a_refused_snapshot_lists_every_unregistered_type() {
    struct First;
    struct Second;
    let failure = found(&fuzz(|world, _| _ = world.spawn((First, Second))).rollbacks());
    assert!(
        ["Component `First`", "Component `Second`"].iter().all(|it| failure.cause().contains(it))
    );
}

#[test]
fn a_failure_that_does_not_recur_says_so() {
    let looks = AtomicU32::new(0);
    let fuzz: Fuzz<'_> = Fuzz::new(|options| (World::with_options(options), Schedule::new()));
    let failure = fuzz.invariant("lucky", |_| looks.fetch_add(1, Relaxed) != 3).run().unwrap_err();
    assert!(failure.to_string().contains("passed when they were replayed"), "{failure}");
}

#[test]
fn a_script_that_is_wrong_or_out_of_date_is_refused() {
    let fuzz = knights::fuzzer(false);
    for (script, cause) in [
        ("step\n\ndance", "line 3: this fuzzer has no operation `dance`; it has `step`, `spawn"),
        ("arm", "the number of entities for `arm` must be 1, not 0"),
        ("arm: 0v0", "`0v0` is neither an entity"),
        ("spawn (Health,): 0xf", "`0xf` is neither an entity"),
        ("arm: 4v1", "`arm` no longer fits the model: 4v1 is dead"),
        ("snapshot\nreload Ron\nroll back", "no snapshot has been taken"),
    ] {
        let failure = fuzz.replay(script).unwrap_err();
        assert!(failure.cause().contains(cause), "{failure}");
    }
    fuzz.replay("  # only a remark\n  spawn (Health,): 0x50\n insert Poisoned: 0v1\nstep").unwrap();
}

#[test]
fn operations_of_one_name_stay_apart() {
    let fuzz =
        fuzz(|world, _| _ = world.spawn((1_u8,))).despawn::<With<u16>>().despawn::<With<u8>>();
    let failure = found(&fuzz.invariant("someone lives", |world| !world.is_empty()));
    assert_eq!(failure.script(), "despawn (2): 0v1\nstep\n");
}

#[test]
#[should_panic(expected = "cannot start a line of a script")]
fn a_name_that_a_script_cannot_hold_is_refused() {
    _ = fuzz(|_, _| ()).input("buy: now", |_, ()| ());
}
