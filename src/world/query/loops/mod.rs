//! Visiting the matches of a query in order.

pub(super) mod cursor;
pub(super) mod iter;
pub(super) mod pairs;
pub(super) mod rows;
pub(super) mod span;
pub(super) mod sweep;
