//! Getting and returning memory.

pub(super) mod block;
pub(super) mod slabs;
pub(super) mod stock;
