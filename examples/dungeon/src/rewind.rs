//! A ring of snapshots, one a frame.

use std::{collections::VecDeque, time::Duration};

use shoal_ecs::{Error, Snapshot};

use crate::{
    game::{FRAME, Game},
    state::Buttons,
};

/// Twenty seconds.
pub const FRAMES_KEPT: usize = 600;

pub struct Timeline {
    pub game: Game,
    history: VecDeque<Snapshot>,
}

impl Timeline {
    pub fn new(game: Game) -> Self {
        Self { game, history: VecDeque::new() }
    }

    pub fn step(&mut self, buttons: Buttons) -> Result<(), Error> {
        if self.history.len() == FRAMES_KEPT {
            self.history.pop_front();
        }
        self.history.push_back(self.game.snapshot()?);
        self.game.step(buttons)
    }

    /// Goes back by `frames`, or as far as it can.
    pub fn rewind(&mut self, frames: usize) -> Result<(), Error> {
        let kept = self.history.len().saturating_sub(frames);
        self.history.drain(kept..).next().map_or(Ok(()), |then| self.game.restore(&then))
    }

    /// How far back it can go.
    pub fn past(&self) -> Duration {
        FRAME * self.history.len() as u32
    }
}
