use std::time::Duration;

/// Simulated time: a resource that a [`Runner`](crate::Runner) keeps.
///
/// It never reads the clock, so it is the same on every run at any pace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "save", derive(serde::Serialize, serde::Deserialize))]
pub struct Time {
    step: u64,
    delta: Duration,
    elapsed: Duration,
    /// Whether start-up has run on this world. It affects the next step, so it lives here.
    pub(super) started: bool,
}

impl Time {
    pub(super) fn new(delta: Duration) -> Self {
        Self { step: 0, delta, elapsed: Duration::ZERO, started: false }
    }

    pub(super) fn set_delta(&mut self, delta: Duration) {
        self.delta = delta;
    }

    pub(super) fn advance(&mut self) {
        self.step += 1;
        self.elapsed = self.elapsed.saturating_add(self.delta);
    }

    /// How many steps are complete: 0 during the first.
    pub fn step(&self) -> u64 {
        self.step
    }

    /// The fixed length of a step.
    pub fn delta(&self) -> Duration {
        self.delta
    }

    /// [`delta`](Self::delta) in seconds.
    pub fn delta_secs(&self) -> f32 {
        self.delta.as_secs_f32()
    }

    /// The total length of the complete steps.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }
}
