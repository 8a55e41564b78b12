//! Each step runs the sheep, the wolves and then the grass. Animals act one at a time.

use serde::{Deserialize, Serialize};
use shoal_ecs::random::{self, Random, RngExt, Stream, rand::seq::IndexedRandom};
use shoal_ecs::space::{Grid, Neighbourhood::Moore, SpaceError};
use shoal_ecs::{WorldOptions, prelude::*};

/// Holds the sheep. Nothing looks for wolves.
pub type Field = Grid<2>;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Sheep;
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Wolf;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Animal {
    pub cell: [i32; 2],
    pub energy: f64,
    gain: f64,
    breeding: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Grass {
    /// Steps until each cell is grown.
    pub waits: Vec<u32>,
    regrowth: u32,
}

impl Animal {
    fn new(field: &Field, gain: u32, breeding: f64, dice: &mut Stream) -> Self {
        let (cell, energy) = (field.random_cell(dice), dice.random_range(1..=2 * gain).into());
        Self { cell, energy, gain: gain.into(), breeding }
    }

    fn walk(&mut self, field: &Field, dice: &mut Stream) {
        self.cell = field.random_around(self.cell, Moore(1), dice).unwrap_or(self.cell);
        self.energy -= 1.0;
    }
}

/// `counts` and `breeding` are for sheep, then wolves.
pub fn build(
    side: i32,
    counts: [u32; 2],
    breeding: [f64; 2],
    regrowth: u32,
    seed: u64,
    options: WorldOptions,
) -> Result<(World, Schedule), SpaceError> {
    let (mut world, random) = (World::with_options(options), Random::new(seed));
    world.register::<Animal>("Animal").copy().serde();
    world.register::<Sheep>("Sheep").copy().serde();
    world.register::<Wolf>("Wolf").copy().serde();
    world.register::<Field>("Field").clone().serde();
    world.register::<Grass>("Grass").clone().serde();
    let (mut field, dice) = (Field::bounded([side; 2]), &mut random.stream("start", ()));
    for _ in 0..counts[0] {
        let sheep = Animal::new(&field, 5, breeding[0], dice);
        field.insert(world.spawn((sheep, Sheep)), sheep.cell, ())?;
    }
    world.spawn_batch((0..counts[1]).map(|_| (Animal::new(&field, 13, breeding[1], dice), Wolf)));
    let wait = |_| if dice.random() { 0 } else { dice.random_range(1..=regrowth) };
    world.insert_resource(Grass { waits: field.cells().map(wait).collect(), regrowth });
    world.insert_resource(field);
    world.insert_resource(random);
    let mut schedule = Schedule::new();
    schedule.add(graze).add(hunt).add(grow).add(random::advance);
    Ok((world, schedule))
}

fn graze(
    mut flock: Query<(Entity, &mut Animal), With<Sheep>>,
    (mut field, mut grass, random): (ResMut<Field>, ResMut<Grass>, Res<Random>),
    (mut ids, mut commands): (EntityIds, Commands),
) -> Result<(), SpaceError> {
    let dice = &mut random.stream("graze", ());
    for (me, sheep) in dice.shuffled(flock.iter_mut()) {
        sheep.walk(&field, dice);
        field.insert(me, sheep.cell, ())?;
        if let Some(patch) = field.index_of(sheep.cell).filter(|&patch| grass.waits[patch] == 0) {
            grass.waits[patch] = grass.regrowth;
            sheep.energy += sheep.gain;
        }
        if sheep.energy < 1.0 {
            field.remove(me);
            commands.despawn(me);
        } else if dice.random_bool(sheep.breeding) {
            sheep.energy /= 2.0;
            // The lamb needs its id at once, since a wolf may take it in this very step.
            let lamb = ids.reserve();
            field.insert(lamb, sheep.cell, ())?;
            commands.insert(lamb, (*sheep, Sheep));
        }
    }
    Ok(())
}

fn hunt(
    mut pack: Query<(Entity, &mut Animal), With<Wolf>>,
    (mut field, random, mut commands): (ResMut<Field>, Res<Random>, Commands),
) {
    let dice = &mut random.stream("hunt", ());
    for (me, wolf) in dice.shuffled(pack.iter_mut()) {
        wolf.walk(&field, dice);
        if let Some(&prey) = field.at(wolf.cell).choose(dice) {
            field.remove(prey.entity);
            commands.despawn(prey.entity);
            wolf.energy += wolf.gain;
        }
        if wolf.energy < 0.0 {
            commands.despawn(me);
        } else if dice.random_bool(wolf.breeding) {
            wolf.energy /= 2.0;
            commands.spawn((*wolf, Wolf));
        }
    }
}

fn grow(mut grass: ResMut<Grass>) {
    grass.waits.iter_mut().for_each(|wait| *wait = wait.saturating_sub(1));
}
