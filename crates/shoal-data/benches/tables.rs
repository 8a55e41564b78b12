//! What it costs to export, import and record: `cargo bench -p shoal-data [-- AGENTS]`.
//!
//! Each pair of times is taken in turn, five times, and the medians are compared. The extra memory is
//! the rise of the process's peak, which only Linux reports.

use std::{env, error::Error, fs, path::Path, time::Instant};

use serde::{Deserialize, Serialize};
use shoal_data::{DataFile, Recorder, Table, arrow_array::RecordBatch};
use shoal_ecs::{Relation, prelude::*, random::Random};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

#[derive(Clone, Copy, Describe)]
struct Id(u64);

#[derive(Clone, Copy, Describe, Serialize, Deserialize)]
enum State {
    Susceptible,
    Ill,
    Recovered,
}

#[derive(Clone, Copy, Describe, Serialize, Deserialize)]
struct Person {
    age: u8,
    household: u32,
    wealth: f32,
    state: State,
}

#[derive(Clone, Copy, Describe)]
struct Workplace(u32);

#[derive(Clone, Serialize, Deserialize)]
struct BySerde(Person);

struct Knows;

impl Relation for Knows {
    const MANY_TARGETS: bool = true;
}

fn new_world() -> World {
    let mut world = World::new();
    world.register::<Id>("Id").described();
    world.register::<Person>("Person").described();
    world.register::<Workplace>("Workplace").described();
    world.register::<BySerde>("BySerde").clone().serde();
    world
}

fn person(id: u64) -> Person {
    let roll = Random::new(1).dice("person").roll(id);
    let state = [State::Susceptible, State::Ill, State::Recovered][(roll.bits() % 3) as usize];
    Person { age: (roll.bits() % 90) as u8, household: (id / 3) as u32, wealth: roll.f32(), state }
}

fn megabytes(field: &str) -> f64 {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let line = status.lines().find_map(|line| line.strip_prefix(field));
    line.and_then(|it| it.trim_end_matches("kB").trim().parse::<f64>().ok()).unwrap_or(f64::NAN)
        * 1024.0
        / 1e6
}

/// Prints the time of one call, and how far it raised the peak memory.
fn measure<T>(name: &str, rows: u64, work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    // This sets the peak back to what is in use now.
    _ = fs::write("/proc/self/clear_refs", "5");
    let (before, start) = (megabytes("VmRSS:"), Instant::now());
    let value = work()?;
    let (seconds, extra) = (start.elapsed().as_secs_f64(), megabytes("VmHWM:") - before);
    println!(
        "{name:<32}{seconds:>8.3} s{:>9.0} ns a row{extra:>7.0} MB extra",
        seconds * 1e9 / rows as f64
    );
    Ok(value)
}

fn against_ready_arrays(people: &Table, world: &World, path: &Path) -> Outcome {
    let ready = people.batches(world)?.collect::<Result<Vec<RecordBatch>, _>>()?;
    let mut times = [Vec::new(), Vec::new()];
    for round in 0..10 {
        let start = Instant::now();
        match round % 2 {
            0 => people.export(world, path)?,
            _ => DataFile::new(path).write(ready.iter().cloned().map(Ok))?,
        }
        times[round % 2].push(start.elapsed());
    }
    let [export, ready] = times.map(|mut times| {
        times.sort();
        times[2].as_secs_f64()
    });
    println!(
        "Parquet: {export:.3} s from the world, {ready:.3} s from ready arrays: {:.2} times",
        export / ready
    );
    Ok(())
}

fn main() -> Outcome {
    let agents = env::args().find_map(|it| it.parse::<u64>().ok()).unwrap_or(10_000_000);
    let (folder, mut world) = (tempfile::tempdir()?, new_world());
    let works = |id: &u64| id % 5 < 3;
    world.spawn_batch(
        (0..agents).filter(works).map(|id| (Id(id), person(id), Workplace((id / 150) as u32))),
    );
    world.spawn_batch((0..agents).filter(|id| !works(id)).map(|id| (Id(id), person(id))));
    let people = Table::of::<(&Id, &Person, Option<&Workplace>)>().id::<Id>();
    let files = ["people.parquet", "people.arrow", "people.csv"];
    for name in files {
        measure(&format!("export {name}"), agents, || {
            Ok(people.export(&world, folder.path().join(name))?)
        })?;
    }
    let snapshot = world.snapshot()?;
    measure("record twice, with a snapshot", 2 * agents, || {
        let recorder = Recorder::open(folder.path().join("recording"))?;
        recorder.agents("people", people.clone(), 1)?;
        (0..2).try_for_each(|step| recorder.record(&world, step))?;
        Ok(recorder.flush()?)
    })?;
    drop(snapshot);
    against_ready_arrays(&people, &world, &folder.path().join(files[0]))?;
    for name in files {
        measure(&format!("import {name}"), agents, || {
            Ok(people.import(&mut new_world(), folder.path().join(name))?)
        })?;
    }

    let (tenth, path) = (agents / 10, folder.path().join("more.parquet"));
    let mut world = new_world();
    let all = Vec::from_iter(world.spawn_batch((0..tenth).map(|id| (Id(id), BySerde(person(id))))));
    let friend = |link: u64| all[Random::new(1).dice("friend").roll(link).below(tenth) as usize];
    world.link_batch::<Knows>((0..agents).map(|link| (all[link as usize / 10], friend(link))))?;
    let (by_serde, links) = (Table::of::<(&Id, &BySerde)>(), Table::of_links::<Knows>().id::<Id>());
    let mut copy = new_world();
    for (name, table, rows) in
        [("a tenth through serde", by_serde, tenth), ("ten links for each", links, agents)]
    {
        measure(&format!("export {name}"), rows, || Ok(table.export(&world, &path)?))?;
        measure(&format!("import {name}"), rows, || Ok(table.import(&mut copy, &path)?))?;
    }
    measure("record a series", agents / 100, || {
        let recorder = Recorder::open(folder.path().join("recording"))?;
        recorder.series("first", |_| Ok(person(0)))?;
        (0..agents / 100).try_for_each(|step| recorder.record(&world, step))?;
        Ok(recorder.flush()?)
    })
}
