//! A stand-in for a player. Like a remote one, it cannot see the world that it is played into.

use std::iter;

use shoal_ecs::random::{Random, RngExt};

use crate::state::Buttons;

/// Endless inputs, each held for a while, so that guessing "the same again" is often right.
pub fn buttons(seed: u64) -> impl Iterator<Item = Buttons> {
    let mut dice = Random::new(seed).stream("script", ());
    let holds = iter::repeat_with(move || {
        let across = [Buttons::NONE, Buttons::LEFT, Buttons::RIGHT][dice.random_range(0..3)];
        let along = [Buttons::NONE, Buttons::UP, Buttons::DOWN][dice.random_range(0..3)];
        let trigger = if dice.random_bool(0.7) { Buttons::FIRE } else { Buttons::NONE };
        iter::repeat_n(across | along | trigger, dice.random_range(1..=24))
    });
    holds.flatten()
}
