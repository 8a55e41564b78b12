//! A program that needs no advice, though it comes near each cause.

use shoal_ecs::prelude::*;

use crate::{Score, total_score};

struct Matrix([u64; 16]);
struct Leader(Entity);
struct Rank(u64);
struct Age([u64; 2]);
struct Wolf;
struct Sheep;

/// The component is wide, and all of it is read.
fn add_up(mut all: Query<(Entity, &mut Score, &Matrix)>) {
    all.for_each(|(me, score, matrix)| {
        score.0 += matrix.0.iter().sum::<u64>() + u64::from(me.index());
    });
}

/// The lookups are in order.
fn follow(mut all: Query<(&mut Score, &Leader)>, ranks: Query<&Rank>) {
    all.for_each(|(score, leader)| score.0 += ranks.get(leader.0).map_or(0, |rank| rank.0));
}

/// Two sweeps of one component, in different rows.
fn grow<Kind: Send + Sync + 'static>(mut all: Query<&mut Age, With<Kind>>) {
    all.for_each(|age| age.0 = age.0.map(|years| years + 1));
}

pub fn run(entities: u32) -> u64 {
    let mut world = World::new();
    let leaders = Vec::from_iter((0..entities).map(|rank| world.spawn((Rank(rank.into()),))));
    world.spawn_batch(leaders.into_iter().map(|it| (Score(0), Leader(it), Matrix([1; 16]))));
    world.spawn_batch((0..entities).map(|_| (Age([0; 2]), Wolf)));
    world.spawn_batch((0..entities).map(|_| (Age([0; 2]), Sheep)));
    let mut schedule = Schedule::new();
    schedule.add(add_up).add(follow).add(grow::<Wolf>).add(grow::<Sheep>);
    total_score(&mut world, &mut schedule)
}
