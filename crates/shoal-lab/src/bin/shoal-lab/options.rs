//! The command line.

use std::{ffi::OsString, num::NonZeroU16, path::PathBuf};

use clap::{Args, Parser, ValueEnum};
use shoal_lab::Caches;

use crate::limits::{self, Limit};

/// Counts instructions and cache misses for each system of a program that uses Shoal.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 if all is well, 1 if a limit is broken, 2 on any error."
)]
pub enum Action {
    /// Build a program of this Cargo project, run it in simulated caches, and report
    Run(Box<Run>),
    /// Print a saved report again, draw its page, or check it against limits
    Show {
        /// A JSON file that `run` wrote
        report: PathBuf,
        #[command(flatten)]
        output: Output,
    },
    /// Show what changed between two saved reports
    Compare(Compare),
}

#[derive(Args)]
pub struct Run {
    /// The size of rayon's global pool. With more than one thread, counts vary a little
    #[arg(long, value_name = "N", default_value = "1")]
    pub threads: NonZeroU16,
    /// Which real counters to read, in a second run of the program outside the simulator
    #[arg(long, value_name = "KIND", default_value = "auto")]
    pub counters: CounterChoice,
    /// Where to write the report [default: target/shoal-lab/NAME/report.json]
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub build: Build,
    #[command(flatten)]
    pub caches: CacheSizes,
    /// The program's own arguments
    #[arg(last = true, value_name = "ARGS", help_heading = "Arguments")]
    pub arguments: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum CounterChoice {
    /// Hardware counters, if this machine has them
    Auto,
    /// Hardware counters, or an error
    Hardware,
    /// The kernel's counts of processor time and page faults, or an error
    Software,
    /// None, so the program runs only once
    Off,
}

#[derive(Args)]
pub struct Output {
    /// Where to write the page with charts [default for `run`: target/shoal-lab/NAME/report.html]
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Fail if a figure is above MOST, in that system or in any. It may be repeated
    ///
    /// FIGURE is `instructions`, `l1-misses` or `ll-misses`, each per entity; one of those followed by
    /// `-per-run`; or `floor-ratio`, which is last-level misses over the floor.
    #[arg(long = "limit", value_name = "[SYSTEM:]FIGURE=MOST")]
    pub limits: Vec<Limit>,
    /// Fail if there is any advice
    #[arg(long)]
    pub deny_advice: bool,
}

#[derive(Args)]
#[command(next_help_heading = "What to build")]
pub struct Build {
    /// The binary to run. It can be left out if there is only one
    #[arg(long, value_name = "NAME")]
    pub bin: Option<String>,
    /// The example to run
    #[arg(long, value_name = "NAME", conflicts_with = "bin")]
    pub example: Option<String>,
    /// The package that has it
    #[arg(long, short, value_name = "NAME")]
    pub package: Option<String>,
    /// Features to switch on, separated by commas
    #[arg(long, short = 'F')]
    pub features: Vec<String>,
    /// Switch on every feature
    #[arg(long)]
    pub all_features: bool,
    /// Leave the default features off
    #[arg(long)]
    pub no_default_features: bool,
    /// Cargo's profile
    #[arg(long, value_name = "NAME", default_value = "release")]
    pub profile: String,
    /// The project's Cargo.toml
    #[arg(long, value_name = "FILE")]
    pub manifest_path: Option<PathBuf>,
    /// The project's target folder [default: as Cargo chooses]
    #[arg(long, value_name = "FOLDER")]
    pub target_dir: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "The simulated caches")]
pub struct CacheSizes {
    /// The size of the first level, such as 48KiB
    #[arg(long, value_name = "SIZE", value_parser = bytes, default_value_t = Caches::DEFAULT.l1_bytes)]
    l1: u64,
    /// Its associativity
    #[arg(long, value_name = "N", default_value_t = Caches::DEFAULT.l1_ways)]
    l1_ways: u64,
    /// The size of the last level, such as 32MiB
    #[arg(long, value_name = "SIZE", value_parser = bytes, default_value_t = Caches::DEFAULT.last_level_bytes)]
    ll: u64,
    /// Its associativity
    #[arg(long, value_name = "N", default_value_t = Caches::DEFAULT.last_level_ways)]
    ll_ways: u64,
    /// The size of a line
    #[arg(long, value_name = "BYTES", default_value_t = Caches::DEFAULT.line_bytes)]
    line: u64,
}

impl CacheSizes {
    pub fn caches(&self) -> Caches {
        Caches {
            l1_bytes: self.l1,
            l1_ways: self.l1_ways,
            last_level_bytes: self.ll,
            last_level_ways: self.ll_ways,
            line_bytes: self.line,
        }
    }
}

/// No cache is sized in powers of ten, so `32K` and `32KB` mean 32 KiB.
fn bytes(text: &str) -> Result<u64, &'static str> {
    let binary = parse_size::Config::new().with_binary();
    binary.parse_size(text).map_err(|_| "write a size such as 512KiB or 32MiB")
}

#[derive(Args)]
pub struct Compare {
    /// The earlier report
    pub old: PathBuf,
    /// The later report
    pub new: PathBuf,
    /// Compare costs per entity and not per run, as for worlds of different sizes
    #[arg(long)]
    pub per_entity: bool,
    /// Fail if a figure has risen by more than this, in one system or in all together
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    pub max_increase: Option<f64>,
}

fn percent(text: &str) -> Result<f64, String> {
    limits::bound(text.strip_suffix('%').unwrap_or(text))
}
