//! Turns callgrind's counts into verdicts, tables and charts. `scripts/lab` calls it.

mod callgrind;
mod check;
#[cfg(feature = "experiments")]
mod docs;
mod miss_rates;
mod systems;

use std::{path::Path, process::ExitCode};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn run(args: &[&str]) -> Result<()> {
    match args {
        ["check", counts] => check::run(Path::new(counts)),
        ["systems", profile, command @ ..] if !command.is_empty() => {
            print!("\n{}", systems::table(&systems::measure(Path::new(profile), command)?));
            Ok(())
        }
        #[cfg(feature = "experiments")]
        ["docs", counts, docs] => docs::regenerate(Path::new(counts), Path::new(docs)),
        _ => Err("start this program through scripts/lab".into()),
    }
}

fn main() -> ExitCode {
    let args: Vec<_> = std::env::args().skip(1).collect();
    match run(&args.iter().map(String::as_str).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let causes = std::iter::successors(Some(&*error), |error| error.source());
            eprintln!("lab: {}", Vec::from_iter(causes.map(ToString::to_string)).join(": "));
            ExitCode::FAILURE
        }
    }
}
