//! What the simulation examples share: flags, time series, plots and pictures.
#![allow(dead_code, reason = "each example uses a part")]

pub mod flags;
pub mod model;
pub mod picture;
pub mod plot;
