//! The `run` command: from a Cargo project to a report.

use std::{cmp::Reverse, collections::BTreeMap, fs, path::PathBuf, rc::Rc};

use anyhow::{Context, Result};
use shoal_lab::{callgrind::Counts, table::grouped, valgrind};

use crate::{
    advice,
    attribution::{self, Attribution, MOST_CALLERS},
    cargo, counters,
    measured::Measured,
    options::Run,
    program::Program,
    report::{self, Line, Report, System},
    sources::{Place, Sources},
};

const LINES_KEPT_FOR_A_SYSTEM: usize = 10;

/// Also returns the folder for its results.
pub fn run(options: &Run) -> Result<(Report, PathBuf)> {
    let caches = options.caches.caches();
    caches.check()?;
    valgrind::check_installed()?;
    let events = counters::choose(options.counters)?;
    let built = cargo::build(&options.build)?;
    let scratch = fs::create_dir_all(&built.results)
        .and_then(|()| tempfile::tempdir_in(&built.results))
        .with_context(|| format!("cannot write in {}", built.results.display()))?;
    let (arguments, threads) = (&options.arguments, options.threads.get());
    let program = Program { built: &built, arguments, threads, scratch: scratch.path() };

    eprintln!("shoal-lab: simulating `{}`, which is many times slower than running it", built.name);
    let (record, profile) = program.simulate(caches)?;
    let mut sources = Sources::new(&built)?;
    let attribution = attribution::attribute(&profile, &mut sources);
    let (mut measured, mut systems) = (Vec::new(), Vec::new());
    for (number, name, account) in record.named_accounts() {
        let Some(places) = attribution.accounts.get(&number) else { continue };
        let mut counts = Counts::default();
        places.values().for_each(|&more| counts += more);
        let system = Measured { number, name, account, counts, caches };
        systems.push(summarise(&system, worst_lines(places, &sources)));
        measured.push(system);
    }
    anyhow::ensure!(
        !systems.is_empty(),
        "valgrind found no symbols in `{}`; remove any flag that strips them, or update valgrind",
        built.name
    );
    systems.sort_by_key(|system| system.totals.worst_first());

    let report = Report {
        format: report::FORMAT.into(),
        version: report::VERSION,
        program: built.name.clone(),
        arguments: arguments.iter().map(|it| it.to_string_lossy().into()).collect(),
        threads,
        caches,
        outside_systems: attribution.outside.into(),
        advice: advice::advise(&measured),
        counters: counters::read(events, &program)?,
        notes: notes(&attribution, measured.iter().map(Measured::misses).sum()),
        systems,
    };
    Ok((report, built.results.clone()))
}

fn summarise(system: &Measured<'_>, lines: Vec<Line>) -> System {
    System {
        name: system.name.clone(),
        runs: system.account.runs,
        entities: system.entities(),
        borrowed_bytes: system.account.borrowed_bytes(),
        loaded_bytes: system.loaded_bytes(),
        used_bytes: system.used_bytes(),
        totals: system.counts.into(),
        lines,
    }
}

fn worst_lines(places: &BTreeMap<Rc<Place>, Counts>, sources: &Sources<'_>) -> Vec<Line> {
    let mut missing = Vec::from_iter(places.iter().filter(|(_, counts)| counts.l1_misses > 0));
    missing.sort_by_key(|(_, counts)| Reverse((counts.last_level_misses, counts.l1_misses)));
    let line = |(place, &counts): (&Rc<Place>, &Counts)| {
        let (place, code) = sources.describe(place);
        Line { place, code, totals: counts.into() }
    };
    missing.into_iter().take(LINES_KEPT_FOR_A_SYSTEM).map(line).collect()
}

/// Warnings about misses that may belong to a system, and could not be traced to one.
fn notes(attribution: &Attribution, misses_in_systems: f64) -> Vec<String> {
    let on_the_pool = "in rayon's jobs outside any system. A system's own calls of rayon are traced to \
                       it only if the pool has one thread and the system does not take `&mut World`";
    let too_deep = format!("more than {MOST_CALLERS} calls deep, where no system can be traced");
    let untraced = [(attribution.on_the_pool, on_the_pool), (attribution.too_deep, &too_deep)];
    let note = |(counts, place): (Counts, &str)| {
        let misses = counts.last_level_misses;
        (misses as f64 > f64::max(1000.0, misses_in_systems / 20.0))
            .then(|| format!("{} last-level misses were {place}.", grouped(misses)))
    };
    untraced.into_iter().filter_map(note).collect()
}
