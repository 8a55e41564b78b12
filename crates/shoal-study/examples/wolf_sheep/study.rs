//! The published sizes, and what is measured and drawn.

use serde::{Deserialize, Serialize};
use shoal_ecs::{WorldOptions, prelude::*};
use shoal_study::{Model, Outcome};

use super::rules::{self, Animal, Field, Grass, Sheep, Wolf};
use crate::common::{Parameters, Size, picture::Picture};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Measures {
    pub sheep: usize,
    pub wolves: usize,
    pub grass: usize,
}

pub fn model() -> Model<Parameters, Measures> {
    Model::new(build, measure).steps(100).picture(|world, file| Ok(draw(world)?.write(file)?))
}

pub fn build(&Parameters { size }: &Parameters, seed: u64) -> Outcome<(World, Schedule)> {
    match size {
        Size::Small => Ok(rules::build(25, [60, 40], [0.2, 0.1], 20, seed, WorldOptions::new())?),
        Size::Large => {
            Ok(rules::build(100, [1000, 500], [0.4, 0.2], 10, seed, WorldOptions::new())?)
        }
    }
}

pub fn measure(world: &World) -> Outcome<Measures> {
    let grown = world.resource::<Grass>()?.waits.iter().filter(|&&wait| wait == 0).count();
    let (sheep, wolves) = (world.query::<&Sheep>().count(), world.query::<&Wolf>().count());
    Ok(Measures { sheep, wolves, grass: grown })
}

fn draw(world: &World) -> Outcome<Picture> {
    let (field, grass) = (world.resource::<Field>()?, world.resource::<Grass>()?);
    let mut picture = Picture::new(800, field.extent()[0].into(), [176, 148, 108]);
    let middle = |cell: [i32; 2]| cell.map(|at| f64::from(at) + 0.5);
    for (cell, _) in field.cells().zip(&grass.waits).filter(|(_, wait)| **wait == 0) {
        picture.square(middle(cell), 1.0, [86, 160, 78]);
    }
    for (cell, _) in field.iter() {
        picture.square(middle(cell), 0.75, [255; 3]);
    }
    for wolf in world.query::<&Animal>().filtered::<With<Wolf>>() {
        picture.square(middle(wolf.cell), 0.5, [20; 3]);
    }
    Ok(picture)
}
