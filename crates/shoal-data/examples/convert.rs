//! Reads a herd from one file and writes it to others, and records a few steps of it.
//!
//! `cargo run --example convert -- IN OUT...`, where an `OUT` with no extension is a folder to record
//! to. `tests/frames/herd.csv` is such a file, with a column of each kind.

use std::{env, error::Error, path::PathBuf};

use serde::{Deserialize, Serialize};
use shoal_data::{Recorder, Table};
use shoal_ecs::prelude::*;

#[derive(Clone, Copy, Describe)]
struct Id(u64);

#[derive(Clone, Copy, Describe)]
enum Breed {
    Jersey,
    Highland,
}

#[derive(Clone, Copy, Describe)]
struct Cow {
    age: u8,
    mass: f32,
    worth: f64,
    is_milked: bool,
    breed: Breed,
}

#[derive(Clone, Copy, Describe)]
struct Stall(i16);

#[derive(Serialize, Deserialize)]
struct Papers {
    name: String,
    yields: Vec<f32>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut paths = env::args_os().skip(1).map(PathBuf::from);
    let mut world = World::new();
    world.register::<Id>("Id").described();
    world.register::<Cow>("Cow").described();
    world.register::<Stall>("Stall").described();
    world.register::<Papers>("Papers").serde();

    let herd = Table::of::<(&Id, &Cow, Option<&Stall>, Option<&Papers>)>()
        .link::<ChildOf>("mother")
        .id::<Id>();
    let imported =
        herd.import(&mut world, paths.next().ok_or("name a file to read, and files to write")?)?;
    imported
        .unused_columns
        .iter()
        .for_each(|unused| eprintln!("the column {unused:?} is not used"));
    for path in paths {
        if path.extension().is_some() {
            herd.export(&world, path)?;
            continue;
        }
        let recorder = Recorder::open(path)?;
        recorder.agents("herd", herd.clone(), 1)?;
        for step in 0..3 {
            recorder.record(&world, step)?;
            recorder.flush()?;
        }
    }
    Ok(())
}
