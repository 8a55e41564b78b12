//! Neighbour search and grids.
