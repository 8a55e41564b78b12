//! Birds steer one at a time, each seeing the moves of those before it.

use glam::DVec2;
use serde::{Deserialize, Serialize};
use shoal_ecs::random::{self, Random, RngExt};
use shoal_ecs::space::{Space, SpaceError};
use shoal_ecs::{WorldOptions, prelude::*};

/// Holds each bird's velocity beside its position.
pub type Sky = Space<f64, 2, DVec2>;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Bird {
    pub position: DVec2,
    pub velocity: DVec2,
    pub habits: Habits,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Habits {
    pub sight: f64,
    pub speed: f64,
    pub spacing: f64,
    pub cohere: f64,
    pub align: f64,
    pub separate: f64,
}

pub fn build(
    side: f64,
    birds: u32,
    habits: Habits,
    seed: u64,
    options: WorldOptions,
) -> Result<(World, Schedule), SpaceError> {
    let (mut world, random) = (World::with_options(options), Random::new(seed));
    world.register::<Bird>("Bird").copy().serde();
    world.register::<Sky>("Sky").clone().serde();
    let (mut sky, mut dice) = (Sky::wrapping([side; 2], habits.sight), random.stream("start", ()));
    for _ in 0..birds {
        let position = DVec2::from_array(dice.random()) * side;
        let velocity = (DVec2::from_array(dice.random()) - 0.5).normalize_or(DVec2::X);
        sky.insert(world.spawn((Bird { position, velocity, habits },)), position, velocity)?;
    }
    world.insert_resource(sky);
    world.insert_resource(random);
    let mut schedule = Schedule::new();
    schedule.add(fly).add(random::advance);
    Ok((world, schedule))
}

fn fly(
    mut birds: Query<(Entity, &mut Bird)>,
    mut sky: ResMut<Sky>,
    random: Res<Random>,
) -> Result<(), SpaceError> {
    for (me, bird) in random.stream("fly", ()).shuffled(birds.iter_mut()) {
        let Habits { sight, speed, spacing, cohere, align, separate } = bird.habits;
        let (mut pull, mut seen) = (DVec2::ZERO, 0.0_f64);
        for other in sky.within(bird.position, sight).filter(|other| other.entity != me) {
            let push = if other.distance_squared < spacing * spacing { separate } else { 0.0 };
            pull += DVec2::from(other.offset) * (cohere - push) + other.data * align;
            seen += 1.0;
        }
        bird.velocity = (bird.velocity + pull / seen.max(1.0)).normalize_or(bird.velocity);
        bird.position = sky.confine(bird.position + bird.velocity * speed);
        sky.insert(me, bird.position, bird.velocity)?;
    }
    Ok(())
}
