//! Steady steps of the `paced` example: 10,000 entities under 20 systems.

#[path = "../../../examples/paced/game.rs"]
mod game;

use shoal_ecs::Time;

use crate::case::{Case, RUNS, trial};

/// Two seconds of the game, in which every ship fires once.
const STEPS: usize = 2 * game::STEP_RATE as usize;

/// Less than this share of data references, and of last-level accesses, may miss the last level.
pub const MISS_RATE_LIMIT: f64 = 0.05;

pub fn steady_steps() -> Case {
    let build = || {
        trial(
            game::runner(u64::MAX).unwrap(),
            |runner| (0..STEPS).for_each(|_| runner.step().unwrap()),
            |runner| {
                let steps = runner.world().resource::<Time>().unwrap().step();
                assert_eq!(steps, (RUNS * STEPS) as u64);
            },
        )
    };
    Case::new("steady steps of `paced`", STEPS, build).warm()
}
