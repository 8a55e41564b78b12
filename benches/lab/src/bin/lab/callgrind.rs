//! The profiles that iai-callgrind leaves for each case.

use std::path::Path;

use shoal_ecs_lab::{Case, Suite};
use shoal_lab::{Cost, callgrind::Profile};

use crate::Result;

/// The profile of the suite's case at `index`.
pub fn case_profile(counts: &Path, suite: Suite, index: usize, case: &Case) -> Result<Profile> {
    let file = format!("shoal-ecs-lab/simulate/lab/case.n{index}/callgrind.case.n{index}.out");
    let profile = Profile::read(&counts.join(suite.name()).join(file))?;
    if profile.total.instructions == 0 {
        return Err(format!("callgrind counted nothing for {}", case.name).into());
    }
    Ok(profile)
}

/// That case's cost per unit.
pub fn case_cost(counts: &Path, suite: Suite, index: usize, case: &Case) -> Result<Cost> {
    Ok(case_profile(counts, suite, index, case)?.total.cost() / case.units)
}
