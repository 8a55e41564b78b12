//! Birds that align with their neighbours. The model is in `rules.rs`.
//!
//! Run it with `cargo run --release --example flocking`, and add `-- --help` for the flags.

#[path = "../common/mod.rs"]
mod common;
mod rules;
mod study;

fn main() -> std::process::ExitCode {
    study::model().main("Simulates birds that gather, keep their distance and align.")
}
