//! Matching a query against a world, and remembering the result.

pub(super) mod by_type;
pub(super) mod cache;
pub(super) mod plan;
pub(super) mod shortcuts;
pub(super) mod small;
