//! Two groups that sort themselves apart. The model is in `rules.rs`.
//!
//! Run it with `cargo run --release --example schelling`, and add `-- --help` for the flags.

#[path = "../common/mod.rs"]
mod common;
mod rules;
mod study;

fn main() -> std::process::ExitCode {
    study::model().main("Simulates two groups whose mild preferences segregate a town.")
}
