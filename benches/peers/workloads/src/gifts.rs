//! `Work::Mail`: in each step, every agent gives one unit of its wealth to a random other.

use crate::MILLION;

pub const GIVERS: usize = 10 * MILLION;
/// The wealth of this many agents is checked. They are spread over all the rest.
const CHECKED: usize = 10_000;

/// Whom an agent gives to in a step.
#[inline(always)]
pub fn recipient(giver: usize, step: usize) -> usize {
    let hash = (giver as u64 | (step as u64) << 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let hash = (hash ^ hash >> 32).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let other = (((hash >> 32) * (GIVERS as u64 - 1)) >> 32) as usize;
    other + usize::from(other >= giver)
}

/// One number for the wealth of the checked agents, which all start with none.
pub fn checked_wealth(mut wealth: impl FnMut(usize) -> f32) -> f64 {
    let checked = (0..GIVERS).step_by(GIVERS / CHECKED).zip(1..);
    checked.map(|(agent, weight)| f64::from(wealth(agent)) * f64::from(weight)).sum()
}

pub(crate) fn expected(steps: usize) -> f64 {
    let mut gifts = vec![0; CHECKED];
    for step in 0..steps {
        let recipients = (0..GIVERS).map(|giver| recipient(giver, step));
        for checked in recipients.filter(|agent| agent.is_multiple_of(GIVERS / CHECKED)) {
            gifts[checked / (GIVERS / CHECKED)] += 1;
        }
    }
    checked_wealth(|agent| (gifts[agent / (GIVERS / CHECKED)] - steps as i32) as f32)
}
