//! Foragers who all move at once, and settle who gets each cell by claims. The model is in `rules.rs`.
//!
//! Run it with `cargo run --release --example sugarscape`, and add `-- --help` for the flags.

#[path = "../common/mod.rs"]
mod common;
mod rules;
mod study;

fn main() -> std::process::ExitCode {
    study::model().main("Simulates foragers who compete for sugar, and grow unequal.")
}
