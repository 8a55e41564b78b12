//! Systems, the schedule that orders them, and the runner that steps it.

pub(crate) mod compose;
pub(crate) mod enabling;
mod paths;
pub(crate) mod runner;
pub(crate) mod schedule;
pub(crate) mod states;
pub(crate) mod system;
