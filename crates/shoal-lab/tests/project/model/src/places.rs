//! Each agent counts its neighbours, and the rows are in no order of place.

use shoal_ecs::{prelude::*, space::Space};

use crate::{Score, total_score};

const ENTITIES: u32 = 20_000;
const SIDE: f32 = 400.0;
const RADIUS: f32 = 2.0;

struct Position([f32; 2]);

fn look_around(mut all: Query<(&mut Score, &Position)>, space: Res<Space<f32, 2>>) {
    all.for_each(|(score, position)| score.0 += space.within(position.0, RADIUS).count() as u64);
}

pub fn run(is_mended: bool) -> u64 {
    let (mut world, mut random) = (World::new(), fastrand::Rng::with_seed(1));
    let mut anywhere = || Position([(); 2].map(|()| random.f32() * SIDE));
    world.spawn_batch((0..ENTITIES).map(|_| (Score(0), anywhere())));
    let mut space = Space::<f32, 2>::bounded([SIDE; 2], RADIUS);
    let positions = world.query::<(Entity, &Position)>();
    space.rebuild(positions.iter().map(|(entity, position)| (entity, position.0, ()))).unwrap();
    if is_mended {
        world.par_sort_by_key::<&Position, _>(|position| space.sort_key(position.0));
    }
    world.insert_resource(space);
    total_score(&mut world, Schedule::new().add(look_around))
}
