//! A small model: walkers who drift.

use std::path::Path;

use serde::{Deserialize, Serialize};
use shoal_data::DataFile;
use shoal_ecs::{
    prelude::*,
    random::{self, Random},
};
use shoal_study::{Model, Outcome};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameters {
    pub mean_drift: f32,
    pub walkers: u32,
    pub label: String,
    pub verbose: bool,
}

impl Default for Parameters {
    fn default() -> Self {
        Self { mean_drift: 0.1, walkers: 5, label: String::new(), verbose: false }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Measures {
    pub total: f32,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Row {
    pub run: u64,
    pub mean_drift: f32,
    pub walkers: u32,
    pub seed: u64,
    pub steps: u64,
    pub total: Option<f32>,
    pub hash: Option<String>,
    pub error: Option<String>,
}

pub fn runs(folder: &Path) -> Vec<Row> {
    DataFile::new(folder.join("runs.parquet")).read_rows().unwrap().rows
}

fn walk(mut walkers: Query<(Entity, &mut f32)>, drift: Res<f32>, random: Res<Random>) {
    assert!(*drift != 13.0 || random.step() < 3, "an unlucky drift");
    walkers
        .par_for_each(|(walker, at)| *at += *drift + random.dice("walk").roll(walker).f32() - 0.5);
}

pub fn schedule() -> Schedule {
    let mut schedule = Schedule::new();
    schedule.add(walk).add(random::advance);
    schedule
}

pub fn build(parameters: &Parameters, seed: u64) -> Outcome<(World, Schedule)> {
    if parameters.walkers == 0 {
        Err("nobody walks")?;
    }
    let mut world = World::new();
    world.insert_resource(parameters.mean_drift);
    world.insert_resource(Random::new(seed));
    world.spawn_batch((0..parameters.walkers).map(|_| (0.0_f32,)));
    Ok((world, schedule()))
}

pub fn measure(world: &World) -> Outcome<Measures> {
    Ok(Measures { total: world.query::<&f32>().iter().sum() })
}

pub fn model() -> Model<Parameters, Measures> {
    Model::new(build, measure).steps(10)
}
