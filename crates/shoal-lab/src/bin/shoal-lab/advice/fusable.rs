//! Systems that sweep the same rows one after another, each loading them again.

use std::collections::{BTreeSet, HashSet};

use shoal_lab::{first_type, table::figure};

use super::{Finding, listed};
use crate::{
    measured::Measured,
    record::{Sweeps, System},
};

/// What a row system may take besides its row.
const ROW_PARAMETERS: [&str; 8] =
    ["Res", "Relations", "Groups", "Uids", "Commands", "EventWriter", "MailWriter", "ClaimWriter"];

#[derive(Clone, Copy)]
struct Step<'a, 'r> {
    measured: &'a Measured<'r>,
    system: &'r System,
}

/// Each group could run as one chain, in that order, with no change to the result.
pub(super) fn groups<'a, 'r>(systems: &'a [Measured<'r>]) -> Vec<Vec<&'a Measured<'r>>> {
    let step =
        |measured: &'a Measured<'r>| Some(Step { measured, system: measured.account.system()? });
    let mut steps = Vec::from_iter(systems.iter().filter_map(step));
    steps.sort_by_key(|step| (step.system.segment, step.system.position));
    let (mut groups, mut taken) = (Vec::new(), HashSet::new());
    for segment in steps.chunk_by(|a, b| a.system.segment == b.system.segment) {
        for first in 0..segment.len() {
            let group = group_from(&segment[first..], &taken);
            if group.iter().skip(1).any(|step| !step.system.is_fused) {
                taken.extend(group.iter().map(|step| step.measured.number));
                groups.push(group.iter().map(|step| step.measured).collect());
            }
        }
    }
    groups
}

/// The systems that can move up to join the first of `steps`.
fn group_from<'a, 'r>(steps: &[Step<'a, 'r>], taken: &HashSet<usize>) -> Vec<Step<'a, 'r>> {
    let mut group = Vec::<Step<'_, '_>>::new();
    // Those that wait for a system which stays behind.
    let mut held_back = HashSet::<usize>::new();
    for &step in steps {
        let Measured { number, account, .. } = step.measured;
        let can_join = could_be_row_system(step)
            && account.runs == steps[0].measured.account.runs
            && !held_back.contains(number)
            && !taken.contains(number);
        match can_join {
            true => group.push(step),
            false if group.is_empty() => return group,
            false => held_back.extend(&step.system.followers),
        }
    }
    // From the end, since a system that is only waited for is needless once its followers are.
    for index in (0..group.len()).rev() {
        let step = group[index];
        let is_needed = |other: &Step<'_, '_>| {
            other.measured.number != step.measured.number
                && (step.system.followers.contains(&other.measured.number)
                    || shared_bytes(step.measured, &[other.measured]).next().is_some())
        };
        if !group.iter().any(is_needed) {
            group.remove(index);
        }
    }
    group
}

fn could_be_row_system(Step { measured, system }: Step<'_, '_>) -> bool {
    let [sweeps] = &measured.account.sweeps[..] else { return false };
    let is_one_loop =
        sweeps.loops <= measured.account.runs && measured.account.lookups.by_handle.count == 0;
    let kinds = parameter_kinds(&system.parameters);
    let others = Vec::from_iter(kinds.into_iter().filter(|kind| !ROW_PARAMETERS.contains(kind)));
    !sweeps.census.is_driven && (system.is_row_system || is_one_loop && others == ["Query"])
}

/// `(a::Query<'_, &B>, Option<a::Res<'_, C>>)` gives `Query` and `Res`.
fn parameter_kinds(tuple: &str) -> Vec<&str> {
    let (mut kinds, mut rest) = (Vec::new(), tuple.strip_prefix('(').unwrap_or_default());
    while let Some(parameter) = first_type(rest).filter(|it| !it.is_empty()) {
        rest = rest[parameter.len()..].trim_start_matches([',', ' ']);
        let path = parameter.trim_start_matches("core::option::Option<").split('<').next();
        let path = path.filter(|path| path.starts_with("shoal_ecs::")).unwrap_or_default();
        kinds.push(path.rsplit("::").next().unwrap_or_default());
    }
    kinds
}

/// Each component of `system` that one of `others` visits in the same rows, with the bytes of those rows.
fn shared_bytes<'r>(
    system: &Measured<'r>,
    others: &[&Measured<'r>],
) -> impl Iterator<Item = (&'r str, f64)> {
    let own = &system.account.sweeps[0];
    own.census.components.iter().filter_map(move |component| {
        let theirs = others.iter().map(|other| &other.account.sweeps[0]);
        let borrowers =
            theirs.filter(|it| it.census.components.iter().any(|it| it.name == component.name));
        let bytes =
            borrowers.map(|it| shared_rows(own, it)).fold(0.0, f64::max) * component.bytes as f64;
        (bytes > 0.0).then_some((component.name.as_str(), bytes))
    })
}

fn shared_rows(own: &Sweeps, other: &Sweeps) -> f64 {
    // The archetypes are in the order of their ids.
    let is_shared = |id: &u64| other.census.archetypes.binary_search_by_key(id, |it| it.0).is_ok();
    let shared: u64 =
        own.census.archetypes.iter().filter(|it| is_shared(&it.0)).map(|it| it.1).sum();
    f64::min(own.rows as f64 * shared as f64 / own.census.rows().max(1) as f64, other.rows as f64)
}

pub(super) fn find(group: &[&Measured<'_>]) -> Finding {
    let (mut components, mut reloads) = (BTreeSet::new(), 0.0);
    for (index, system) in group.iter().enumerate() {
        let shared = Vec::from_iter(shared_bytes(system, &group[..index]));
        let shared_lines = system.lines(shared.iter().map(|(_, bytes)| bytes).sum());
        // It would miss on its other components even if it were fused.
        let unexplained = system.misses() - (system.floor() - shared_lines);
        reloads += unexplained.min(shared_lines).max(0.0);
        components.extend(shared.into_iter().map(|(name, _)| name));
    }
    let names = Vec::from_iter(group.iter().map(|system| system.name.as_str()));
    Finding {
        cause: format!(
            "{} each sweep rows with {}, which leave the cache in between. Loading them again takes {} \
             of their {} last-level misses a run.",
            listed(names.iter().copied()),
            listed(components),
            figure(reloads / group[0].account.runs as f64),
            figure(
                group.iter().map(|system| system.misses()).sum::<f64>()
                    / group[0].account.runs as f64
            ),
        ),
        fix: format!(
            "Write each as a row system, which takes a `Row` in place of its `Query`, and add them as one \
             chain: `schedule.add_fused(({}))`.",
            names.join(", ")
        ),
        avoidable_misses: reloads,
    }
}
