//! Random streams, spaces, grids, and the example models that are built on them.

mod random;
mod support;
