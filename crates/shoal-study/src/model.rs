//! How a world is built, stepped and measured.

use std::{fmt, io::Write, num::NonZeroU64, sync::Mutex};

use shoal_ecs::{Schedule, World};

use crate::Outcome;

/// A simulation with parameters `P`, whose state at a step is summed up as `M`.
///
/// Both are structs with serde, and each of their fields is a column of the results.
pub struct Model<P, M> {
    pub(crate) build: Box<dyn Fn(&P, u64) -> Outcome<(World, Schedule)> + Send + Sync>,
    measure: Box<dyn Fn(&World) -> Outcome<M> + Send + Sync>,
    is_over: Box<dyn Fn(&M) -> bool + Send + Sync>,
    pub(crate) draw: Option<Box<dyn Fn(&World, &mut dyn Write) -> Outcome + Send + Sync>>,
    pub(crate) steps: u64,
    pub(crate) measure_every: NonZeroU64,
}

/// One finished run.
#[derive(Debug)]
#[non_exhaustive]
pub struct Run<M> {
    /// After the last step.
    pub world: World,
    /// Each step that was measured, from 0, with its measures.
    pub series: Vec<(u64, M)>,
}

/// How far a run has come. It outlives a failure.
pub(crate) struct Progress<M> {
    pub steps: u64,
    pub series: Vec<(u64, M)>,
}

impl<P, M> Model<P, M> {
    /// `build` makes the start of a run from parameters and a seed. A run takes 100 steps unless
    /// [`steps`](Self::steps) says otherwise.
    pub fn new(
        build: impl Fn(&P, u64) -> Outcome<(World, Schedule)> + Send + Sync + 'static,
        measure: impl Fn(&World) -> Outcome<M> + Send + Sync + 'static,
    ) -> Self {
        Self {
            build: Box::new(build),
            measure: Box::new(measure),
            is_over: Box::new(|_| false),
            draw: None,
            steps: 100,
            measure_every: NonZeroU64::MIN,
        }
    }

    /// Every run starts from a [fork](World::fork) of one world that you have warmed up. `branch`
    /// puts the parameters and the seed into the fork, and gives the schedule. Steps count from there.
    pub fn branching(
        warm: World,
        branch: impl Fn(&mut World, &P, u64) -> Outcome<Schedule> + Send + Sync + 'static,
        measure: impl Fn(&World) -> Outcome<M> + Send + Sync + 'static,
    ) -> Self {
        let warm = Mutex::new(warm);
        let build = move |parameters: &P, seed| {
            // A panic in some `Clone` leaves the world unchanged, so later runs can still fork it.
            let mut world = warm.lock().unwrap_or_else(|poison| poison.into_inner()).fork()?;
            let schedule = branch(&mut world, parameters, seed)?;
            Ok((world, schedule))
        };
        Self::new(build, measure)
    }

    /// The most steps that a run takes.
    #[must_use]
    pub fn steps(self, steps: u64) -> Self {
        Self { steps, ..self }
    }

    /// Ends a run early, at the first measures for which this holds.
    #[must_use]
    pub fn until(self, is_over: impl Fn(&M) -> bool + Send + Sync + 'static) -> Self {
        Self { is_over: Box::new(is_over), ..self }
    }

    /// Measures only the steps that are multiples of this, and the last.
    ///
    /// # Panics
    /// If it is zero.
    #[must_use]
    #[track_caller]
    pub fn measure_every(self, steps: u64) -> Self {
        Self {
            measure_every: NonZeroU64::new(steps).expect("`measure_every` takes 1 or more"),
            ..self
        }
    }

    /// Gives the command line a flag `--png FILE`, for which this draws the final world.
    #[must_use]
    pub fn picture(
        self,
        draw: impl Fn(&World, &mut dyn Write) -> Outcome + Send + Sync + 'static,
    ) -> Self {
        Self { draw: Some(Box::new(draw)), ..self }
    }

    /// One run, on the current rayon pool. It gives what a [`Study`](crate::Study) would.
    pub fn run(&self, parameters: &P, seed: u64) -> Outcome<Run<M>> {
        let mut progress = Progress { steps: 0, series: Vec::new() };
        let world = self.follow((self.build)(parameters, seed)?, &mut progress)?;
        Ok(Run { world, series: progress.series })
    }

    pub(crate) fn follow(
        &self,
        start: (World, Schedule),
        progress: &mut Progress<M>,
    ) -> Outcome<World> {
        let (mut world, mut schedule) = start;
        loop {
            let is_last = progress.steps == self.steps;
            if is_last || progress.steps % self.measure_every == 0 {
                let measures = (self.measure)(&world)?;
                let is_over = (self.is_over)(&measures);
                progress.series.push((progress.steps, measures));
                if is_last || is_over {
                    return Ok(world);
                }
            }
            schedule.run(&mut world)?;
            progress.steps += 1;
        }
    }
}

impl<P, M> fmt::Debug for Model<P, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").field("steps", &self.steps).finish_non_exhaustive()
    }
}
