//! Getting and returning memory.

pub(super) mod block;
pub(super) mod copies;
pub(super) mod slabs;
pub(super) mod stock;
