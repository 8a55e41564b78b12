//! Getting and returning memory.

pub(super) mod block;
pub(super) mod pool;
pub(super) mod slabs;
