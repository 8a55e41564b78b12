//! Counter-based randomness: a roll is a hash of the seed, the step, a purpose and a subject.

use bytemuck::{Pod, Zeroable};

/// The seed of the run and the number of finished steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Clock {
    pub seed: u64,
    pub step: u64,
}

/// Keeps one subject's rolls in one step independent of each other.
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    Terrain,
    Founding,
    Wandering,
    Infection,
    Breeding,
}

impl Clock {
    #[inline]
    pub fn dice(self, purpose: Purpose) -> Dice {
        let words = [self.seed, self.seed >> 32, self.step, self.step >> 32, purpose as u64];
        Dice(words.into_iter().fold(0x9e37_79b9, |key, word| scramble(key ^ word as u32)))
    }
}

/// The rolls for one purpose in one step. It has no state, so threads can share it.
#[derive(Clone, Copy, Debug)]
pub struct Dice(u32);

impl Dice {
    #[inline]
    pub fn roll(self, subject: u32) -> u32 {
        scramble(self.0 ^ subject)
    }

    /// A roll in `0.0..1.0`.
    #[inline]
    pub fn fraction(self, subject: u32) -> f32 {
        (self.roll(subject) >> 8) as f32 / (1 << 24) as f32
    }

    /// Further dice, for a subject that needs several rolls.
    #[inline]
    pub fn fork(self, index: u32) -> Self {
        Self(self.roll(!index))
    }
}

/// A bijection in which each input bit affects every output bit.
#[inline]
fn scramble(bits: u32) -> u32 {
    let bits = (bits ^ bits >> 16).wrapping_mul(0x85eb_ca6b);
    let bits = (bits ^ bits >> 13).wrapping_mul(0xc2b2_ae35);
    bits ^ bits >> 16
}
