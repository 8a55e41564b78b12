//! An epidemic in households, in workplaces and at large. Start reading at `model.rs`.

pub mod arrays;
pub mod model;
pub mod population;
#[cfg(feature = "program")]
pub mod program;
pub mod rules;
