//! The sizes, and what is measured and drawn.

use serde::{Deserialize, Serialize};
use shoal_ecs::{Schedule, World, WorldOptions};
use shoal_study::{Model, Outcome};

use super::rules::{self, Cell, Forager, Land};
use crate::common::{Parameters, Size, picture::Picture};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Measures {
    pub foragers: usize,
    pub mean_wealth: f64,
    pub gini: f64,
}

pub fn model() -> Model<Parameters, Measures> {
    Model::new(build, measure).steps(100).picture(|world, file| Ok(draw(world)?.write(file)?))
}

pub fn build(&Parameters { size }: &Parameters, seed: u64) -> Outcome<(World, Schedule)> {
    let (side, foragers) = match size {
        Size::Small => (50, 400),
        Size::Large => (500, 40_000),
    };
    Ok(rules::build(side, &Vec::from_iter(0..foragers), seed, WorldOptions::new())?)
}

pub fn measure(world: &World) -> Outcome<Measures> {
    let mut wealths =
        Vec::from_iter(world.query::<&Forager>().iter().map(|it| f64::from(it.wealth)));
    wealths.sort_by(f64::total_cmp);
    let (count, total) = (wealths.len() as f64, wealths.iter().sum::<f64>());
    let by_rank: f64 =
        (0..).zip(&wealths).map(|(rank, it)| (f64::from(2 * rank + 1) - count) * it).sum();
    Ok(Measures {
        foragers: wealths.len(),
        mean_wealth: total / count.max(1.0),
        gini: by_rank / (count * total).max(1.0),
    })
}

fn draw(world: &World) -> Outcome<Picture> {
    let land = world.resource::<Land>()?;
    let middle = |Cell(at): Cell| at.map(|it| f64::from(it) + 0.5);
    let mut picture = Picture::new(1000, land.side.into(), [255; 3]);
    for cell in land.cells() {
        let sugar = land.sugar[land.index(cell)] as u8;
        picture.square(middle(cell), 1.0, [255, 255 - 15 * sugar, 255 - 55 * sugar]);
    }
    for &cell in world.query::<&Cell>() {
        picture.square(middle(cell), 0.7, [18, 88, 140]);
    }
    Ok(picture)
}
