//! A world as a whole: snapshots, hashes, diffs and saves.

pub(crate) mod changes;
mod describe;
pub(crate) mod parts;
mod pod;
#[cfg(feature = "save")]
pub(crate) mod save;
pub(crate) mod snapshot;
pub(crate) mod system_state;
pub(crate) mod types_in_use;
pub(crate) mod watch;
