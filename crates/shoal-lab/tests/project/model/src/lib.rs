//! Programs for the laboratory to measure. Those that need advice can also run as it says to mend them,
//! and then give the same result.

pub mod archetypes;
pub mod fine;
pub mod handles;
pub mod places;
pub mod shares;
pub mod sweeps;
pub mod wide;

use shoal_ecs::prelude::*;

/// Enough to overflow a last level of 256 KiB.
pub const ENTITIES: u32 = 40_000;
const STEPS: usize = 8;

struct Score(u64);

/// Runs the steps, and returns the sum of all scores.
fn total_score(world: &mut World, schedule: &mut Schedule) -> u64 {
    (0..STEPS).for_each(|_| schedule.run(world).unwrap());
    world.query::<&Score>().iter().fold(0, |sum, score| sum.wrapping_add(score.0))
}
