//! Wolves eat sheep, and sheep eat grass. The model is in `rules.rs`.
//!
//! Run it with `cargo run --release --example wolf_sheep`, and add `-- --help` for the flags.

#[path = "../common/mod.rs"]
mod common;
mod rules;
mod study;

fn main() -> std::process::ExitCode {
    study::model().main("Simulates wolves that eat sheep that eat grass.")
}
