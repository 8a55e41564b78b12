//! Bounds on a report's figures, for CI.

use std::str::FromStr;

use anyhow::{Result, ensure};
use shoal_lab::{Caches, table::figure};

use crate::{
    options::Output,
    report::{Report, System},
};

/// `None` for a system that has no such figure.
type Figure = fn(&System, Caches) -> Option<f64>;

const FIGURES: [(&str, Figure); 7] = [
    ("instructions", |system, _| Some(system.per_entity()?.instructions)),
    ("l1-misses", |system, _| Some(system.per_entity()?.l1_misses)),
    ("ll-misses", |system, _| Some(system.per_entity()?.ll_misses)),
    ("instructions-per-run", |system, _| (system.runs > 0).then(|| system.per_run().instructions)),
    ("l1-misses-per-run", |system, _| (system.runs > 0).then(|| system.per_run().l1_misses)),
    ("ll-misses-per-run", |system, _| (system.runs > 0).then(|| system.per_run().ll_misses)),
    ("floor-ratio", System::floor_ratio),
];

#[derive(Clone)]
pub struct Limit {
    /// `None` for every system that has the figure.
    system: Option<String>,
    figure: (&'static str, Figure),
    most: f64,
}

impl FromStr for Limit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let form = "write FIGURE=MOST or SYSTEM:FIGURE=MOST, such as walk:ll-misses=0.4";
        let (subject, most) = text.rsplit_once('=').ok_or(form)?;
        // A system's name may have colons, and a figure's has none.
        let (system, name) = match subject.rsplit_once(':') {
            Some((system, name)) => (Some(system.into()), name),
            None => (None, subject),
        };
        let figure = FIGURES.into_iter().find(|(known, _)| *known == name).ok_or_else(|| {
            format!("there is no figure `{name}`; use one of {}", FIGURES.map(|it| it.0).join(", "))
        })?;
        Ok(Self { system, figure, most: bound(most)? })
    }
}

pub fn bound(text: &str) -> Result<f64, String> {
    let number = text.parse().ok().filter(|number| (0.0..f64::INFINITY).contains(number));
    number.ok_or_else(|| format!("`{text}` is not a number of 0 or more, such as 5 or 0.4"))
}

pub fn broken(report: &Report, options: &Output) -> Result<Vec<String>> {
    let mut broken = Vec::new();
    for limit in &options.limits {
        broken.extend(limit.check(report)?);
    }
    for advice in report.advice.iter().filter(|_| options.deny_advice) {
        broken.push(format!(
            "there is advice on {}: {}",
            advice.systems.join(", "),
            advice.kind.title()
        ));
    }
    Ok(broken)
}

impl Limit {
    /// A limit that applies to nothing is an error, or a renamed system would pass for ever.
    fn check(&self, report: &Report) -> Result<Vec<String>> {
        let Self { figure: (name, value_of), most, .. } = *self;
        let is_meant = |system: &&System| self.system.as_ref().is_none_or(|it| *it == system.name);
        let meant = Vec::from_iter(report.systems.iter().filter(is_meant));
        ensure!(
            !meant.is_empty(),
            "a limit names the system `{}`, but the report has only {:?}",
            self.system.as_deref().unwrap_or_default(),
            Vec::from_iter(report.systems.iter().map(|system| &system.name))
        );
        let values = meant.iter().filter_map(|it| Some((&it.name, value_of(it, report.caches)?)));
        let values = Vec::from_iter(values);
        ensure!(
            !values.is_empty(),
            "the limit on `{name}` applies to nothing, since no entity was visited or nothing ran; \
             limit a figure per run, or another system"
        );
        let describe =
            |(system, value)| format!("{system} has {name} {}, above {most}", figure(value));
        Ok(values.into_iter().filter(|&(_, value)| value > most).map(describe).collect())
    }
}
