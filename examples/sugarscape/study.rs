//! The sizes, and what is measured and drawn.

use shoal_ecs::World;

use super::rules::{self, Cell, Forager, Land};
use crate::common::{
    flags::Outcome,
    model::{Model, Size},
    picture::Picture,
};

pub const MODEL: Model = Model {
    name: "sugarscape",
    about: "Simulates foragers who compete for sugar, and grow unequal.",
    steps: 100,
    build: |size, seed| {
        let (side, foragers) = match size {
            Size::Small => (50, 400),
            Size::Large => (500, 40_000),
        };
        Ok(rules::build(side, &Vec::from_iter(0..foragers), seed)?)
    },
    columns: &["foragers", "mean_wealth", "gini"],
    measure,
    draw,
};

fn measure(world: &World) -> Outcome<Vec<f64>> {
    let mut wealths =
        Vec::from_iter(world.query::<&Forager>().iter().map(|it| f64::from(it.wealth)));
    wealths.sort_by(f64::total_cmp);
    let (count, total) = (wealths.len() as f64, wealths.iter().sum::<f64>());
    let by_rank: f64 =
        (0..).zip(&wealths).map(|(rank, it)| (f64::from(2 * rank + 1) - count) * it).sum();
    Ok(vec![count, total / count.max(1.0), by_rank / (count * total).max(1.0)])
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
