//! A million agents that steer, feed, sicken, breed and die. Start reading at `systems.rs`.
//!
//! Run it with `cargo run --release --example swarm`, and add `-- --help` for the flags.

mod cli;
mod picture;
mod report;
mod rules;
mod run;
mod save;
mod state;
mod systems;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use crate::cli::Flags;

fn main() -> ExitCode {
    let out = &mut io::stdout();
    let outcome = match Flags::parse(pico_args::Arguments::from_env()) {
        Ok(Some(flags)) => run::simulate(&flags, out),
        Ok(None) => writeln!(out, "{}", cli::HELP).map_err(Into::into),
        Err(message) => Err(message.into()),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("swarm: {error}");
            ExitCode::FAILURE
        }
    }
}
