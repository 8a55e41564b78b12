//! Systems, the schedule that orders them, and the runner that steps it.

pub(crate) mod enabling;
pub(crate) mod runner;
pub(crate) mod schedule;
pub(crate) mod system;
