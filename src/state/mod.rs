//! A world as a whole: snapshots, hashes, diffs and saves.

mod pod;
#[cfg(feature = "save")]
pub(crate) mod save;
pub(crate) mod snapshot;
