//! Each step is recorded once, whatever happens to the run.

use std::{collections::BTreeMap, env, fs, path::Path, process::Command};

use serde::{Deserialize, Serialize};
use shoal_data::{DataFile, Recorder, Table};
use shoal_ecs::{
    SaveFormat,
    prelude::*,
    random::{self, Random},
};

use crate::support::*;

#[derive(Clone, Copy, Describe)]
struct Paid {
    to: Entity,
    amount: u32,
}

#[derive(Serialize, Deserialize)]
struct Total {
    total: i64,
}

fn pay(
    mut people: Query<(Entity, &Id, &mut Job)>,
    random: Res<Random>,
    mut paid: EventWriter<Paid>,
) {
    people.for_each(|(to, id, job)| {
        let amount = random.dice("pay").roll(id.0).below(100) as u32;
        job.0 += amount as i32;
        paid.send_batch((amount > 20).then_some(Paid { to, amount }));
    });
}

fn model(has_reader: bool) -> (World, Schedule) {
    let (mut world, mut schedule) = (new_world(), Schedule::new());
    world.register::<Paid>("Paid").described();
    world.insert_resource(Random::new(1));
    world.spawn_batch((0..40).map(|id| (Id(id), Job(0))));
    schedule.add(pay).add(random::advance);
    if has_reader {
        // The second writer drops what the reader has seen, before the step ends.
        schedule
            .add((|mut paid: EventReader<Paid>| paid.clear()).named("read"))
            .add(pay.named("again"));
    }
    (world, schedule)
}

fn record(folder: &Path, world: &mut World, schedule: &mut Schedule) -> Recorder {
    let recorder = Recorder::open(folder).unwrap();
    let total = |world: &World| {
        Ok(Total { total: world.query::<&Job>().iter().map(|it| i64::from(it.0)).sum() })
    };
    recorder.series("total", total).unwrap();
    recorder.agents("people", Table::of::<(&Id, &Job)>(), 4).unwrap();
    recorder.events::<Paid>("paid", Table::of::<&Paid>().id::<Id>(), world).unwrap();
    recorder.add_to(schedule, |world| Ok(world.resource::<Random>()?.step()));
    recorder
}

fn run(world: &mut World, schedule: &mut Schedule, steps: usize) {
    (0..steps).for_each(|_| schedule.run(world).unwrap());
}

fn parts(folder: &Path) -> Vec<String> {
    let mut names = Vec::from_iter(
        fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()),
    );
    names.sort();
    names
}

/// Each table's rows, as steps and one more number.
fn output(folder: &Path) -> BTreeMap<&'static str, Vec<(u64, i64)>> {
    #[derive(Serialize, Deserialize)]
    struct Row(u64, i64);
    let table = |(name, column): (&'static str, &str)| {
        let mut world = World::new();
        world.register::<Row>("Row").serde();
        let table = Table::of::<&Row>().rename("row_0", "step").rename("row_1", column);
        parts(&folder.join(name))
            .iter()
            .for_each(|part| _ = table.import(&mut world, folder.join(name).join(part)).unwrap());
        (name, world.query::<&Row>().iter().map(|row| (row.0, row.1)).collect())
    };
    [("total", "total"), ("people", "job"), ("paid", "amount")].into_iter().map(table).collect()
}

fn unbroken(has_reader: bool, steps: usize) -> BTreeMap<&'static str, Vec<(u64, i64)>> {
    let (folder, (mut world, mut schedule)) = (Folder::new(), model(has_reader));
    let recorder = record(&folder.path(""), &mut world, &mut schedule);
    run(&mut world, &mut schedule, steps);
    recorder.flush().unwrap();
    output(&folder.path(""))
}

#[test]
fn it_records_after_stages_that_are_added_later_or_only_ordered() {
    let (folder, (mut world, mut schedule)) = (Folder::new(), model(false));
    schedule.order_stages(["default", "ordered"]);
    let recorder = record(&folder.path(""), &mut world, &mut schedule);
    for stage in ["added", "ordered"] {
        schedule.add((|| {}).named(stage).in_stage(stage));
    }
    let plan = schedule.add_stage("added").plan(&mut world).unwrap();
    assert!(Vec::from_iter(plan.order()).ends_with(&["added", "ordered", "record"]));
    recorder.flush().unwrap();
}

#[test]
fn it_records_what_happened_and_changes_no_result() {
    for has_reader in [false, true] {
        let (folder, (mut world, mut schedule)) = (Folder::new(), model(has_reader));
        let (mut plain, mut plain_schedule) = model(has_reader);
        let recorder = record(&folder.path(""), &mut world, &mut schedule);
        recorder.start_at(&world, 0).unwrap();
        let mut paid = Vec::new();
        for step in 1..=9 {
            run(&mut world, &mut schedule, 1);
            run(&mut plain, &mut plain_schedule, 1);
            assert_eq!(world.state_hash().unwrap(), plain.state_hash().unwrap());
            for at in [Some(step - 1), has_reader.then_some(step)].into_iter().flatten() {
                let mut random = Random::new(1);
                random.set_step(at);
                let amounts = (0..40_u64).map(|id| random.dice("pay").roll(id).below(100) as i64);
                paid.extend(amounts.filter(|&amount| amount > 20).map(|amount| (step, amount)));
            }
        }
        // Dropping the last clone flushes.
        drop((recorder, schedule));
        let output = output(&folder.path(""));
        assert_eq!(output["paid"], paid);
        assert!(output["total"].iter().map(|row| row.0).eq(0..=9));
        assert!(
            output["people"]
                .iter()
                .map(|row| row.0)
                .eq([0, 4, 8].into_iter().flat_map(|step| [step; 40]))
        );
        assert_eq!(
            output["people"][80..].iter().map(|row| row.1).sum::<i64>(),
            output["total"][8].1
        );
        assert_eq!(parts(&folder.path("total")), ["0000000000-0000000009.parquet"]);
    }
}

#[test]
fn a_rollback_replaces_the_later_steps_in_memory_and_on_disk() {
    let (folder, (mut world, mut schedule)) = (Folder::new(), model(true));
    let recorder = record(&folder.path(""), &mut world, &mut schedule);
    for round in 0..12 {
        run(&mut world, &mut schedule, 2);
        let snapshot = world.snapshot().unwrap();
        world.query_mut::<&mut Job>().for_each(|job| job.0 = -1);
        for _ in 0..round % 4 {
            run(&mut world, &mut schedule, 3);
            if round % 3 != 0 {
                recorder.flush().unwrap();
            }
        }
        world.restore(&snapshot).unwrap();
    }
    run(&mut world, &mut schedule, 1);
    recorder.flush().unwrap();
    assert_eq!(output(&folder.path("")), unbroken(true, 25));
}

/// The test below runs this in a process of its own, which dies with steps on disk and in the queue.
fn run_and_crash(folder: &Path) -> ! {
    let (mut world, mut schedule) = model(true);
    let recorder = record(&folder.join("out"), &mut world, &mut schedule);
    let checkpoint = folder.join("checkpoint");
    if checkpoint.exists() {
        world.load_file(&checkpoint).unwrap();
    }
    run(&mut world, &mut schedule, 7);
    recorder.flush().unwrap();
    world.save_file(SaveFormat::Binary, checkpoint).unwrap();
    run(&mut world, &mut schedule, 5);
    recorder.flush().unwrap();
    run(&mut world, &mut schedule, 3);
    std::process::abort()
}

#[test]
fn a_run_that_crashes_and_resumes_has_each_step_once() {
    const FOLDER: &str = "RECORDER_TEST_FOLDER";
    if let Some(folder) = env::var_os(FOLDER) {
        run_and_crash(folder.as_ref());
    }
    let folder = Folder::new();
    for _ in 0..3 {
        let mut this_test = Command::new(env::current_exe().unwrap());
        this_test
            .arg("a_run_that_crashes")
            .env(FOLDER, folder.path(""))
            .current_dir(folder.path(""));
        assert!(!this_test.output().unwrap().status.success());
    }
    fs::write(folder.path("out/.unfinished-left"), "half a part").unwrap();
    let (mut world, mut schedule) = model(true);
    world.load_file(folder.path("checkpoint")).unwrap();
    let recorder = record(&folder.path("out"), &mut world, &mut schedule);
    recorder.start_at(&world, 21).and_then(|()| recorder.flush()).unwrap();
    assert_eq!(output(&folder.path("out")), unbroken(true, 21));
    run(&mut world, &mut schedule, 2);
    recorder.flush().unwrap();
    assert_eq!(output(&folder.path("out")), unbroken(true, 23));
    assert_eq!(parts(&folder.path("out")), [".lock", "paid", "people", "total"]);
}

#[test]
fn a_part_ends_between_steps_once_it_is_long_or_large() {
    let (folder, mut world) = (Folder::new(), new_world());
    let recorder = Recorder::open(folder.path("")).unwrap();
    recorder
        .series("count", |world| Ok(world.len()))
        .unwrap()
        .agents("all", Table::of::<&Id>(), 1025)
        .unwrap();
    world.spawn_batch((0..700_000).map(|id| (Id(id),)));
    (0..=1025).for_each(|step| recorder.record(&world, step).unwrap());
    recorder.flush().unwrap();
    assert_eq!(
        parts(&folder.path("count")),
        ["0000000000-0000001023.parquet", "0000001024-0000001025.parquet"]
    );
    assert_eq!(
        parts(&folder.path("all")),
        ["0000000000-0000000000.parquet", "0000001025-0000001025.parquet"]
    );
}

#[test]
fn a_step_that_fails_half_way_is_in_no_table() {
    let (folder, mut world) = (Folder::new(), new_world());
    let recorder = Recorder::open(folder.path("")).unwrap();
    recorder.series("count", |world| Ok(world.len())).unwrap();
    recorder.series("single", |world| Ok(world.query::<&Id>().single()?.0)).unwrap();
    world.spawn((Id(1),));
    recorder.record(&world, 0).unwrap();
    world.spawn((Id(2),));
    assert_says(recorder.record(&world, 1), "single: ");
    recorder.flush().unwrap();
    let counts =
        DataFile::new(folder.path("count/0000000000-0000000000.parquet")).read_rows::<usize>();
    assert_eq!(counts.unwrap().rows, [1]);
}

#[test]
fn a_write_that_fails_is_reported_by_every_later_call() {
    let (folder, (mut world, mut schedule)) = (Folder::new(), model(false));
    let recorder = record(&folder.path("out"), &mut world, &mut schedule);
    run(&mut world, &mut schedule, 2);
    fs::remove_dir_all(folder.path("out")).unwrap();
    let error = recorder.flush().unwrap_err();
    assert_eq!(
        (error.file, error.io),
        (Some(folder.path("out/total")), Some(std::io::ErrorKind::NotFound))
    );
    assert!(schedule.run(&mut world).unwrap_err().to_string().contains("total"));
}

#[test]
fn outputs_that_would_mix_are_refused() {
    let (folder, mut world) = (Folder::new(), new_world());
    let recorder = Recorder::open(folder.path("")).unwrap();
    assert_says(Recorder::open(folder.path("")), "another recorder");
    recorder.series("a", |_| Ok(1_u8)).unwrap().record(&world, 0).unwrap();
    assert_says(recorder.series("A", |_| Ok(1_u8)), "already");
    assert_says(recorder.series("../a", |_| Ok(1_u8)), "must be letters");
    assert_says(recorder.agents("b", Table::of::<&Id>(), 0), "at least 1");
    assert_says(
        recorder.events::<Job>("b", Table::of::<&Id>(), &mut world),
        "must be `Table::of::<&Job>()`",
    );
    drop(recorder);
    let recorder = Recorder::open(folder.path("")).unwrap();
    let outcome = recorder
        .series("a", |_| Ok(1.5))
        .unwrap()
        .record(&world, 1)
        .and_then(|()| recorder.flush());
    assert_says(outcome, "its earlier steps have other columns");
}
