//! The last-level miss rate of the `paced` example.

use std::path::Path;

use shoal_ecs_lab::{Suite, paced};
use shoal_lab::{
    Cost,
    table::{figure, markdown},
};

use crate::{Result, callgrind::case_profile};

/// One step, under one size of cache.
pub struct Step {
    last_level_bytes: u64,
    references: f64,
    cost: Cost,
}

impl Step {
    pub fn read(counts: &Path, suite: Suite) -> Result<Self> {
        let case = paced::steady_steps();
        let profile = case_profile(counts, suite, 0, &case)?;
        Ok(Self {
            last_level_bytes: suite.caches().last_level_bytes,
            references: profile.total.references as f64 / case.units as f64,
            cost: profile.total.cost() / case.units,
        })
    }

    /// Misses per data reference, and per access that reaches the last level.
    fn rates(&self) -> [f64; 2] {
        [self.references, self.cost.l1_misses].map(|accesses| self.cost.ll_misses / accesses)
    }

    pub fn is_within_limit(&self) -> bool {
        self.rates().iter().all(|&rate| rate < paced::MISS_RATE_LIMIT)
    }
}

pub fn table(steps: &[Step]) -> String {
    let row = |step: &Step| {
        let cache = format!("{} KiB", figure((step.last_level_bytes >> 10) as f64));
        let rates = step.rates().map(|rate| format!("{}%", figure(100.0 * rate)));
        let figures = step.cost.figures().map(figure);
        [&[cache, figure(step.references)], &figures[..], &rates[..]].concat()
    };
    let rates = ["Per reference", "Per last-level access"];
    let header = [&["Last level", "Data references"], &Cost::NAMES[..], &rates[..]].concat();
    markdown(&header, steps.iter().map(row))
}
