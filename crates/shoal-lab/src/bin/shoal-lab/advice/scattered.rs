//! Lookups and searches that jump about, and would not if the rows that make them were sorted.

use shoal_lab::table::{figure, grouped};

use super::Finding;
use crate::{measured::Measured, record::Trail};

/// With fewer lookups than one for every so many targets, sorted ones would still share no cache line.
const SPARSEST: u64 = 8;
/// Lookups in order cost about this much, so fewer misses than this leave nothing to mend.
const LEAST_MISSES_A_LOOKUP: f64 = 0.5;

pub(super) fn by_handle(system: &Measured<'_>) -> Option<Finding> {
    let fix = format!(
        "Make the lookups of `{}` in the order of `Entity::index`. If a component holds the handle, sort \
         the rows by it: `world.par_sort_by_key::<&Target, _>(|target| target.0.index())`. If the handles \
         are in a list, sort that. If they are new in every step, sending mail does the sorting for you.",
        system.name
    );
    find(system, system.account.lookups.by_handle, "lookups by handle", fix)
}

pub(super) fn by_position(system: &Measured<'_>) -> Option<Finding> {
    let fix = "Sort the rows by place every few dozen steps: \
               `world.par_sort_by_key::<&Position, _>(|position| space.sort_key(position.0))`.";
    find(system, system.account.lookups.by_position, "searches of a `Space`", fix.into())
}

fn find(system: &Measured<'_>, trail: Trail, what: &str, fix: String) -> Option<Finding> {
    let Trail { count, far, among } = trail;
    let (each_run, above_floor) =
        (count / system.account.runs.max(1), system.misses() - system.floor());
    let targets_may_fit = among * system.caches.line_bytes < system.caches.last_level_bytes;
    let is_mendable = far > count / 2
        && each_run >= among / SPARSEST
        && !targets_may_fit
        && above_floor >= LEAST_MISSES_A_LOOKUP * far as f64;
    is_mendable.then(|| Finding {
        cause: format!(
            "`{}` makes {} {what} a run, and {:.0}% of them land far from the one before. Beyond the \
             floor of its loops, it misses the last level {} times for each.",
            system.name,
            grouped(each_run),
            100.0 * far as f64 / count as f64,
            figure(above_floor / count as f64),
        ),
        fix,
        avoidable_misses: above_floor,
    })
}
