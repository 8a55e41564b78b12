//! The thread pools that twins run on.

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::fault::{self, Fault};

/// An odd number, so that work that is split by thread is not cut where the engine's pieces are.
pub(super) const SEVERAL: usize = 3;

/// As much as a program's main thread usually has.
const STACK_BYTES: usize = 8 << 20;

pub(super) struct Pool(ThreadPool);

impl Pool {
    fn new(threads: usize) -> Self {
        let builder = ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES);
        let builder = builder.thread_name(|index| format!("shoal-check {index}"));
        Self(builder.build().expect("the checker needs to start threads"))
    }

    /// Runs the user's code here, and catches its panic.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> Result<T, Fault> + Send) -> Result<T, Fault> {
        self.0.install(|| fault::catch(work))
    }
}

pub(super) struct Pools {
    pub one: Pool,
    pub several: Pool,
}

impl Pools {
    pub fn new() -> Self {
        Self { one: Pool::new(1), several: Pool::new(SEVERAL) }
    }
}
