//! Random streams, spaces, grids, and the example models that are built on them.

#[cfg(feature = "save")]
mod boids;
#[path = "../../examples/common/mod.rs"]
mod common;
mod contagion;
mod crowds;
mod grid;
mod par_rebuild;
mod random;
#[cfg(feature = "save")]
mod saved;
mod space;
mod space_limits;
mod support;
mod uid_space;
