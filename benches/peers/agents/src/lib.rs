//! Agents that act on each other, in Shoal and in the baselines that it is held to.
//!
//! Each contender observes how many of its results are wrong.

pub mod draws;
pub mod epidemic;
pub mod regroup;
pub mod tally;

pub type Contenders = Vec<(&'static str, Box<dyn workloads::Contender>)>;

/// A number under `count` that looks random, and costs next to nothing.
#[inline(always)]
fn scatter(number: usize, count: usize) -> usize {
    let hash = (number as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let hash = (hash ^ hash >> 32).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    (((hash >> 32) * count as u64) >> 32) as usize
}
