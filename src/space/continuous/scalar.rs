//! The two types of coordinate.

use std::{
    fmt::Debug,
    ops::{Add, Div, Mul, Neg, Sub},
};

/// A coordinate: `f32` or `f64`. The trait is sealed.
///
/// So that squares do not overflow, a coordinate is at most 1e18 in size as an `f32`, and 1e150 as
/// an `f64`.
pub trait Scalar: Sealed {}

pub trait Sealed:
    Copy
    + Debug
    + PartialOrd
    + Send
    + Sync
    + 'static
    + Into<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    const ZERO: Self;
    const INFINITY: Self;
    const LARGEST: Self;
    /// The least extent. What rounding loses of it still has a square above zero.
    const SMALLEST: Self;
    /// More than the relative error of a distance.
    const SLACK: Self;

    fn of(value: f64) -> Self;
    /// Rounds towards zero, and saturates.
    fn truncated(self) -> u32;
    fn magnitude(self) -> Self;
    fn modulo(self, period: Self) -> Self;
    fn below(self) -> Self;
}

macro_rules! scalar {
    ($float:ident, $smallest:literal..=$largest:literal) => {
        impl Scalar for $float {}

        impl Sealed for $float {
            const ZERO: Self = 0.0;
            const INFINITY: Self = $float::INFINITY;
            const LARGEST: Self = $largest;
            const SMALLEST: Self = $smallest;
            const SLACK: Self = 4.0 * $float::EPSILON;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn truncated(self) -> u32 {
                self as u32
            }

            #[inline(always)]
            fn magnitude(self) -> Self {
                self.abs()
            }

            fn modulo(self, period: Self) -> Self {
                self.rem_euclid(period)
            }

            #[inline(always)]
            fn below(self) -> Self {
                self.next_down()
            }
        }
    };
}
scalar!(f32, 1e-12..=1e18);
scalar!(f64, 1e-100..=1e150);
