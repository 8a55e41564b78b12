//! Copies of tables for snapshots, and returning to them.

pub(super) mod image;
mod kinds;
pub(super) mod rebuild;
