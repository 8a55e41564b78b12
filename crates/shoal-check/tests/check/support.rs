//! A small model to plant faults in.

use serde::{Deserialize, Serialize};
use shoal_check::{Check, Failure, Mismatch};
use shoal_ecs::{WorldOptions, prelude::*};

pub const BODIES: u32 = 200;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Body {
    pub number: u32,
    pub mass: f32,
    pub rank: u32,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Total {
    pub mass: f32,
}

fn grow(mut bodies: Query<&mut Body>) {
    bodies.par_for_each(|body| body.mass *= 1.01);
}

fn feed_by_rank(mut bodies: Query<&mut Body>, total: Res<Total>) {
    bodies.par_for_each(|body| body.mass += body.rank as f32 / 7.0 + total.mass.fract());
}

/// Whatever `plant` adds runs between two sound systems. The second spreads any damage, so that blaming the
/// last system to write a value would be wrong.
pub fn model(
    options: WorldOptions,
    plant: impl FnOnce(&mut World, &mut Schedule),
) -> (World, Schedule) {
    let (mut world, mut schedule) = (World::with_options(options), Schedule::new());
    world.register::<Body>("Body").copy().serde();
    world.register::<Total>("Total").copy().serde();
    world.insert_resource(Total::default());
    // Masses of many magnitudes, so that the grouping of a sum shows.
    let mass = |number: u32| 1.0 / 3.0 + (number * number % 97).pow(3) as f32 / 7.0;
    world.spawn_batch((0..BODIES).map(|number| (Body { number, mass: mass(number), rank: 0 },)));
    schedule.add(grow);
    plant(&mut world, &mut schedule);
    schedule.add(feed_by_rank);
    (world, schedule)
}

pub fn check<'a>(plant: impl Fn(&mut World, &mut Schedule) + Sync + 'a) -> Check<'a> {
    Check::new(move |options| model(options, &plant)).steps(6)
}

#[track_caller]
pub fn failure(plant: impl Fn(&mut World, &mut Schedule) + Sync) -> Failure {
    check(plant).run().unwrap_err()
}

/// The subject and the field, as in `Body.rank`.
#[track_caller]
pub fn field(failure: &Failure) -> String {
    match failure.mismatch().unwrap_or_else(|| panic!("{failure}")) {
        Mismatch { subject, field: Some(field), .. } => format!("{subject}.{field}"),
        Mismatch { subject, .. } => subject.clone(),
    }
}

/// What the reference has, and what the twin has.
#[track_caller]
pub fn values(failure: &Failure) -> [String; 2] {
    let Mismatch { in_reference, in_twin, .. } = failure.mismatch().unwrap();
    [in_reference, in_twin].map(|tree| tree.as_ref().map_or("none".into(), ToString::to_string))
}

pub fn nth_entity(world: &World, nth: usize) -> Entity {
    world.query::<Entity>().iter().nth(nth).unwrap()
}
