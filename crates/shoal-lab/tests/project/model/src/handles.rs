//! Each hunter looks up a random prey.

use shoal_ecs::prelude::*;

use crate::{ENTITIES, Score, total_score};

struct Target(Entity);
struct Meat([u64; 2]);

fn hunt(mut hunters: Query<(&mut Score, &Target)>, prey: Query<&Meat>) {
    hunters.for_each(|(score, target)| {
        score.0 += prey.get(target.0).map_or(0, |meat| meat.0[0] + meat.0[1]);
    });
}

pub fn run(is_mended: bool) -> u64 {
    let mut world = World::new();
    let mut prey = Vec::from_iter((0..ENTITIES).map(|size| world.spawn((Meat([size.into(); 2]),))));
    fastrand::Rng::with_seed(1).shuffle(&mut prey);
    world.spawn_batch(prey.into_iter().map(|prey| (Score(0), Target(prey))));
    if is_mended {
        world.par_sort_by_key::<&Target, _>(|target| target.0.index());
    }
    total_score(&mut world, Schedule::new().add(hunt))
}
