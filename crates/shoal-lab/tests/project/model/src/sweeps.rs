//! Three light rules each sweep the same rows.

use shoal_ecs::{Row, prelude::*};

use crate::{ENTITIES, Score, total_score};

struct Energy(u64);
struct Sunshine(u64);

fn feed(mut all: Query<&mut Energy>, sunshine: Res<Sunshine>) {
    all.for_each(|energy| energy.0 += sunshine.0);
}

fn work(mut all: Query<(&mut Score, &Energy)>) {
    all.par_for_each(|(score, energy)| score.0 += energy.0);
}

fn tire(mut all: Query<(&mut Energy, &Score)>) {
    for (energy, score) in &mut all {
        energy.0 ^= score.0 & 3;
    }
}

mod rows {
    use super::*;

    pub fn feed(Row(energy, _): Row<&mut Energy>, sunshine: Res<Sunshine>) {
        energy.0 += sunshine.0;
    }

    pub fn work(Row((score, energy), _): Row<(&mut Score, &Energy)>) {
        score.0 += energy.0;
    }

    pub fn tire(Row((energy, score), _): Row<(&mut Energy, &Score)>) {
        energy.0 ^= score.0 & 3;
    }
}

pub fn run(is_mended: bool) -> u64 {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    world.insert_resource(Sunshine(5));
    world.spawn_batch((0..ENTITIES).map(|index| (Score(0), Energy(index.into()))));
    match is_mended {
        true => schedule.add_fused((rows::feed, rows::work, rows::tire)),
        false => schedule.add(feed).add(work).add(tire),
    };
    total_score(&mut world, &mut schedule)
}
