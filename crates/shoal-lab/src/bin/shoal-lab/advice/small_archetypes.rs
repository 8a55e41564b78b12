//! Rows that are spread over many archetypes, a few in each.

use std::cmp::Reverse;

use shoal_lab::table::{figure, grouped};

use super::{Finding, listed};
use crate::{measured::Measured, record::Sweeps};

/// From this many rows on, an archetype's own cost is a small part of a sweep's.
const ENOUGH_ROWS: f64 = 64.0;
/// The lines of records that a loop may read for each archetype, besides a part-used line for each column.
const LINES_AN_ARCHETYPE: usize = 4;

pub(super) fn find(system: &Measured<'_>) -> Option<Finding> {
    let loops = |sweeps: &Sweeps| match sweeps.loops {
        0 => system.account.runs.max(1) as f64,
        loops => loops as f64,
    };
    // A filter makes a loop visit fewer rows than there are, and a world may grow after the census.
    let rows_each = |sweeps: &Sweeps| {
        let rows = f64::max(sweeps.census.rows() as f64, sweeps.rows as f64 / loops(sweeps));
        rows / sweeps.census.archetypes.len() as f64
    };
    let overhead = |sweeps: &Sweeps| {
        let lines = sweeps.census.components.len() + LINES_AN_ARCHETYPE;
        loops(sweeps) * (sweeps.census.archetypes.len() * lines) as f64
    };
    let is_split = |it: &&Sweeps| {
        !it.census.is_driven && it.census.archetypes.len() > 1 && rows_each(it) < ENOUGH_ROWS
    };
    let split = system.account.sweeps.iter().filter(is_split);
    let worst = split.clone().max_by(|a, b| overhead(a).total_cmp(&overhead(b)))?;
    let archetypes = worst.census.archetypes.len();
    // A component that half of the archetypes have doubles their number.
    let mut splitters = Vec::from_iter(worst.census.holders.iter().filter(|it| it.1 < archetypes));
    splitters
        .sort_by_key(|&(name, holders)| (Reverse(*holders.min(&(archetypes - holders))), name));
    Some(Finding {
        cause: format!(
            "The `{}` of `{}` matches {} archetypes of {} rows on average. It misses the last level {} \
             times an entity, against a floor of {}.",
            worst.census.query,
            system.name,
            grouped(archetypes as u64),
            figure(rows_each(worst)),
            figure(system.per_entity(system.misses())),
            figure(system.per_entity(system.floor())),
        ),
        fix: format!(
            "The archetypes differ in {}. Give those sparse storage before their first use, with \
             `world.configure(ComponentConfig::<T>::new().sparse())`, or make them fields of one component.",
            listed(splitters.iter().map(|(name, _)| name.as_str()))
        ),
        avoidable_misses: f64::min(system.misses() - system.floor(), split.map(overhead).sum()),
    })
}
