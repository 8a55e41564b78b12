//! A million birds that steer in parallel. Start reading at `systems.rs`.
//!
//! Unlike `flocking`, it is double-buffered: no bird sees another's move until the next step.
//! Run it with `cargo run --release --example boids`, and add `-- --help` for the flags.

#[path = "../common/mod.rs"]
mod common;
mod rules;
mod run;
mod systems;

fn main() -> std::process::ExitCode {
    common::flags::launch("boids", run::run)
}
