use std::{
    collections::VecDeque,
    fmt,
    sync::{Arc, mpsc},
    time::Duration,
};

use parking_lot::{Condvar, Mutex};

use crate::{Error, World};

pub(super) type Work = Box<dyn FnOnce(&mut World) + Send>;

/// A way to reach a [`Runner`](crate::Runner) from any thread. It is cheap to clone, and systems
/// find one as a resource.
///
/// Which step posted work arrives before depends on timing, so it counts as an input of the
/// program, like a key press.
#[derive(Clone)]
pub struct Inbox(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    stop_signal: Condvar,
}

#[derive(Default)]
struct State {
    posted: VecDeque<Work>,
    stopping: bool,
    closed: bool,
}

impl Inbox {
    pub(super) fn new() -> Self {
        Self(Arc::default())
    }

    /// Has the runner call `work` between two steps, in the order of posting. It never waits for
    /// a step. It fails once the runner has begun to shut down or is gone.
    pub fn post(&self, work: impl FnOnce(&mut World) + Send + 'static) -> Result<(), Error> {
        let work: Work = Box::new(work);
        let mut state = self.0.state.lock();
        if state.closed {
            return Err(Error::RunnerStopped);
        }
        state.posted.push_back(work);
        Ok(())
    }

    /// [`post`](Self::post)s `work` and waits for its result. It fails if the runner goes away first.
    ///
    /// Never call it from a system, from posted work or on the runner's thread: it would wait for
    /// itself.
    pub fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut World) -> T + Send + 'static,
    ) -> Result<T, Error> {
        let (reply, answer) = mpsc::channel();
        self.post(move |world| _ = reply.send(work(world)))?;
        answer.recv().map_err(|_| Error::RunnerStopped)
    }

    /// Asks the runner to stop after the present step, and wakes it if it is waiting.
    pub fn stop(&self) {
        self.0.state.lock().stopping = true;
        self.0.stop_signal.notify_all();
    }

    /// Whether a stop was asked for.
    pub fn is_stopping(&self) -> bool {
        self.0.state.lock().stopping
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(super) fn collect(&self, into: &mut VecDeque<Work>) {
        into.append(&mut self.0.state.lock().posted);
    }

    pub(super) fn close(&self) {
        let mut state = self.0.state.lock();
        (state.stopping, state.closed) = (true, true);
    }

    pub(super) fn wait_unless_stopping(&self, time: Duration) {
        let mut state = self.0.state.lock();
        self.0.stop_signal.wait_while_for(&mut state, |state| !state.stopping, time);
    }
}

impl fmt::Debug for Inbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Inbox").field("stopping", &self.is_stopping()).finish_non_exhaustive()
    }
}
