//! A report's tables and sentences, which the terminal and the page both show.

use shoal_lab::{
    Cost,
    table::{figure, grouped},
};

use crate::report::{Advice, CountedSystem, Line, Report, System};

const LINES_SHOWN: usize = 10;
const NO_FIGURE: &str = "-";
pub const NO_ADVICE: &str = "None. No wide component, small archetypes, scattered lookups or fusable \
                             sweeps cause a notable share of the last-level misses.";

pub struct Table {
    pub title: String,
    pub header: Vec<String>,
    /// The other columns are numbers.
    pub text_columns: usize,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    /// Each row has a system's name, and then a cell for each of `columns`.
    pub fn of_systems(
        title: &str,
        columns: &[&str],
        rows: impl Iterator<Item = Vec<String>>,
    ) -> Self {
        let header = ["System"].iter().chain(columns).map(|&name| name.into()).collect();
        Self { title: title.into(), header, text_columns: 1, rows: rows.collect() }
    }
}

pub fn setting(report: &Report) -> String {
    let threads = if report.threads == 1 { "thread" } else { "threads" };
    format!("Simulated with {} {threads} in the pool: {}.", report.threads, report.caches)
}

pub fn per_run(report: &Report) -> Table {
    let all_misses = report.cost().ll_misses;
    let row = |system: &System| {
        let share = percent(system.totals.cost().ll_misses, all_misses);
        let figures = system.per_run().figures().map(whole);
        [&[system.name.clone(), grouped(system.runs)], &figures[..], &[share]].concat()
    };
    let columns = [&["Runs"], &Cost::NAMES[..], &["Share"]].concat();
    Table::of_systems("Per run", &columns, report.systems.iter().map(row))
}

pub fn outside_systems(report: &Report) -> String {
    let [instructions, l1, last_level] = report.outside_systems.cost().figures().map(whole);
    format!(
        "Share is of all systems' last-level misses. Outside systems, set-up included, there were \
         {instructions} instructions, {l1} L1 misses and {last_level} last-level misses."
    )
}

pub fn per_entity(report: &Report) -> Table {
    let row = |system: &System| {
        let entities = whole(system.entities as f64 / system.runs.max(1) as f64);
        let figures = system.per_entity()?.figures().map(figure);
        let floor = [system.floor(report.caches), system.floor_ratio(report.caches)];
        let floor = floor.map(|value| value.map_or(NO_FIGURE.into(), figure));
        let used = percent(system.used_bytes as f64, system.loaded_bytes as f64);
        Some([&[system.name.clone(), entities], &figures[..], &floor[..], &[used]].concat())
    };
    let columns =
        [&["Entities a run"], &Cost::NAMES[..], &["Floor", "Last level / floor", "Bytes used"]];
    Table::of_systems("Per entity", &columns.concat(), report.systems.iter().filter_map(row))
}

pub fn lines(report: &Report) -> Table {
    let mut lines = Vec::new();
    for system in &report.systems {
        lines.extend(system.lines.iter().map(|line| (&system.name, line)));
    }
    lines.sort_by_key(|(_, line)| line.totals.worst_first());
    // Lines that are a thousand times better than the worst would only distract from it.
    let least = lines.first().map_or(0, |(_, line)| line.totals.l1_misses / 1000);
    lines.retain(|(_, line)| line.totals.l1_misses >= least);
    let row = |(system, Line { place, code, totals }): (&String, &Line)| {
        let misses = [totals.l1_misses, totals.last_level_misses].map(grouped);
        [system, place, code].into_iter().cloned().chain(misses).collect()
    };
    let columns = [&["Line", "Code"], &Cost::NAMES[1..]].concat();
    let rows = lines.into_iter().take(LINES_SHOWN).map(row);
    Table {
        text_columns: 3,
        ..Table::of_systems("Lines that miss most, in all runs", &columns, rows)
    }
}

pub fn counters(report: &Report) -> Table {
    let row = |CountedSystem { name, runs, threads, counts }: &CountedSystem| {
        let each = counts.iter().map(|&count| whole(count as f64 / (*runs).max(1) as f64));
        [name.clone(), grouped(*runs), grouped(*threads)].into_iter().chain(each).collect()
    };
    let events = report.counters.events.iter().map(String::as_str);
    let columns = Vec::from_iter(["Runs", "Threads"].into_iter().chain(events));
    Table::of_systems("Counters, per run", &columns, report.counters.systems.iter().map(row))
}

pub fn gain(report: &Report, advice: &Advice) -> String {
    let share = percent(advice.avoidable_misses as f64, report.cost().ll_misses);
    format!("up to {share} of all systems' last-level misses")
}

fn whole(value: f64) -> String {
    grouped(value.round() as u64)
}

fn percent(part: f64, all: f64) -> String {
    if all > 0.0 { format!("{:.1}%", 100.0 * part / all) } else { NO_FIGURE.into() }
}
