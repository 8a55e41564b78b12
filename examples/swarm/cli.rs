//! The command line.

use std::path::PathBuf;

use pico_args::Arguments;

use crate::flags::{finish, number, value};

pub const HELP: &str = "\
Simulates a swarm of agents that steer, feed, sicken, breed and die.

Usage: cargo run --release --example swarm -- [FLAGS]

  --entities N   agents at the start, and the habitat's capacity [1000000]
  --steps N      steps to run [200]
  --threads N    worker threads [one for each core]
  --seed N       chooses the terrain, the founders and every roll [1]
  --png FILE     write a picture of the final density
  --save FILE    save the world after the last step
  --load FILE    carry on from a save; --steps counts further steps
  -h, --help     print this text

The last line printed is a checksum, which is the same at any thread count.";

#[derive(Debug)]
pub struct Flags {
    pub entities: Option<u32>,
    pub steps: u64,
    pub threads: Option<usize>,
    pub seed: Option<u64>,
    pub png: Option<String>,
    pub save: Option<PathBuf>,
    pub load: Option<PathBuf>,
}

impl Flags {
    /// `None` if help was asked for.
    pub fn parse(mut arguments: Arguments) -> Result<Option<Self>, String> {
        if arguments.contains(["-h", "--help"]) {
            return Ok(None);
        }
        let flags = Self {
            entities: number(&mut arguments, "--entities", 1..=1_000_000_000)?,
            steps: number(&mut arguments, "--steps", 0..=u64::MAX)?.unwrap_or(200),
            threads: number(&mut arguments, "--threads", 1..=1024)?,
            seed: number(&mut arguments, "--seed", 0..=u64::MAX)?,
            png: value(&mut arguments, "--png")?,
            save: value(&mut arguments, "--save")?.map(PathBuf::from),
            load: value(&mut arguments, "--load")?.map(PathBuf::from),
        };
        finish(arguments).map(|()| Some(flags))
    }
}
