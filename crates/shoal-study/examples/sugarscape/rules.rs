//! Foragers on two hills of sugar. Each claims the best free cell in sight, and the winners move.

use serde::{Deserialize, Serialize};
use shoal_ecs::random::{self, Random};
use shoal_ecs::{ClaimReader, ClaimWriter, ComponentConfig, Error, Groups, Uid};
use shoal_ecs::{WorldOptions, prelude::*};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Cell(pub [i32; 2]);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Forager {
    pub vision: i32,
    pub hunger: i32,
    pub wealth: i32,
}

/// A square whose edges wrap.
#[derive(Clone, Serialize, Deserialize)]
pub struct Land {
    pub side: i32,
    pub sugar: Vec<i32>,
}

impl Land {
    pub fn cells(&self) -> impl Iterator<Item = Cell> + use<> {
        let side = self.side;
        (0..side * side).map(move |index| Cell([index % side, index / side]))
    }

    pub fn index(&self, Cell([x, y]): Cell) -> usize {
        (y * self.side + x) as usize
    }

    /// From 4 at the top of either hill down to 0.
    fn capacity(&self, Cell([x, y]): Cell) -> i32 {
        let distance = |top: i32| ((x - top).pow(2) + (y + top - self.side).pow(2)).isqrt();
        (4 - distance(self.side * 3 / 10).min(distance(self.side * 7 / 10)) * 10 / self.side).max(0)
    }
}

/// `numbers` are those from 0 to the number of foragers. Their order changes no result.
pub fn build(
    side: i32,
    numbers: &[u64],
    seed: u64,
    options: WorldOptions,
) -> Result<(World, Schedule), Error> {
    let (mut world, random) = (World::with_options(options), Random::new(seed));
    world.register::<Cell>("Cell").copy().serde();
    world.register::<Forager>("Forager").copy().serde();
    world.register::<Land>("Land").clone().serde();
    let mut land = Land { side, sugar: Vec::new() };
    land.sugar = land.cells().map(|cell| land.capacity(cell)).collect();
    let homes = random.stream("homes", ()).shuffled(land.cells());
    world.configure(ComponentConfig::<Cell>::new().grouped())?;
    world.spawn_batch(numbers.iter().map(|&number| {
        let draw = |what, count| random.dice(what).roll(number).below(count) as i32;
        let (vision, hunger, wealth) =
            (1 + draw("vision", 6), 1 + draw("hunger", 4), 5 + draw("wealth", 21));
        (Uid(number), homes[number as usize], Forager { vision, hunger, wealth })
    }));
    world.insert_resource(land);
    world.insert_resource(random);
    let mut schedule = Schedule::new();
    schedule.add(look).add(walk.after(look)).add_stage("meal").add(eat.in_stage("meal"));
    schedule.add(random::advance.in_stage("meal"));
    Ok((world, schedule))
}

/// The best cell is the richest, then the nearest, and then one at random.
fn look(
    mut foragers: Query<(Entity, &Uid, &Cell, &Forager)>,
    (land, occupants, random): (Res<Land>, Groups<Cell>, Res<Random>),
    mut claims: ClaimWriter<Cell>,
) {
    let (whims, tickets) = (random.dice("whim"), random.dice("ticket"));
    foragers.par_for_each_with(&mut claims, |claims, (me, &uid, &Cell([x, y]), forager)| {
        let cross =
            |far| [[x + far, y], [x - far, y], [x, y + far], [x, y - far]].map(|at| (far, at));
        let in_sight = (0..=forager.vision).flat_map(cross);
        let best = in_sight
            .map(|(far, at)| (far, Cell(at.map(|it| it.rem_euclid(land.side)))))
            .filter(|&(far, cell)| far == 0 || occupants.members(cell).is_empty())
            .max_by_key(|&(far, cell)| {
                (land.sugar[land.index(cell)], -far, whims.roll((uid, cell.0)).bits())
            });
        if let Some((1.., cell)) = best {
            claims.claim(me, cell, tickets.roll(uid).bits());
        }
    });
}

fn walk(mut foragers: Query<Entity>, claims: ClaimReader<Cell>, mut commands: Commands) {
    claims.par_for_each_with(&mut foragers, &mut commands, |commands, me, outcomes| {
        if outcomes[0].won {
            commands.insert_one(me, outcomes[0].prize);
        }
    });
}

/// Nobody shares a cell, so the order of eating makes no difference.
fn eat(
    mut foragers: Query<(Entity, &Cell, &mut Forager)>,
    mut land: ResMut<Land>,
    mut commands: Commands,
) {
    for (me, &cell, forager) in &mut foragers {
        let index = land.index(cell);
        forager.wealth += std::mem::take(&mut land.sugar[index]) - forager.hunger;
        if forager.wealth <= 0 {
            commands.despawn(me);
        }
    }
    for (index, cell) in land.cells().enumerate() {
        land.sugar[index] = land.capacity(cell).min(land.sugar[index] + 1);
    }
}
