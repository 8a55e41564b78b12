//! The command line.

use std::path::PathBuf;

use pico_args::Arguments;

use crate::{
    flags::{finish, number, value},
    rules::{HIGHEST_R0, Scenario},
};

pub const HELP: &str = "\
Simulates an epidemic in households, in workplaces and at large.

Usage: cargo run --release -p epidemic -- [FLAGS]

  --people N           people at the start [1000000]
  --days N             stop after this many, even if someone is still ill
  --seed N             chooses the people and every draw [1]
  --threads N          worker threads [one for each core]
  --well-mixed --r0 X  no households, workplaces or deaths; a case infects X others at first
  --plot FILE          draw the curves as an SVG
  --save FILE          save the world after the last day
  --load FILE          carry on from a save; --days counts further days
  --shuffled           put the rows in a random order first
  --arrays             run the version in plain arrays, which has no world to save, load or shuffle
  -h, --help           print this text

The last two lines are the share that was ever infected, and a digest of everyone's health. Neither
depends on --threads, --shuffled or --arrays, or on a save and a load.";

#[derive(Debug)]
pub enum Start {
    New { scenario: Scenario, seed: u64 },
    Arrays { scenario: Scenario, seed: u64 },
    Load(PathBuf),
}

#[derive(Debug)]
pub struct Flags {
    pub start: Start,
    pub days: Option<u32>,
    pub threads: Option<usize>,
    pub plot: Option<String>,
    pub save: Option<PathBuf>,
    pub is_shuffled: bool,
}

impl Flags {
    /// `None` if help was asked for.
    pub fn parse(mut arguments: Arguments) -> Result<Option<Self>, String> {
        if arguments.contains(["-h", "--help"]) {
            return Ok(None);
        }
        let people = number(&mut arguments, "--people", 1..=1_000_000_000)?;
        let seed = number(&mut arguments, "--seed", 0..=u64::MAX)?;
        let days = number(&mut arguments, "--days", 0..=u32::MAX)?;
        let threads = number(&mut arguments, "--threads", 1..=1024)?;
        let [r0, plot, save, load] =
            ["--r0", "--plot", "--save", "--load"].map(|flag| value(&mut arguments, flag));
        let (r0, plot, save, load) = (r0?, plot?, save?.map(PathBuf::from), load?);
        let [is_well_mixed, is_shuffled, uses_arrays] =
            ["--well-mixed", "--shuffled", "--arrays"].map(|flag| arguments.contains(flag));
        finish(arguments)?;

        if is_well_mixed != r0.is_some() {
            return Err("--well-mixed and --r0 go together".into());
        }
        if load.is_some() && (people.is_some() || seed.is_some() || is_well_mixed) {
            return Err(
                "a save brings its own --people, --seed and --well-mixed; leave them out".into()
            );
        }
        if uses_arrays && (load.is_some() || save.is_some() || is_shuffled) {
            return Err("--arrays has no world, so it takes no --save, --load or --shuffled".into());
        }
        let well_mixed_r0 = r0.as_deref().map(parse_r0).transpose()?;
        let scenario = Scenario { people: people.unwrap_or(1_000_000), well_mixed_r0 };
        let start = match (load, seed.unwrap_or(1)) {
            (Some(path), _) => Start::Load(path.into()),
            (None, seed) if uses_arrays => Start::Arrays { scenario, seed },
            (None, seed) => Start::New { scenario, seed },
        };
        Ok(Some(Self { start, days, threads, plot, save, is_shuffled }))
    }
}

fn parse_r0(text: &str) -> Result<f64, String> {
    let r0 = text.parse().ok().filter(|r0| (0.0..=HIGHEST_R0).contains(r0));
    r0.ok_or_else(|| format!("--r0 takes a number from 0 to {HIGHEST_R0}, not `{text}`"))
}
