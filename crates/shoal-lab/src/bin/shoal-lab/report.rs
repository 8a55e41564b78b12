//! The result of a run, and its JSON file. `docs/lab.md` describes the fields.
//!
//! Users keep these files to compare with, so a field may be added only with a default. Any other change
//! needs a new `VERSION`.

use std::{cmp::Reverse, collections::HashSet, fs, path::Path};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use shoal_lab::{Caches, Cost, callgrind::Counts};

pub const FORMAT: &str = "shoal-lab report";
pub const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub format: String,
    pub version: u64,
    pub program: String,
    pub arguments: Vec<String>,
    pub threads: u16,
    pub caches: Caches,
    pub systems: Vec<System>,
    pub outside_systems: Totals,
    pub advice: Vec<Advice>,
    pub counters: Counters,
    pub notes: Vec<String>,
}

/// Every number is the sum of all its runs.
#[derive(Serialize, Deserialize)]
pub struct System {
    pub name: String,
    pub runs: u64,
    pub entities: u64,
    pub borrowed_bytes: u64,
    pub loaded_bytes: u64,
    pub used_bytes: u64,
    pub totals: Totals,
    pub lines: Vec<Line>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Totals {
    pub instructions: u64,
    pub l1_misses: u64,
    pub last_level_misses: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Line {
    pub place: String,
    pub code: String,
    pub totals: Totals,
}

#[derive(Serialize, Deserialize)]
pub struct Advice {
    pub kind: AdviceKind,
    pub systems: Vec<String>,
    pub cause: String,
    pub fix: String,
    /// About the most last-level misses that following it can save.
    pub avoidable_misses: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AdviceKind {
    WideComponent,
    SmallArchetypes,
    ScatteredLookups,
    FusableSweeps,
}

#[derive(Serialize, Deserialize)]
pub struct Counters {
    /// What they are, or why there are none.
    pub note: String,
    pub events: Vec<String>,
    pub systems: Vec<CountedSystem>,
}

#[derive(Serialize, Deserialize)]
pub struct CountedSystem {
    pub name: String,
    pub runs: u64,
    pub threads: u64,
    /// One for each event.
    pub counts: Vec<u64>,
}

impl Report {
    pub fn to_json(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(self)? + "\n")
    }

    pub fn read(path: &Path) -> Result<Self> {
        let text = fs::read_to_string(path).map_err(Into::into);
        let report = text.and_then(|text| Self::parse(&text));
        report.with_context(|| format!("cannot read the report {}", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        // JSON lets a reader ignore the byte-order mark that Windows editors add.
        let text = text.trim_start_matches('\u{feff}');
        let fix = "use a file as `shoal-lab run` wrote it";
        let json: serde_json::Value =
            serde_json::from_str(text).with_context(|| format!("it is not JSON; {fix}"))?;
        ensure!(json["format"] == FORMAT, "its `format` is not \"{FORMAT}\"; {fix}");
        ensure!(
            json["version"].as_u64().is_none_or(|version| version == VERSION),
            "its `version` is {}, and this shoal-lab reads version {VERSION}; use the shoal-lab that \
             wrote it, or measure again",
            json["version"]
        );
        // From the text again, so that an error has a line number.
        let report = serde_json::from_str(text).map_err(Into::into).and_then(Self::checked);
        report.with_context(|| format!("it is damaged; {fix}"))
    }

    fn checked(self) -> Result<Self> {
        self.caches.check()?;
        ensure!(!self.systems.is_empty(), "it has no system");
        let mut names = HashSet::new();
        for System { name, totals, .. } in &self.systems {
            ensure!(names.insert(name), "it has two systems named {name:?}");
            ensure!(
                totals.last_level_misses <= totals.l1_misses,
                "{name:?} misses the last level more often than the first"
            );
        }
        for CountedSystem { name, counts, .. } in &self.counters.systems {
            ensure!(
                counts.len() == self.counters.events.len(),
                "{name:?} needs one count for each event"
            );
        }
        Ok(self)
    }

    /// That of all systems together.
    pub fn cost(&self) -> Cost {
        self.systems.iter().fold(Cost::default(), |sum, system| sum + system.totals.cost())
    }

    /// The program and its arguments.
    pub fn command(&self) -> String {
        [std::slice::from_ref(&self.program), &self.arguments].concat().join(" ")
    }
}

impl System {
    /// A system that never ran still has the cost of trying its conditions, which is then given whole.
    pub fn per_run(&self) -> Cost {
        self.totals.cost() / self.runs.max(1) as usize
    }

    pub fn per_entity(&self) -> Option<Cost> {
        (self.entities > 0).then(|| self.totals.cost() / self.entities as usize)
    }

    /// Per entity.
    pub fn floor(&self, caches: Caches) -> Option<f64> {
        let lines = self.borrowed_bytes as f64 / caches.line_bytes as f64;
        (self.entities > 0 && lines > 0.0).then(|| lines / self.entities as f64)
    }

    pub fn floor_ratio(&self, caches: Caches) -> Option<f64> {
        Some(self.per_entity()?.ll_misses / self.floor(caches)?)
    }
}

impl Totals {
    pub fn cost(self) -> Cost {
        let Self { instructions, l1_misses, last_level_misses } = self;
        Counts { instructions, l1_misses, last_level_misses, ..Counts::default() }.cost()
    }

    /// A key to sort by.
    pub fn worst_first(self) -> impl Ord {
        Reverse((self.last_level_misses, self.l1_misses))
    }
}

impl From<Counts> for Totals {
    fn from(Counts { instructions, l1_misses, last_level_misses, .. }: Counts) -> Self {
        Self { instructions, l1_misses, last_level_misses }
    }
}

impl AdviceKind {
    pub fn title(self) -> &'static str {
        match self {
            Self::WideComponent => "A wide component of which little is used",
            Self::SmallArchetypes => "Archetypes of a few rows",
            Self::ScatteredLookups => "Scattered lookups",
            Self::FusableSweeps => "Sweeps that could be fused",
        }
    }
}
