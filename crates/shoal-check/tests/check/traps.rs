//! Each trap gives its warning, and the way round it gives none.

use shoal_check::{Check, Twin, Warning};
use shoal_ecs::{
    ClaimReader, ClaimWriter, MailReader, MailWriter, Relation, Uid, WorldOptions,
    compose::{State, in_state},
    prelude::*,
    random::{self, Random},
};

use crate::support::*;

/// A model with nothing in it but what `plant` adds.
fn bare(plant: impl Fn(&mut World, &mut Schedule) + Sync + 'static) -> Check<'static> {
    let build = move |options| {
        let (mut world, mut schedule) = (World::with_options(options), Schedule::new());
        plant(&mut world, &mut schedule);
        (world, schedule)
    };
    Check::new(build).steps(6)
}

#[track_caller]
fn warnings(check: Check<'_>) -> Vec<String> {
    check.run().unwrap().warnings.iter().map(Warning::to_string).collect()
}

#[track_caller]
fn assert_warns(check: Check<'_>, start: &str) {
    let warnings = warnings(check);
    assert!(warnings.len() == 1 && warnings[0].starts_with(start), "{warnings:#?}");
}

#[track_caller]
fn assert_silent(check: Check<'_>) {
    assert_eq!(warnings(check), [""; 0]);
}

fn send(mut numbers: EventWriter<u32>) {
    numbers.send_batch(0..5);
}

fn read(mut numbers: EventReader<u32>) {
    numbers.clear();
}

#[test]
fn all_unregistered_types_are_listed_at_once() {
    struct Present;
    struct NeverSpawned;
    struct SpawnedLate;
    struct Weather;
    struct Alarm;
    #[derive(Default)]
    struct Diary;
    #[derive(Clone)]
    struct OnlyCloned(#[expect(dead_code, reason = "it only takes room")] u8);
    struct Follows;
    impl Relation for Follows {}
    fn uses(_: Query<&NeverSpawned>, _: Res<Weather>, _: EventWriter<Alarm>, _: Local<Diary>) {}

    let check = bare(|world, schedule| {
        world.register::<OnlyCloned>("OnlyCloned").clone();
        world.spawn((Present, OnlyCloned(0)));
        world.insert_resource(Weather);
        schedule.add(uses);
    });
    let late = |world: &mut World, step| {
        if step == 5 {
            let [first, late] = [nth_entity(world, 0), world.spawn((SpawnedLate,))];
            world.link::<Follows>(late, first).unwrap();
        }
    };
    let failure = check.inputs(late).run().unwrap_err();
    let [Warning::Unregistered { types, .. }, Warning::UnnamedSystems { systems, .. }] =
        failure.warnings()
    else {
        panic!("{failure}")
    };
    let names = [
        "NeverSpawned",
        "OnlyCloned",
        "Present",
        "SpawnedLate",
        "Weather",
        "Alarm",
        "Follows",
        "Diary",
    ];
    assert_eq!(Vec::from_iter(types.iter().map(|it| &it.name)), names);
    assert_eq!(systems, &["uses"]);
    let text = failure.to_string();
    assert!(text.starts_with("the model cannot be checked"), "{text}");
    assert!(text.contains("Component `OnlyCloned`: add `.serde()` for hashes and saves"), "{text}");
    assert!(text.contains("add `world.register_relation::<Follows>(\"Follows\")`"), "{text}");
}

#[test]
fn a_type_that_no_entity_has_yet_is_a_warning_and_skips_nothing() {
    struct Plague;
    let report = bare(|_, schedule| _ = schedule.add(|_: Query<&Plague>| ())).run().unwrap();
    assert!(matches!(report.warnings[..], [Warning::Unregistered { .. }]), "{report}");
    assert_eq!(report.twins.len(), 8);
}

#[test]
fn twins_that_the_model_is_not_set_up_for_are_skipped_aloud() {
    #[derive(Hash)]
    struct OnlyHashed(u8);
    let check = bare(|world, _| {
        world.register::<OnlyHashed>("OnlyHashed").hash();
        world.spawn((OnlyHashed(1),));
    });
    let report = check.run().unwrap();
    assert_eq!(report.twins, [Twin::Repeated, Twin::Threads, Twin::TinyChunks, Twin::Portable]);
    let skipped = report.warnings.iter().filter(|it| matches!(it, Warning::TwinSkipped { .. }));
    assert_eq!(skipped.count(), 4, "{report}");
}

#[test]
fn a_build_function_that_ignores_its_options() {
    let report = Check::new(|_| model(WorldOptions::new(), |_, _| ())).steps(1).run().unwrap();
    assert!(
        matches!(
            report.warnings[..],
            [
                Warning::OptionsIgnored,
                Warning::TwinSkipped { twin: Twin::TinyChunks, .. },
                Warning::TwinSkipped { twin: Twin::Portable, .. }
            ]
        ),
        "{report}"
    );
    assert_silent(Check::new(|it: WorldOptions| model(it.huge_pages(false), |_, _| ())).steps(1));
}

#[test]
fn draws_that_never_advance() {
    fn roll(_: Res<Random>) {}
    let with = |add: fn(&mut Schedule)| {
        bare(move |world, schedule| {
            world.insert_resource(Random::new(1));
            add(schedule);
        })
    };
    assert_warns(with(|it| _ = it.add(roll)), "`Random` never advances, so `roll` drew the same");
    assert_silent(with(|it| _ = it.add(roll).add(random::advance)));
    assert_silent(with(|_| ()));
    let by_hand = |world: &mut World, step| world.resource_mut::<Random>().unwrap().set_step(step);
    assert_silent(with(|it| _ = it.add(roll)).inputs(by_hand));
}

#[test]
fn state_that_no_system_claims() {
    fn count(mut runs: Local<u32>) {
        *runs += 1;
    }
    let resumed = |add: fn(&mut Schedule)| {
        bare(move |world, schedule| {
            Schedule::new().add(count.named("old")).run(world).unwrap();
            add(schedule);
        })
    };
    let unclaimed = "no system claims the `Local<u32>` of system `old`";
    assert_warns(resumed(|it| _ = it.add(count.named("new"))), unclaimed);
    assert_warns(resumed(|it| _ = it.add((|| ()).named("old"))), unclaimed);
    assert_silent(resumed(|it| _ = it.add(count.named("old"))));
}

#[test]
fn events_that_are_missed_within_a_step() {
    let with = |capacity| {
        bare(move |world, schedule| {
            world.set_event_capacity::<u32>(capacity);
            schedule.add(send).add(read.named("read"));
        })
    };
    assert_warns(with(3), "the reader of `u32` of system `read` missed 12;");
    assert_silent(with(5));
}

#[test]
fn removals_that_are_missed() {
    let check = bare(|world, schedule| {
        world.set_removal_capacity::<u8>(1);
        schedule.add((|mut lost: Removed<u8>| lost.clear()).named("mourn"));
    });
    let churn = |world: &mut World, _| {
        world.spawn_batch([(1_u8,), (2,), (3,)]);
        world.despawn_where::<With<u8>>();
    };
    assert_warns(
        check.inputs(churn),
        "the reader of removals of `u8` of system `mourn` missed 12;",
    );
}

#[test]
fn an_outside_reader_that_reads_only_once() {
    let reading = |every: u64| {
        let check = bare(|_, schedule| _ = schedule.add(send).add(read.named("read")));
        check.inputs(move |world, step| {
            if step % every == 0 {
                world.events::<u32>("debug").clear();
            }
        })
    };
    assert_warns(
        reading(100),
        "the reader of `u32` that is called `debug` has stopped reading, and 30",
    );
    assert_silent(reading(1));
    assert_silent(reading(2));
}

#[test]
fn events_that_nothing_reads() {
    assert_warns(
        bare(|_, it| _ = it.add(send)),
        "nothing reads the events `u32`, and 30 have piled up",
    );
}

#[test]
fn a_transient_copy_that_follows_changes() {
    struct Picture;
    fn redraw(_: Query<&u32, Changed<u32>>, _: ResMut<Picture>) {}
    fn draw_all(_: Query<&u32>, _: ResMut<Picture>) {}
    let with = |add: fn(&mut Schedule)| {
        bare(move |world, schedule| {
            world.register_transient::<Picture>();
            world.insert_resource(Picture);
            add(schedule);
        })
    };
    assert_warns(
        with(|it| _ = it.add(redraw.named("redraw"))),
        "`redraw` updates the transient `Picture`",
    );
    assert_silent(with(|it| _ = it.add(draw_all)));
}

#[test]
fn systems_that_share_a_name() {
    mod audio {
        pub fn update() {}
    }
    mod physics {
        pub fn update() {}
    }
    let check = bare(|_, it| _ = it.add(audio::update).add(physics::update));
    assert_warns(check, "several systems are called `update`");
    assert_silent(bare(|_, it| _ = it.add(audio::update.named("audio")).add(physics::update)));
    assert_silent(bare(|_, it| _ = it.add(|| ()).add(|| ())));
}

#[test]
fn mail_that_nothing_reads() {
    fn post(_: MailWriter<u8>) {}
    fn post_late(_: MailWriter<u8>) {}
    fn open(_: MailReader<u8>) {}
    assert_warns(bare(|_, it| _ = it.add(post)), "nothing reads the mail `u8` after `post` sends");
    let late = bare(|_, it| _ = it.add(post).add(open).add(post_late));
    assert_warns(late, "nothing reads the mail `u8` after `post_late` sends");
    assert_silent(bare(|_, it| _ = it.add(post).add(post_late).add(open)));
    assert_silent(bare(|_, schedule| {
        let mut inner = Schedule::named("inner");
        inner.add(open).set_ends_step(false);
        schedule.add(post).add(move |world: &mut World| inner.run(world));
    }));
}

#[test]
fn claims_that_nothing_reads() {
    fn bid(_: ClaimWriter<u8>) {}
    fn award(_: ClaimReader<u8>) {}
    assert_warns(bare(|_, it| _ = it.add(bid)), "nothing reads the claims on `u8` after `bid`");
    assert_silent(bare(|_, it| _ = it.add(bid).add(award)));
}

#[test]
fn a_state_that_the_schedule_does_not_have() {
    let with = |add: fn(&mut Schedule)| {
        bare(move |world, schedule| {
            world.register::<State<u8>>("Level").copy().serde();
            world.insert_resource(State::new(1_u8));
            schedule.add((|| ()).run_if(in_state(1_u8)));
            add(schedule);
        })
    };
    assert_warns(with(|_| ()), "the state `Level` is never entered");
    assert_silent(with(|it| _ = it.add_state::<u8>("level")));
}

#[test]
fn a_model_that_stops_shows_the_warnings_so_far() {
    fn breed(random: Res<Random>, mut commands: Commands) {
        commands.spawn((Uid(random.dice("uid").roll(()).bits()),));
    }
    fn give_up(mut runs: Local<u32>, _: Res<Random>) {
        *runs += 1;
        assert!(*runs < 4);
    }
    let plants: [fn(&mut Schedule); 2] =
        [|it| _ = it.add(breed), |it| _ = it.add(give_up.named("give_up"))];
    for plant in plants {
        let check = bare(move |world, schedule| {
            world.insert_resource(Random::new(1));
            plant(schedule);
        });
        let failure = check.run().unwrap_err();
        assert!(failure.to_string().starts_with("the model does not run"), "{failure}");
        assert!(matches!(failure.warnings(), [Warning::DrawsRepeat { .. }]), "{failure}");
    }
}
