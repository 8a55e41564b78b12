//! What the simulation examples share: flags and pictures.
#![allow(dead_code, reason = "each example uses a part")]

pub mod flags;
pub mod picture;
