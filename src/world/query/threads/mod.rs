//! Sharing a loop among threads, and joining what they produce.

pub(super) mod parallel;
pub(super) mod pieces;
pub(crate) mod sink;
