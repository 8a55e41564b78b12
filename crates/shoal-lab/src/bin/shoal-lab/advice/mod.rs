//! Advice. Each kind needs both a cause that the probe saw and last-level misses that it explains.

mod fusable;
mod scattered;
mod small_archetypes;
#[cfg(test)]
mod tests;
mod wide;

use std::cmp::Reverse;

use crate::{
    measured::Measured,
    report::{Advice, AdviceKind},
};

/// Advice must promise this share of all systems' last-level misses.
const LEAST_SHARE_OF_PROGRAM: f64 = 0.05;
/// It must also promise this share of the misses of the systems that it is about.
const LEAST_SHARE_OF_SYSTEMS: f64 = 0.2;
/// And this many in a run, so that a program which fits in the cache hears nothing of its first misses.
const LEAST_MISSES_A_RUN: f64 = 500.0;

/// What one kind of advice has found.
struct Finding {
    cause: String,
    fix: String,
    avoidable_misses: f64,
}

/// The most rewarding comes first.
pub fn advise(systems: &[Measured<'_>]) -> Vec<Advice> {
    let mut found = Vec::new();
    for system in systems {
        let findings = [
            (AdviceKind::WideComponent, wide::find(system)),
            (AdviceKind::SmallArchetypes, small_archetypes::find(system)),
            (AdviceKind::ScatteredLookups, scattered::by_handle(system)),
            (AdviceKind::ScatteredLookups, scattered::by_position(system)),
        ];
        found.extend(findings.into_iter().filter_map(|(kind, it)| weigh(kind, &[system], it?)));
    }
    for group in fusable::groups(systems) {
        found.extend(weigh(AdviceKind::FusableSweeps, &group, fusable::find(&group)));
    }
    let mut advice = merge_by_fix(found);
    let all_misses: f64 = systems.iter().map(Measured::misses).sum();
    advice.retain(|it| it.avoidable_misses as f64 >= LEAST_SHARE_OF_PROGRAM * all_misses);
    advice.sort_by_key(|it| Reverse(it.avoidable_misses));
    advice
}

fn weigh(kind: AdviceKind, systems: &[&Measured<'_>], finding: Finding) -> Option<Advice> {
    let Finding { cause, fix, avoidable_misses } = finding;
    let misses: f64 = systems.iter().map(|system| system.misses()).sum();
    let runs = systems[0].account.runs.max(1) as f64;
    let least = f64::max(LEAST_SHARE_OF_SYSTEMS * misses, LEAST_MISSES_A_RUN * runs);
    (avoidable_misses >= least).then(|| Advice {
        kind,
        systems: systems.iter().map(|system| system.name.clone()).collect(),
        cause,
        fix,
        avoidable_misses: avoidable_misses as u64,
    })
}

/// One change may help many systems. It is then given once, with the cause as the worst of them shows it.
fn merge_by_fix(mut found: Vec<Advice>) -> Vec<Advice> {
    found.sort_by_key(|it| Reverse(it.avoidable_misses));
    let mut merged = Vec::<Advice>::new();
    for advice in found {
        match merged.iter_mut().find(|known| known.fix == advice.fix) {
            Some(known) => {
                known.systems.extend(advice.systems);
                known.avoidable_misses += advice.avoidable_misses;
            }
            None => merged.push(advice),
        }
    }
    merged
}

/// The first few, each as code.
fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    const MOST: usize = 12;
    let mut names = Vec::from_iter(names.into_iter().map(|name| format!("`{name}`")));
    if names.len() > MOST {
        let others = names.split_off(MOST - 1).len();
        names.push(format!("{others} more"));
    }
    match &names[..] {
        [rest @ .., last] if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => names.concat(),
    }
}
