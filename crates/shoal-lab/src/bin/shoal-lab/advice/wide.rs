//! A wide component of which little is used.

use std::collections::BTreeMap;

use shoal_lab::table::figure;

use super::{Finding, listed};
use crate::measured::Measured;

/// A narrower component has too little to gain from being split.
const WIDE_BYTES: u64 = 32;

pub(super) fn find(system: &Measured<'_>) -> Option<Finding> {
    let (mut wide, mut wide_bytes) = (BTreeMap::new(), 0);
    for sweeps in system.account.sweeps.iter().filter(|sweeps| sweeps.rows > 0) {
        for component in sweeps.census.components.iter().filter(|it| it.bytes >= WIDE_BYTES) {
            wide.insert(component.name.as_str(), component.bytes);
            wide_bytes += sweeps.rows * component.bytes;
        }
    }
    // What it used includes all else that it read, so it left at least this much of its rows alone.
    let borrowed = system.account.borrowed_bytes();
    let unused = borrowed.saturating_sub(system.used_bytes());
    if wide.is_empty() || unused < wide_bytes / 2 {
        return None;
    }
    // Bytes that another system used before they left the last level were not loaded in vain.
    let wasted = unused.min(system.counts.last_level_unused_bytes) as f64;
    let sizes = wide.iter().map(|(name, bytes)| format!("`{name}` has {bytes} bytes"));
    let per_entity = |bytes: f64| format!("{:.0}", system.per_entity(bytes));
    Some(Finding {
        cause: format!(
            "{}. `{}` borrows {} bytes an entity and uses {}. It misses the last level {} times an \
             entity, and {} of the bytes that this brings in leave again unused.",
            Vec::from_iter(sizes).join(", "),
            system.name,
            per_entity(borrowed as f64),
            per_entity(system.used_bytes() as f64),
            figure(system.per_entity(system.misses())),
            per_entity(wasted),
        ),
        fix: format!(
            "Move the fields that are used here out of {}, into a small component of their own, and \
             query only that.",
            listed(wide.into_keys())
        ),
        avoidable_misses: system.lines(wasted).min(system.misses()),
    })
}
