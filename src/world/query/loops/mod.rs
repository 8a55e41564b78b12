//! Visiting the matches of a query in order.

pub(super) mod cursor;
pub(super) mod iter;
pub(super) mod rows;
pub(super) mod run;
pub(super) mod sweep;
