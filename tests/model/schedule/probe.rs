//! Recording when each system ran and what it saw.

use std::{
    panic::resume_unwind,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use shoal_ecs::World;

use super::{Outcome, Spec};

pub struct PlannedPanic;

/// The numbers of the systems whose commands have applied in this run, in order.
#[derive(Clone, Default)]
pub struct Journal(pub Vec<usize>);

impl Journal {
    pub fn sign(world: &mut World, number: usize) {
        world.resource_mut::<Self>().unwrap().0.push(number);
    }
}

/// One system's part in one run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Trace {
    /// Clock readings round its condition and body.
    pub span: Option<(u64, u64)>,
    /// The journal's length and the body's digest, if the body ran.
    pub saw: Option<(usize, u64)>,
}

pub struct Probe {
    pub number: usize,
    /// Relaxed, so that it orders nothing and hides no race from ThreadSanitizer.
    clock: Arc<AtomicU64>,
    lingers: bool,
    outcome: Outcome,
    trace: Mutex<Trace>,
}

impl Probe {
    pub fn new(number: usize, spec: &Spec, clock: &Arc<AtomicU64>, parallel: bool) -> Self {
        let (lingers, outcome) = (spec.lingers && parallel, spec.outcome);
        Self { number, clock: clock.clone(), lingers, outcome, trace: Mutex::default() }
    }

    pub fn take_trace(&self) -> Trace {
        std::mem::take(&mut self.trace.lock().unwrap())
    }

    pub fn run(&self, journal: &Journal, body: &mut dyn FnMut() -> u64) -> Result<(), String> {
        let digest = self.timed(body);
        let earlier = self.trace.lock().unwrap().saw.replace((journal.0.len(), digest));
        assert!(earlier.is_none(), "system {} ran twice", self.number);
        match self.outcome {
            Outcome::Succeeds => Ok(()),
            Outcome::Fails => Err("planned failure".into()),
            Outcome::Panics => resume_unwind(Box::new(PlannedPanic)),
        }
    }

    pub fn timed<T>(&self, work: impl FnOnce() -> T) -> T {
        let start = self.clock.fetch_add(1, Relaxed);
        if self.lingers {
            // Long enough for any system that wrongly fails to wait for this one to start.
            std::thread::sleep(Duration::from_micros(100));
        }
        let result = work();
        let end = self.clock.fetch_add(1, Relaxed);
        let span = &mut self.trace.lock().unwrap().span;
        *span = Some((span.map_or(start, |(first, _)| first), end));
        result
    }
}
