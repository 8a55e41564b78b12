//! The queue between the stepping thread and the writing one, bounded by bytes.

use std::collections::VecDeque;

use parking_lot::{Condvar, Mutex};

use crate::{Error, error::Result};

const MOST_BYTES: usize = 64 << 20;
/// What a message counts for besides its rows, so that empty ones are bounded too.
const MESSAGE_BYTES: usize = 1024;

struct State<T> {
    waiting: VecDeque<(T, usize)>,
    /// Of those that wait, and of the one that is being written.
    bytes: usize,
    is_closed: bool,
    failure: Option<Error>,
}

pub(super) struct Queue<T> {
    state: Mutex<State<T>>,
    has_work: Condvar,
    has_room: Condvar,
}

impl<T> Queue<T> {
    pub fn new() -> Self {
        let state = State { waiting: VecDeque::new(), bytes: 0, is_closed: false, failure: None };
        Self { state: Mutex::new(state), has_work: Condvar::new(), has_room: Condvar::new() }
    }

    /// Waits while the queue is full. Fails from the writer's first failure on.
    pub fn send(&self, message: T, bytes: usize) -> Result<()> {
        let mut state = self.state.lock();
        self.has_room.wait_while(&mut state, |it| it.bytes >= MOST_BYTES && it.failure.is_none());
        state.failure.clone().map_or(Ok(()), Err)?;
        state.bytes += bytes + MESSAGE_BYTES;
        state.waiting.push_back((message, bytes + MESSAGE_BYTES));
        self.has_work.notify_one();
        Ok(())
    }

    /// Waits until every message has been handled.
    pub fn drain(&self) -> Result<()> {
        let mut state = self.state.lock();
        self.has_room.wait_while(&mut state, |it| it.bytes > 0 && it.failure.is_none());
        state.failure.clone().map_or(Ok(()), Err)
    }

    pub fn close(&self) {
        self.state.lock().is_closed = true;
        self.has_work.notify_one();
    }

    /// Handles messages until the queue is closed and empty, or one fails.
    pub fn serve(&self, mut handle: impl FnMut(T) -> Result<()>) {
        let mut state = self.state.lock();
        while state.failure.is_none() {
            self.has_work.wait_while(&mut state, |it| it.waiting.is_empty() && !it.is_closed);
            let Some((message, bytes)) = state.waiting.pop_front() else { return };
            let outcome = parking_lot::MutexGuard::unlocked(&mut state, || handle(message));
            (state.bytes, state.failure) = (state.bytes - bytes, outcome.err());
            self.has_room.notify_all();
        }
    }
}
