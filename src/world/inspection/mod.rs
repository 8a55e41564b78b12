//! Looking at a world as a whole, to measure it or to check it.

pub(super) mod stats;
pub(super) mod validate;
