//! Taking one step after another, on the clock or not, until something says to stop.

use std::time::{Duration, Instant};

use super::{Pacing, Runner};
use crate::{Error, World};

/// Counts the steps of one call, and says when it has taken enough.
pub(super) struct Goal<'a> {
    /// Takes the world and the number of steps so far.
    test: &'a mut dyn FnMut(&World, u64) -> bool,
    is_reached: bool,
    pub steps: u64,
}

impl<'a> Goal<'a> {
    pub fn new(test: &'a mut dyn FnMut(&World, u64) -> bool, world: &World) -> Self {
        Self { is_reached: test(world, 0), test, steps: 0 }
    }
}

impl Runner {
    /// Takes `steps` steps, or fewer if a stop is asked for, and says how many. It does not
    /// [`finish`](Self::finish), so the runner can go on. Errors are handled as in [`run`](Self::run).
    pub fn run_for(&mut self, pacing: Pacing, steps: u64) -> Result<u64, Error> {
        self.step_until(pacing, &mut |_, taken| taken == steps)
    }

    /// [`run_for`](Self::run_for) as many steps as it takes for `is_done` to hold. That is asked once
    /// before the first step, when start-up has run, and once after each.
    pub fn run_until(
        &mut self,
        pacing: Pacing,
        mut is_done: impl FnMut(&World) -> bool,
    ) -> Result<u64, Error> {
        self.step_until(pacing, &mut |world, _| is_done(world))
    }

    pub(super) fn step_until(
        &mut self,
        pacing: Pacing,
        is_done: &mut dyn FnMut(&World, u64) -> bool,
    ) -> Result<u64, Error> {
        self.start()?;
        let mut goal = Goal::new(is_done, &self.world);
        match pacing {
            Pacing::RealTime => self.step_in_real_time(&mut goal)?,
            Pacing::Unpaced => {
                while self.goes_on(&goal) {
                    self.step_towards(&mut goal)?;
                }
            }
        }
        Ok(goal.steps)
    }

    /// It waits out its last step too, so that calls in a row keep the pace.
    fn step_in_real_time(&mut self, goal: &mut Goal<'_>) -> Result<(), Error> {
        let mut accounted_until = Instant::now();
        self.lag = self.step_length;
        while self.goes_on(goal) {
            let now = Instant::now();
            let frame = now - std::mem::replace(&mut accounted_until, now);
            // Waking always comes a little late, and the clamp must not eat that.
            let overshoot = frame.saturating_sub(self.step_length);
            self.lag += frame - overshoot;
            self.start()?;
            self.catch_up(overshoot, goal)?;
            let owed = self.lag + accounted_until.elapsed();
            self.inbox.wait_unless_stopping(self.step_length.saturating_sub(owed));
        }
        if goal.is_reached {
            // A later `advance` must not make up for steps that were not wanted.
            self.lag = Duration::ZERO;
        }
        Ok(())
    }

    /// Takes the steps that fit in `frame` and in what earlier frames left over.
    pub(super) fn catch_up(&mut self, frame: Duration, goal: &mut Goal<'_>) -> Result<(), Error> {
        self.lag += frame.min(self.longest_frame.max(self.step_length));
        while self.lag >= self.step_length && self.goes_on(goal) {
            self.lag -= self.step_length;
            self.step_towards(goal)?;
        }
        Ok(())
    }

    fn goes_on(&self, goal: &Goal<'_>) -> bool {
        !goal.is_reached && !self.inbox.is_stopping()
    }

    fn step_towards(&mut self, goal: &mut Goal<'_>) -> Result<(), Error> {
        if let Err(error) = self.step()
            && (self.on_error)(&error).is_break()
        {
            return Err(error);
        }
        goal.steps += 1;
        goal.is_reached = (goal.test)(&self.world, goal.steps);
        Ok(())
    }
}
