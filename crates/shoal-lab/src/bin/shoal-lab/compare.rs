//! What changed between two reports.

use anyhow::{Result, ensure};
use shoal_lab::{Cost, table::figure};

use crate::{
    report::{Advice, Report, System},
    tables::Table,
    text::{paragraph, table},
};

/// A rise of fewer events than this, over the whole program, breaks no limit. Moving an allocation
/// changes a tiny system's few misses by a large percentage.
const NOISE: f64 = 200.0;
/// Nor does one of less than this share of that figure for all systems.
const NOISE_SHARE: f64 = 0.001;

pub struct Comparison<'r> {
    old: &'r Report,
    new: &'r Report,
    per_entity: bool,
    /// The last is for all systems together.
    rows: Vec<Row<'r>>,
}

struct Row<'r> {
    name: &'r str,
    old: Option<Side>,
    new: Option<Side>,
}

#[derive(Clone, Copy)]
struct Side {
    /// Of one unit: a run, an entity or the whole program.
    cost: Cost,
    units: f64,
}

impl<'r> Comparison<'r> {
    pub fn new(old: &'r Report, new: &'r Report, per_entity: bool) -> Result<Self> {
        ensure!(
            old.caches == new.caches,
            "the reports are of different caches, so their misses cannot be compared; measure one again\n  \
             old: {}\n  new: {}",
            old.caches,
            new.caches
        );
        let side = |cost: Cost, units: u64| {
            (units > 0).then(|| Side { cost: cost / units as usize, units: units as f64 })
        };
        let units = |system: &System| if per_entity { system.entities } else { system.runs };
        let of_system = |report: &Report, name: &str| {
            let system = report.systems.iter().find(|system| system.name == name)?;
            side(system.totals.cost(), units(system))
        };
        let mut rows = Vec::<Row<'_>>::new();
        for System { name, .. } in new.systems.iter().chain(&old.systems) {
            let row = Row { name, old: of_system(old, name), new: of_system(new, name) };
            if row.old.or(row.new).is_some() && rows.iter().all(|known| known.name != name) {
                rows.push(row);
            }
        }
        // The system that ran most often stands for the steps, and the one that visited most for the
        // size of the world. A sum would change whenever systems are split or merged.
        let of_all = |report: &Report| side(report.cost(), report.systems.iter().map(units).max()?);
        let all = Row { name: "(all systems)", old: of_all(old), new: of_all(new) };
        ensure!(
            all.old.and(all.new).is_some(),
            "in one of the reports no system {}",
            if per_entity { "visited an entity; leave out --per-entity" } else { "ran" }
        );
        rows.push(all);
        Ok(Self { old, new, per_entity, rows })
    }

    fn unit(&self) -> &'static str {
        if self.per_entity { "per entity" } else { "per run" }
    }

    pub fn to_text(&self) -> String {
        let mut text = String::new();
        let setting = |it: &Report| format!("`{}` with --threads {}", it.command(), it.threads);
        if setting(self.old) != setting(self.new) {
            let (old, new) = (setting(self.old), setting(self.new));
            text += &paragraph(&format!("The old report is of {old}, and the new one of {new}."));
        }
        let cells = |row: &Row<'_>| {
            let figures = (0..Cost::NAMES.len()).map(|index| {
                change([row.old, row.new].map(|side| side.map(|it| it.cost.figures()[index])))
            });
            [row.name.into()].into_iter().chain(figures).collect()
        };
        let title = format!("Old → new, {}", self.unit());
        text += &table(&Table::of_systems(&title, &Cost::NAMES, self.rows.iter().map(cells)));
        for (label, report, other) in [("gone", self.old, self.new), ("new", self.new, self.old)] {
            let is_in_other = |advice: &&Advice| {
                other
                    .advice
                    .iter()
                    .any(|it| (it.kind, &it.systems) == (advice.kind, &advice.systems))
            };
            for advice in report.advice.iter().filter(|advice| !is_in_other(advice)) {
                let (title, systems) = (advice.kind.title(), advice.systems.join(", "));
                text += &paragraph(&format!("Advice that is {label}: {title} ({systems})."));
            }
        }
        text
    }

    pub fn rises_above(&self, percent: f64) -> Vec<String> {
        let mut rises = Vec::new();
        for row in &self.rows {
            let (Some(old), Some(new)) = (row.old, row.new) else { continue };
            for (index, name) in Cost::NAMES.into_iter().enumerate() {
                let (before, after) = (old.cost.figures()[index], new.cost.figures()[index]);
                let noise = NOISE.max(NOISE_SHARE * self.new.cost().figures()[index]);
                if after > before * (1.0 + percent / 100.0) && (after - before) * new.units >= noise
                {
                    let (change, unit) = (change([Some(before), Some(after)]), self.unit());
                    rises.push(format!(
                        "{}: {name} {unit} {change}, more than {percent}%",
                        row.name
                    ));
                }
            }
        }
        rises
    }
}

fn change([old, new]: [Option<f64>; 2]) -> String {
    let [from, to] = [old, new].map(|value| value.map_or("none".into(), figure));
    match (old, new) {
        (Some(old), Some(new)) if old > 0.0 => {
            format!("{from} → {to} ({:+.1}%)", 100.0 * (new / old - 1.0))
        }
        _ => format!("{from} → {to}"),
    }
}
