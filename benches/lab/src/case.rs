//! One measurement: what is set up, what is counted, and how its result is checked.

use std::hint::black_box;

use shoal_lab::Caches;

const LINE_BYTES: usize = Caches::DEFAULT.line_bytes as usize;
const LAST_LEVEL_BYTES: usize = Caches::DEFAULT.last_level_bytes as usize;

/// How often a trial has run when it is verified: once to warm up, once to be counted.
pub(crate) const RUNS: usize = 2;

/// Work that is ready to be counted.
pub trait Trial {
    fn run(&mut self);

    /// Panics unless the runs did their work.
    fn verify(&self);
}

pub(crate) fn trial<S: 'static>(
    state: S,
    run: impl FnMut(&mut S) + 'static,
    verify: impl Fn(&S) + 'static,
) -> Box<dyn Trial> {
    struct Parts<S, R, V>(S, R, V);

    impl<S, R: FnMut(&mut S), V: Fn(&S)> Trial for Parts<S, R, V> {
        fn run(&mut self) {
            (self.1)(&mut self.0);
        }

        fn verify(&self) {
            (self.2)(&self.0);
        }
    }

    Box::new(Parts(state, run, verify))
}

/// A named trial that is not built yet.
pub struct Case {
    pub name: String,
    /// What its counts are divided by: entities, or system runs.
    pub units: usize,
    /// Compulsory misses per unit, where the bytes that it must touch are known.
    pub floor: Option<f64>,
    /// It does not use Shoal, and is there for comparison.
    pub is_baseline: bool,
    starts_cold: bool,
    build: Box<dyn FnOnce() -> Box<dyn Trial>>,
}

impl Case {
    pub(crate) fn new(
        name: impl Into<String>,
        units: usize,
        build: impl FnOnce() -> Box<dyn Trial> + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            units,
            floor: None,
            is_baseline: false,
            starts_cold: true,
            build: Box::new(build),
        }
    }

    pub(crate) fn touching(self, bytes_per_unit: usize) -> Self {
        Self { floor: Some(bytes_per_unit as f64 / LINE_BYTES as f64), ..self }
    }

    /// Leaves in the caches what the first run put there.
    pub(crate) fn warm(self) -> Self {
        Self { starts_cold: false, ..self }
    }

    /// Builds the trial and runs it once, to pay its one-off costs.
    pub fn prepare(self) -> Box<dyn Trial> {
        let mut trial = (self.build)();
        trial.run();
        if self.starts_cold {
            evict_caches();
        }
        trial
    }
}

fn evict_caches() {
    let mut filler = vec![0_u8; 2 * LAST_LEVEL_BYTES];
    for byte in black_box(&mut filler).iter_mut().step_by(LINE_BYTES) {
        *byte = 1;
    }
    // Freeing it would change the allocator's thresholds.
    black_box(filler.leak());
}
