//! Eleven tags spread the entities over 2,048 archetypes.

use shoal_ecs::{ComponentConfig, prelude::*};

use crate::{Score, total_score};

const ENTITIES: u32 = 2048 * 4;

struct Income([u64; 3]);
struct Badge<const BIT: u32>;

fn earn(mut all: Query<(&mut Score, &Income)>) {
    all.for_each(|(score, income)| score.0 += income.0.iter().sum::<u64>());
}

fn hand_out<const BIT: u32>(world: &mut World, entities: &[Entity], is_mended: bool) {
    if is_mended {
        world.configure(ComponentConfig::<Badge<BIT>>::new().sparse()).unwrap();
    }
    for &entity in entities.iter().filter(|entity| entity.index() >> BIT & 1 == 1) {
        world.insert_one(entity, Badge::<BIT>).unwrap();
    }
}

pub fn run(is_mended: bool) -> u64 {
    let mut world = World::new();
    let spawn = |index: u32| world.spawn((Score(0), Income([index.into(); 3])));
    let entities = Vec::from_iter((0..ENTITIES).map(spawn));
    macro_rules! hand_out {
        ($($bit:literal)*) => { $(hand_out::<$bit>(&mut world, &entities, is_mended);)* };
    }
    hand_out!(0 1 2 3 4 5 6 7 8 9 10);
    total_score(&mut world, Schedule::new().add(earn))
}
