//! Runs Shoal and its peers on the same workloads. docs/performance.md gives the method.

mod by_hand;
mod child;
mod measure;
mod report;
mod rows;

use std::process::ExitCode;

use report::Report;
use with_shoal::WorldOptions;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "\
usage: peers [OPTIONS] [NAME...]

Runs the named workloads, or all of them.

  --json           print one JSON object a line
  --every-way      list every library and every way that was tried, under each row
  --portable       keep Shoal from using AVX2
  --no-huge-pages  keep Shoal from asking for huge pages
  --raw NAME       measure one workload in this very process, as a profiler needs
  --library NAME   with --raw: run only this library";

/// What Shoal is asked to do without.
struct Settings {
    portable: bool,
    no_huge_pages: bool,
}

impl Settings {
    fn options(&self) -> WorldOptions {
        WorldOptions::new().portable(self.portable).huge_pages(!self.no_huge_pages)
    }
}

fn run() -> Result<()> {
    let mut args = pico_args::Arguments::from_env();
    if args.contains(["-h", "--help"]) {
        println!("{USAGE}");
        return Ok(());
    }
    let (json, every_way) = (args.contains("--json"), args.contains("--every-way"));
    let settings = Settings {
        portable: args.contains("--portable"),
        no_huge_pages: args.contains("--no-huge-pages"),
    };
    let raw = args.opt_value_from_fn("--raw", rows::find)?;
    let library: Option<String> = args.opt_value_from_str("--library")?;
    let mut chosen = Vec::new();
    for name in args.finish().iter().map(|name| name.to_string_lossy()) {
        if name.starts_with('-') {
            return Err(format!("unknown or repeated option `{name}`\n\n{USAGE}").into());
        }
        chosen.push(rows::find(&name)?);
    }
    if cfg!(debug_assertions) {
        return Err(
            "an unoptimised build measures nothing of use; pass `--release` to cargo".into()
        );
    }
    match raw {
        Some(row) if chosen.is_empty() => return child::serve(row, library.as_deref(), &settings),
        Some(_) => return Err("`--raw` takes one workload".into()),
        None if library.is_some() => return Err("`--library` needs `--raw`".into()),
        None if chosen.is_empty() => chosen.extend(rows::ROWS),
        None => {}
    }
    if !json {
        Report::print_heading();
    }
    for row in chosen {
        let figures = child::figures(row, &settings)?;
        let report = Report::new(row, &figures)?;
        if json {
            report.print_json();
        } else {
            report.print_line();
            if every_way {
                report.print_every_way();
            }
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
