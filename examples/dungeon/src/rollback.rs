//! Running ahead of inputs that arrive late, as a networked game does.

use std::collections::VecDeque;

use shoal_ecs::{Error, Snapshot};

use crate::{game::Game, state::Buttons};

/// Guesses that the buttons stay as they last were, and replays from where a guess proves wrong.
pub struct Predictor {
    pub game: Game,
    pub rollbacks: u64,
    /// Frames that were run again.
    pub replayed: u64,
    guess: Buttons,
    /// The world before each frame that ran on the guess, oldest first.
    unconfirmed: VecDeque<Snapshot>,
}

impl Predictor {
    /// Plays every frame of `inputs`, each of which becomes known `delay` frames after it is due.
    pub fn play(
        game: Game,
        inputs: impl Iterator<Item = Buttons>,
        delay: usize,
    ) -> Result<Self, Error> {
        Self::play_and_show(game, inputs, delay, |_| Ok(()))
    }

    /// The same, which calls `show` after each frame, guessed or not, and once all inputs are known.
    pub fn play_and_show(
        game: Game,
        inputs: impl Iterator<Item = Buttons>,
        delay: usize,
        mut show: impl FnMut(&mut Game) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let unconfirmed = VecDeque::new();
        let mut this = Self { game, rollbacks: 0, replayed: 0, guess: Buttons::NONE, unconfirmed };
        let mut in_transit = VecDeque::new();
        for buttons in inputs {
            in_transit.push_back(buttons);
            let arrived = in_transit.len().saturating_sub(delay);
            in_transit.drain(..arrived).try_for_each(|buttons| this.confirm(buttons))?;
            if !in_transit.is_empty() {
                this.predict()?;
            }
            show(&mut this.game)?;
        }
        in_transit.into_iter().try_for_each(|buttons| this.confirm(buttons))?;
        show(&mut this.game)?;
        Ok(this)
    }

    fn predict(&mut self) -> Result<(), Error> {
        self.unconfirmed.push_back(self.game.snapshot()?);
        self.game.step(self.guess)
    }

    /// Takes the true input of the oldest frame that lacks one.
    fn confirm(&mut self, buttons: Buttons) -> Result<(), Error> {
        let guessed = std::mem::replace(&mut self.guess, buttons);
        let Some(before) = self.unconfirmed.pop_front() else { return self.game.step(buttons) };
        if guessed == buttons {
            return Ok(());
        }
        let ahead = self.unconfirmed.len();
        self.rollbacks += 1;
        self.replayed += 1 + ahead as u64;
        self.unconfirmed.clear();
        self.game.restore(&before)?;
        self.game.step(buttons)?;
        (0..ahead).try_for_each(|_| self.predict())
    }
}
