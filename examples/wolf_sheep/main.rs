//! Wolves eat sheep, and sheep eat grass. The model is in `rules.rs`.
//!
//! Run it with `cargo run --release --example wolf_sheep`, and add `-- --help` for the flags.

#[path = "../common/mod.rs"]
mod common;
mod rules;
mod study;

fn main() -> std::process::ExitCode {
    common::flags::launch(study::MODEL.name, |arguments, out| study::MODEL.run(arguments, out))
}
