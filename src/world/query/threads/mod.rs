//! Sharing a loop among threads, and joining what they produce.

pub(crate) mod lanes;
pub(crate) mod pacer;
pub(super) mod parallel;
pub(crate) mod pieces;
pub(crate) mod sink;
