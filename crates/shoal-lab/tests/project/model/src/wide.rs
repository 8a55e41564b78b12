//! A system reads 8 bytes of a component of 128.

use shoal_ecs::prelude::*;

use crate::{ENTITIES, Score, total_score};

struct Brain {
    mood: u64,
    _memories: [u64; 15],
}

struct Mood(u64);
struct Memories {
    _all: [u64; 15],
}

fn cheer(mut all: Query<(&mut Score, &Brain)>) {
    all.for_each(|(score, brain)| {
        score.0 += brain.mood;
    });
}

fn cheer_mended(mut all: Query<(&mut Score, &Mood)>) {
    all.for_each(|(score, mood)| score.0 += mood.0);
}

pub fn run(is_mended: bool) -> u64 {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let moods = (0..ENTITIES).map(u64::from);
    if is_mended {
        world.spawn_batch(moods.map(|mood| (Score(0), Mood(mood), Memories { _all: [0; 15] })));
        schedule.add(cheer_mended.named("cheer"));
    } else {
        world.spawn_batch(moods.map(|mood| (Score(0), Brain { mood, _memories: [0; 15] })));
        schedule.add(cheer);
    }
    total_score(&mut world, &mut schedule)
}
