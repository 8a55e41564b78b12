//! People, and short ways to write and read them.

use std::{fmt::Debug, fs, path::PathBuf};

use serde::{Deserialize, Serialize};
use shoal_data::{DataFile, Error, RowType, Table};
use shoal_ecs::prelude::*;
use tempfile::TempDir;

pub const FORMATS: [&str; 4] = ["a.parquet", "a.arrow", "a.csv", "a.tsv"];

#[derive(Clone, Copy, Debug, PartialEq, Describe)]
pub struct Id(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Describe)]
#[repr(u8)]
pub enum Mood {
    Calm = 3,
    VeryAngry = 9,
}

#[derive(Clone, Copy, Debug, PartialEq, Describe)]
pub struct Body {
    pub age: u8,
    pub mass: f32,
    pub awake: bool,
    pub mood: Mood,
}

#[derive(Clone, Copy, Debug, PartialEq, Describe)]
pub struct Job(pub i32);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Name(pub String);

#[derive(Clone, Copy, Debug, PartialEq, Describe)]
pub struct Partner(pub Entity);

#[derive(Clone, Copy, Debug, PartialEq, Describe)]
pub struct Tagged;

pub fn new_world() -> World {
    let mut world = World::new();
    world.register::<Id>("Id").described();
    world.register::<Body>("Body").described();
    world.register::<Job>("Job").described();
    world.register::<Name>("Name").clone().serde();
    world.register::<Partner>("Partner").described();
    world.register::<Tagged>("Tagged").described();
    world
}

pub fn body(id: u64) -> Body {
    let mood = [Mood::Calm, Mood::VeryAngry][id as usize % 2];
    Body { age: id as u8, mass: id as f32 / 10.0, awake: id.is_multiple_of(3), mood }
}

pub struct Folder(pub TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn csv(&self, text: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path("in.csv"), text).unwrap();
        self.path("in.csv")
    }
}

pub fn csv_of(table: &Table, world: &World) -> String {
    let folder = Folder::new();
    table.export(world, folder.path("a.csv")).unwrap();
    fs::read_to_string(folder.path("a.csv")).unwrap()
}

pub fn rows<T: RowType>(text: impl AsRef<[u8]>) -> Result<Vec<T>, Error> {
    Ok(DataFile::new(Folder::new().csv(text)).read_rows()?.rows)
}

#[track_caller]
pub fn assert_says<T: Debug>(outcome: Result<T, Error>, words: &str) {
    let text = outcome.unwrap_err().to_string();
    assert!(text.contains(words), "{text}");
}

/// The import must fail so, and leave even the next handle as it was.
#[track_caller]
pub fn assert_refused(table: &Table, world: &mut World, text: &str, words: &str) {
    let (hash, mut twin) = (world.state_hash().unwrap(), world.fork().unwrap());
    assert_says(table.import(world, Folder::new().csv(text)), words);
    assert_eq!(world.state_hash().unwrap(), hash);
    assert_eq!(world.fork().unwrap().spawn(()), twin.spawn(()));
}
