//! The command line.

use std::{fmt::Display, ops::RangeInclusive, path::PathBuf, str::FromStr};

use pico_args::Arguments;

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
    pub png: Option<PathBuf>,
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
            png: value(&mut arguments, "--png")?.map(PathBuf::from),
            save: value(&mut arguments, "--save")?.map(PathBuf::from),
            load: value(&mut arguments, "--load")?.map(PathBuf::from),
        };
        match arguments.finish().first() {
            Some(extra) => Err(format!("unknown argument `{}`; try --help", extra.display())),
            None => Ok(Some(flags)),
        }
    }
}

fn value(arguments: &mut Arguments, flag: &'static str) -> Result<Option<String>, String> {
    let mut values: Vec<String> = arguments.values_from_str(flag).map_err(|e| e.to_string())?;
    match values.pop() {
        Some(_) if !values.is_empty() => Err(format!("{flag} is given more than once")),
        Some(next) if next.starts_with("--") => Err(format!("{flag} needs a value before {next}")),
        value => Ok(value),
    }
}

fn number<T: FromStr + PartialOrd + Display>(
    arguments: &mut Arguments,
    flag: &'static str,
    range: RangeInclusive<T>,
) -> Result<Option<T>, String> {
    let Some(text) = value(arguments, flag)? else { return Ok(None) };
    match text.replace('_', "").parse() {
        Ok(number) if range.contains(&number) => Ok(Some(number)),
        _ => Err(format!(
            "{flag} takes a whole number from {} to {}, not `{text}`",
            range.start(),
            range.end()
        )),
    }
}
