//! Copies of tables for snapshots, and returning to them.

pub(super) mod image;
pub(super) mod rebuild;
