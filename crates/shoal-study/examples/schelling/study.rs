//! The published sizes, and what is measured and drawn.

use serde::{Deserialize, Serialize};
use shoal_ecs::{Schedule, World, WorldOptions, space::Neighbourhood::Moore};
use shoal_study::{Model, Outcome};

use super::rules::{self, Person, Town};
use crate::common::{
    Parameters, Size,
    picture::{Colour, Picture},
};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Measures {
    pub happy: f64,
    pub segregation: f64,
}

pub fn model() -> Model<Parameters, Measures> {
    Model::new(build, measure).steps(20).picture(|world, file| Ok(draw(world)?.write(file)?))
}

pub fn build(&Parameters { size }: &Parameters, seed: u64) -> Outcome<(World, Schedule)> {
    match size {
        Size::Small => Ok(rules::build(40, 1000, 1, 3, seed, WorldOptions::new())),
        Size::Large => Ok(rules::build(100, 8000, 2, 8, seed, WorldOptions::new())),
    }
}

const GROUPS: [Colour; 2] = [[18, 88, 140], [235, 150, 40]];

/// The share of people who were happy at their turn, and of neighbours who are of one group.
pub fn measure(world: &World) -> Outcome<Measures> {
    let town = world.resource::<Town>()?;
    let (mut happy, mut alike, mut pairs) = (0.0, 0.0, 0.0_f64);
    for (home, occupant) in town.iter() {
        let person = world.get::<Person>(occupant.entity)?;
        happy += f64::from(person.is_happy);
        for other in town.neighbours(home, Moore(person.radius)) {
            alike += f64::from(other.data == person.group);
            pairs += 1.0;
        }
    }
    Ok(Measures { happy: happy / town.len() as f64, segregation: alike / pairs.max(1.0) })
}

fn draw(world: &World) -> Outcome<Picture> {
    let town = world.resource::<Town>()?;
    let mut picture = Picture::new(800, town.extent()[0].into(), [245; 3]);
    for (home, person) in town.iter() {
        picture.square(home.map(|at| f64::from(at) + 0.5), 1.0, GROUPS[usize::from(person.data)]);
    }
    Ok(picture)
}
