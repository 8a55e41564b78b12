//! Every set of parameters with every seed.

mod bands;
mod crew;
mod folder;
mod tables;

use std::{
    any::Any,
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread,
};

use arrow_array::RecordBatch;
use indicatif::{ProgressBar, ProgressStyle};
use rayon_core::ThreadPoolBuilder;
use shoal_cluster::Rank;
use shoal_data::{RowType, to_batch};
use shoal_ecs::{Schedule, World};

use self::{
    crew::Crew,
    folder::{Ending, Folder, Identity, Record},
    tables::Tables,
};
use crate::{Model, Outcome, Points, model::Progress, values};

pub(crate) const MOST_RUNS: usize = 1_000_000;

/// Runs a model for each of some [`Points`] and each of some seeds. The results do not depend on the
/// number of threads, or on whether it was interrupted.
#[derive(Clone, Debug)]
pub struct Study<P> {
    points: Points<P>,
    seeds: Vec<u64>,
    threads: Option<usize>,
    runs_at_once: usize,
}

/// What a study found. It prints as a short summary.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Results {
    /// As in `runs.parquet`: `run`, the parameters, `seed`, `steps`, the last measures, `hash` and `error`.
    pub runs: RecordBatch,
    /// In the order of the runs.
    pub failures: Vec<Failure>,
    /// How many runs an earlier attempt had finished.
    pub resumed: usize,
    /// Why some run has no hash, if one that finished has none.
    pub unhashed: Option<String>,
}

/// A run that returned an error or panicked.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// Its row in the table of runs.
    pub run: usize,
    /// The parameters that set it apart from the others, as text.
    point: Option<String>,
    /// Its seed.
    pub seed: u64,
    /// The error, or the message of the panic.
    pub cause: String,
}

/// Gives a panic back as an error.
fn guarded<T>(work: impl FnOnce() -> Outcome<T>) -> Result<T, String> {
    let message = |panic: Box<dyn Any + Send>| {
        let text = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        format!("it panicked: {}", text.unwrap_or("with no message"))
    };
    catch_unwind(AssertUnwindSafe(work)).map_err(message)?.map_err(|error| error.to_string())
}

impl<P: RowType + Clone> Study<P> {
    /// With the one seed 1, on as many threads as the current rayon pool has.
    pub fn new(points: Points<P>) -> Self {
        Self { points, seeds: vec![1], threads: None, runs_at_once: usize::MAX }
    }

    /// Every point gets the same seeds.
    #[must_use]
    pub fn seeds(self, seeds: impl IntoIterator<Item = u64>) -> Self {
        Self { seeds: seeds.into_iter().take(MOST_RUNS + 1).collect(), ..self }
    }

    /// The threads of all runs together.
    #[must_use]
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// The most worlds that are in memory at a time. They share the threads. By default there is one
    /// for each thread, which is fastest.
    #[must_use]
    pub fn runs_at_once(self, runs_at_once: usize) -> Self {
        Self { runs_at_once, ..self }
    }

    /// Runs what `folder` does not hold yet, and writes `runs.parquet`, `series.parquet` and
    /// `series.svg` there. A terminal shows a progress bar. Failed runs are tried again.
    ///
    /// # Errors
    /// If the folder holds another study, is in use or cannot be written. A run that fails is no
    /// error: see [`Results::failures`].
    pub fn run<M: RowType>(
        &self,
        model: &Model<P, M>,
        folder: impl AsRef<Path>,
    ) -> Outcome<Results> {
        Ok(self.run_share(None, model, folder.as_ref())?.expect("a lone process has the results"))
    }

    /// [`run`](Self::run) with the runs dealt out in turn to ranks that all see `folder`. The files are the
    /// same as from one machine, and either can carry on the other's. Every rank must call it, and rank 0
    /// gets the results. [`threads`](Self::threads) are those of each rank.
    pub fn run_on_ranks<M: RowType>(
        &self,
        rank: &mut Rank,
        model: &Model<P, M>,
        folder: impl AsRef<Path>,
    ) -> Outcome<Option<Results>> {
        self.run_share(Some(rank), model, folder.as_ref())
    }

    pub(crate) fn run_share<M: RowType>(
        &self,
        rank: Option<&mut Rank>,
        model: &Model<P, M>,
        path: &Path,
    ) -> Outcome<Option<Results>> {
        let mut crew = Crew(rank);
        let points = self.points.as_slice();
        let count = points.len().saturating_mul(self.seeds.len());
        if !(1..=MOST_RUNS).contains(&count) {
            Err(format!("a study has from 1 to {MOST_RUNS} runs: its points times its seeds"))?;
        }
        let no_series = values::series_table::<M>(Vec::new())?;
        let tables = Tables::new(to_batch(points.to_vec())?, &self.seeds, no_series.clone())?;
        let identity = Identity::new(points, &self.seeds, model, &no_series)?;
        let opened = crew.is_first().then(|| Folder::open(path, &identity)).transpose()?;
        let (mut finished, left): (Vec<_>, Vec<_>) = crew.hear_from_first(
            opened.as_ref().map(|folder| (0..count).partition(|&run| folder.has_finished(run))),
        )?;
        let folder = opened.map_or_else(|| Folder::join(path, &identity), Ok)?;
        let resumed = finished.len();
        finished.dedup_by_key(|run| *run / self.seeds.len());
        self.on_threads(&crew.share_of(&finished), &|run| self.check_start(model, run, &folder))?;
        crew.wait_for_all()?;

        let left = crew.share_of(&left);
        let bar = if crew.is_first() { ProgressBar::no_length() } else { ProgressBar::hidden() };
        bar.set_length((resumed + left.len()) as u64);
        bar.set_position(resumed as u64);
        bar.set_style(ProgressStyle::with_template("{wide_bar} {pos}/{len} runs, {eta} left")?);
        bar.reset_eta();
        bar.tick();
        let done = self.on_threads(&left, &|run| {
            folder.write(run, &self.run_one(model, run, &no_series))?;
            bar.inc(1);
            Ok(())
        });
        bar.finish_and_clear();
        done?;
        crew.wait_for_all()?;
        crew.is_first().then(|| Ok(Results { resumed, ..tables.write(&folder)? })).transpose()
    }

    fn build<M>(&self, model: &Model<P, M>, run: usize) -> Outcome<(World, Schedule)> {
        (model.build)(
            &self.points.as_slice()[run / self.seeds.len()],
            self.seeds[run % self.seeds.len()],
        )
    }

    /// Builds a finished run's first world again, which shows whether a file that it read has changed.
    fn check_start<M>(&self, model: &Model<P, M>, run: usize, folder: &Folder) -> Outcome {
        let cause = match guarded(|| Ok(self.build(model, run)?.0.state_hash().ok())) {
            Ok(start) if start == folder.read(run)?.start => return Ok(()),
            Ok(_) => "an input file or the model has changed, or it does not repeat".into(),
            Err(cause) => cause,
        };
        let path = folder.path.display();
        Err(format!(
            "{path}: its run {run} had another world at the start: {cause}; choose another folder, or delete this one"
        ))?
    }

    fn run_one<M: RowType>(
        &self,
        model: &Model<P, M>,
        run: usize,
        no_series: &RecordBatch,
    ) -> Record {
        let (mut progress, mut start) = (Progress { steps: 0, series: Vec::new() }, None);
        let ending = guarded(|| {
            let built = self.build(model, run)?;
            start = built.0.state_hash().ok();
            let hash = model.follow(built, &mut progress)?.state_hash();
            Ok(hash.map_or_else(|error| Ending::Unhashed(error.to_string()), Ending::Hashed))
        });
        let (series, ending) = match guarded(|| values::series_table(progress.series)) {
            Ok(series) => (series, ending.unwrap_or_else(Ending::Failed)),
            Err(cause) => (no_series.clone(), Ending::Failed(cause)),
        };
        Record { start, steps: progress.steps, ending, series }
    }

    /// Each worker has a pool of its own. In a shared one, a run that waits for its own parallel loop
    /// would start other runs, and any number of worlds could be alive.
    fn on_threads(&self, runs: &[usize], work: &(dyn Fn(usize) -> Outcome + Sync)) -> Outcome {
        let threads = self.threads.unwrap_or_else(rayon_core::current_num_threads).max(1);
        let (workers, next) =
            (threads.min(self.runs_at_once.max(1)).min(runs.len()), &AtomicUsize::new(0));
        let worker = |index: usize| -> Outcome {
            let share = threads / workers + usize::from(index < threads % workers);
            // As much stack as a main thread has, where a model may have been tried first.
            let pool = ThreadPoolBuilder::new().num_threads(share).stack_size(8 << 20).build()?;
            while let Some(&run) = runs.get(next.fetch_add(1, Relaxed)) {
                pool.install(|| work(run)).inspect_err(|_| next.store(runs.len(), Relaxed))?;
            }
            Ok(())
        };
        thread::scope(|scope| {
            let all = Vec::from_iter((0..workers).map(|index| scope.spawn(move || worker(index))));
            all.into_iter()
                .try_for_each(|it| it.join().unwrap_or_else(|it| std::panic::resume_unwind(it)))
        })
    }
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_LISTED: usize = 5;
        let (all, failed) = (self.runs.num_rows(), self.failures.len());
        write!(f, "{} of {all} runs finished", all - failed)?;
        if self.resumed > 0 {
            write!(f, ", {} of them earlier", self.resumed)?;
        }
        for Failure { run, point, seed, cause } in self.failures.iter().take(MOST_LISTED) {
            let point = point.as_ref().map_or(String::new(), |point| format!("{point} and "));
            write!(f, "\nrun {run}, with {point}seed {seed}, failed: {cause}")?;
        }
        if failed > MOST_LISTED {
            write!(f, "\n{} more failed; see the column `error`", failed - MOST_LISTED)?;
        }
        self.unhashed
            .iter()
            .try_for_each(|cause| write!(f, "\nthe column `hash` has gaps: {cause}"))
    }
}
