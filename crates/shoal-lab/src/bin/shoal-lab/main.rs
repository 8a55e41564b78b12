//! Counts instructions and cache misses for each system of a program that uses Shoal.

mod advice;
mod attribution;
mod cargo;
mod compare;
mod counters;
mod limits;
mod measured;
mod options;
mod page;
mod program;
mod record;
mod report;
mod run;
mod sources;
mod tables;
mod text;
mod wrapper;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use anyhow::{Context, Result};
use clap::Parser;

use crate::{
    options::{Action, Output},
    report::Report,
};

const LIMIT_BROKEN: u8 = 1;
const FAILED: u8 = 2;

fn main() -> ExitCode {
    let outcome = match wrapper::is_called_by_cargo() {
        true => wrapper::compile(),
        false => act(Action::parse()).map(verdict),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("shoal-lab: {error:#}");
        ExitCode::from(FAILED)
    })
}

/// Returns the limits that are broken.
fn act(action: Action) -> Result<Vec<String>> {
    match action {
        Action::Run(options) => {
            let (report, folder) = run::run(&options)?;
            let json = options.json.unwrap_or(folder.join("report.json"));
            let html = options.output.html.clone().unwrap_or(folder.join("report.html"));
            write_file(&json, &report.to_json()?)?;
            present(&report, Output { html: Some(html), ..options.output })
        }
        Action::Show { report, output } => present(&Report::read(&report)?, output),
        Action::Compare(options) => {
            let (old, new) = (Report::read(&options.old)?, Report::read(&options.new)?);
            let comparison = compare::Comparison::new(&old, &new, options.per_entity)?;
            print(&comparison.to_text())?;
            Ok(options.max_increase.map(|most| comparison.rises_above(most)).unwrap_or_default())
        }
    }
}

fn present(report: &Report, output: Output) -> Result<Vec<String>> {
    if let Some(path) = &output.html {
        write_file(path, &page::render(report))?;
    }
    print(&text::render(report))?;
    limits::broken(report, &output)
}

fn verdict(broken_limits: Vec<String>) -> ExitCode {
    for broken in &broken_limits {
        eprintln!("shoal-lab: limit broken: {}", text::printable(broken));
    }
    if broken_limits.is_empty() { ExitCode::SUCCESS } else { ExitCode::from(LIMIT_BROKEN) }
}

fn write_file(path: &std::path::Path, contents: &str) -> Result<()> {
    std::fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))?;
    eprintln!("shoal-lab: wrote {}", path.display());
    Ok(())
}

/// A reader such as `head` may stop early, and the limits must still be checked.
fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot print the report"),
    }
}
