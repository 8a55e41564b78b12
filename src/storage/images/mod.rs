//! Copies of tables for snapshots, and returning to them or to a save.

pub(super) mod image;
mod kinds;
#[cfg(feature = "save")]
pub(super) mod load;
pub(super) mod rebuild;
pub(super) mod view;
