//! Comparing counts with their limits.

use std::path::Path;

use shoal_ecs_lab::{
    Suite,
    limits::{self, Guard},
    paced::MISS_RATE_LIMIT,
};
use shoal_lab::{
    Cost,
    table::{figure, markdown},
};

use crate::{
    Result,
    callgrind::case_cost,
    miss_rates::{self, Step},
};

pub fn run(counts: &Path) -> Result<()> {
    let mut failures = Vec::new();
    for (suite, profile, guards) in [
        (Suite::Limits, "default release profile", limits::all()),
        (Suite::OneUnit, "codegen-units = 1", limits::sweeps()),
    ] {
        let measured = measure(counts, suite, guards)?;
        println!("\n{profile}, per entity (limit in brackets)\n\n{}", table(&measured));
        for (guard, cost) in &measured {
            let describe = |fault| format!("  {} ({profile}): {fault}", guard.case.name);
            failures.extend(faults(guard, *cost).into_iter().map(describe));
        }
    }
    let step = Step::read(counts, Suite::Paced)?;
    if !step.is_within_limit() {
        failures.push(format!("  `paced`: a miss rate is not under {}%", 100.0 * MISS_RATE_LIMIT));
    }
    println!("\na steady step of `paced`\n\n{}", miss_rates::table(&[step]));
    if !failures.is_empty() {
        return Err(format!("limits are broken:\n{}", failures.join("\n")).into());
    }
    println!("Every limit holds, and every control breaks its limit.");
    Ok(())
}

pub fn measure(counts: &Path, suite: Suite, guards: Vec<Guard>) -> Result<Vec<(Guard, Cost)>> {
    let with_cost = |(index, guard): (_, Guard)| {
        case_cost(counts, suite, index, &guard.case).map(|cost| (guard, cost))
    };
    guards.into_iter().enumerate().map(with_cost).collect()
}

pub fn table(measured: &[(Guard, Cost)]) -> String {
    let row = |(guard, cost): &(Guard, Cost)| {
        let pairs = cost.figures().into_iter().zip(guard.limit.figures());
        let cells = pairs.map(|(value, limit)| format!("{} ({})", figure(value), figure(limit)));
        [guard.case.name.clone()].into_iter().chain(cells).collect()
    };
    markdown(&[&["Path"], &Cost::NAMES[..]].concat(), measured.iter().map(row))
}

fn faults(guard: &Guard, cost: Cost) -> Vec<String> {
    if guard.is_control {
        let passes = cost.instructions <= guard.limit.instructions;
        let fault = "it is within the limit, which therefore no longer detects a slow loop";
        return passes.then(|| fault.into()).into_iter().collect();
    }
    let pairs = Cost::NAMES.into_iter().zip(cost.figures().into_iter().zip(guard.limit.figures()));
    pairs
        .filter(|(_, (value, limit))| value > limit)
        .map(|(name, (value, limit))| format!("{name} {} > {}", figure(value), figure(limit)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guard_fails_above_its_limit_and_a_control_below() {
        for guard in limits::sweeps() {
            let (under, over) = (guard.limit / 2, guard.limit + guard.limit);
            let expected = if guard.is_control { (1, 0) } else { (0, 3) };
            assert_eq!((faults(&guard, under).len(), faults(&guard, over).len()), expected);
        }
    }
}
