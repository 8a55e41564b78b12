//! What the laboratory counts.

use std::ops::{Add, Div};

/// Instructions, and misses on reads and writes of data.
#[derive(Clone, Copy, Default, Debug, PartialEq)]
pub struct Cost {
    /// Instructions executed.
    pub instructions: f64,
    /// Misses of the first level.
    pub l1_misses: f64,
    /// Misses of the last level.
    pub ll_misses: f64,
}

impl Cost {
    /// What the numbers of [`Self::figures`] are.
    pub const NAMES: [&str; 3] = ["Instructions", "L1 misses", "Last-level misses"];

    /// The three numbers, in the order of [`Self::NAMES`].
    pub fn figures(self) -> [f64; 3] {
        [self.instructions, self.l1_misses, self.ll_misses]
    }

    fn combine(self, other: Self, with: impl Fn(f64, f64) -> f64) -> Self {
        Self {
            instructions: with(self.instructions, other.instructions),
            l1_misses: with(self.l1_misses, other.l1_misses),
            ll_misses: with(self.ll_misses, other.ll_misses),
        }
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(other, f64::add)
    }
}

impl Div<usize> for Cost {
    type Output = Self;

    fn div(self, units: usize) -> Self {
        self.combine(self, |total, _| total / units as f64)
    }
}
