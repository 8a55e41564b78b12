//! An epidemic in households, in workplaces and at large. Start reading at `model.rs`.

pub mod arrays;
pub mod cli;
#[path = "../../common/flags.rs"]
pub mod flags;
pub mod model;
#[path = "../../common/plot.rs"]
mod plot;
pub mod population;
pub mod rules;
pub mod run;
