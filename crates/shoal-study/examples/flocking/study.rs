//! The published sizes, and what is measured and drawn.

use glam::DVec2;
use serde::{Deserialize, Serialize};
use shoal_ecs::{Schedule, World, WorldOptions};
use shoal_study::{Model, Outcome};

use super::rules::{self, Bird, Habits, Sky};
use crate::common::{
    Parameters, Size,
    picture::{NIGHT, Picture, heading_colour},
};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Measures {
    pub local_alignment: f64,
    pub global_alignment: f64,
    pub neighbours: f64,
}

pub fn model() -> Model<Parameters, Measures> {
    Model::new(build, measure).steps(100).picture(|world, file| Ok(draw(world)?.write(file)?))
}

pub fn build(&Parameters { size }: &Parameters, seed: u64) -> Outcome<(World, Schedule)> {
    let (side, birds, sight) = match size {
        Size::Small => (100.0, 200, 5.0),
        Size::Large => (150.0, 400, 15.0),
    };
    let habits =
        Habits { sight, speed: 1.0, spacing: 1.0, cohere: 0.03, align: 0.05, separate: 0.015 };
    Ok(rules::build(side, birds, habits, seed, WorldOptions::new())?)
}

/// Local alignment is the mean cosine between birds in sight of each other, and global alignment
/// is the length of the mean velocity.
pub fn measure(world: &World) -> Outcome<Measures> {
    let (sky, birds) = (world.resource::<Sky>()?, world.len() as f64);
    let (mut cosines, mut pairs) = (0.0, 0.0_f64);
    for (bird, other) in sky.pairs(sky.radius()) {
        cosines += bird.data.dot(other.data);
        pairs += 1.0;
    }
    let drift: DVec2 = sky.iter().map(|bird| bird.data).sum();
    Ok(Measures {
        local_alignment: cosines / pairs.max(1.0),
        global_alignment: drift.length() / birds,
        neighbours: 2.0 * pairs / birds,
    })
}

fn draw(world: &World) -> Outcome<Picture> {
    let sky = world.resource::<Sky>()?;
    let mut picture = Picture::new(900, sky.extent()[0], NIGHT);
    for bird in world.query::<&Bird>() {
        let colour = heading_colour(bird.velocity.into());
        picture.square(bird.position.into(), 0.6, colour);
        for along in 1..20 {
            let tail = sky.confine(bird.position - bird.velocity * f64::from(along) / 10.0);
            picture.square(tail.into(), 0.2, colour);
        }
    }
    Ok(picture)
}
