//! What a query asks for: its data, its filters, and the shape that they reduce to.

pub(super) mod data;
pub(super) mod filter;
pub(super) mod handles;
pub(super) mod shape;
