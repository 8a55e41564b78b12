//! A million agents that steer, feed, sicken, breed and die. Start reading at `systems.rs`.
//!
//! Run it with `cargo run --release --example swarm`, and add `-- --help` for the flags.

mod cli;
#[path = "../common/flags.rs"]
mod flags;
mod picture;
mod report;
mod rules;
mod run;
mod save;
mod state;
mod systems;

use std::{io::Write, process::ExitCode};

fn main() -> ExitCode {
    flags::launch("swarm", |arguments, out| match cli::Flags::parse(arguments)? {
        Some(flags) => run::simulate(&flags, out),
        None => Ok(writeln!(out, "{}", cli::HELP)?),
    })
}
