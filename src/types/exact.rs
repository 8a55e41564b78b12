//! Changing the type of a number only if its value stays the same.

/// A number without its Rust type, so that `1_u8`, `1_i64` and `1.0` compare equal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Exact {
    Natural(u128),
    Negative(i128),
    /// The bits of an `f64` that neither of the others can hold.
    Other(u64),
}

impl Exact {
    pub fn of_signed(number: i128) -> Self {
        number.try_into().map_or(Self::Negative(number), Self::Natural)
    }

    pub fn of_float(number: f64) -> Self {
        let is_whole = number.fract() == 0.0;
        if is_whole && number.is_sign_positive() && number < u128::MAX as f64 {
            Self::Natural(number as u128)
        } else if is_whole && (i128::MIN as f64..0.0).contains(&number) {
            Self::Negative(number as i128)
        } else {
            Self::Other(number.to_bits())
        }
    }

    pub fn whole<T: TryFrom<u128> + TryFrom<i128>>(self) -> Option<T> {
        match self {
            Self::Natural(number) => number.try_into().ok(),
            Self::Negative(number) => number.try_into().ok(),
            Self::Other(_) => None,
        }
    }

    pub fn nearest_f64(self) -> f64 {
        match self {
            Self::Natural(number) => number as f64,
            Self::Negative(number) => number as f64,
            Self::Other(bits) => f64::from_bits(bits),
        }
    }

    pub fn exact_f64(self) -> Option<f64> {
        Some(self.nearest_f64()).filter(|&nearest| Self::of_float(nearest) == self)
    }

    pub fn exact_f32(self) -> Option<f32> {
        Some(self.nearest_f64() as f32).filter(|&nearest| Self::of_float(nearest.into()) == self)
    }
}
