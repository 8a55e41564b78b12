//! The values that have no parts. Both binary forms write them as postcard does.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Fault, Outcome};

/// Reads one of postcard's primitives from the front of `bytes`.
#[inline]
pub(super) fn take<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Outcome<T> {
    let (value, rest) = postcard::take_from_bytes(bytes).map_err(|_| malformed())?;
    *bytes = rest;
    Ok(value)
}

pub(super) fn put(value: impl Serialize, bytes: &mut Vec<u8>) {
    *bytes = postcard::to_extend(&value, std::mem::take(bytes)).expect("a primitive has bytes");
}

#[cold]
pub(super) fn malformed() -> Fault {
    Fault::new("its bytes are cut short or malformed")
}

macro_rules! leaves {
    ($($(#[$doc:meta])* $kind:ident $type:ty,)*) => {
        #[derive(Clone, Copy, Debug)]
        pub(crate) enum Leaf<'a> {
            $($(#[$doc])* $kind($type),)*
        }

        /// Saves hold both the names and the numbers of these, so add only at the end.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub(crate) enum LeafKind {
            $($kind,)*
        }

        impl LeafKind {
            pub const ALL: &[Self] = &[$(Self::$kind,)*];
        }

        impl<'a> Leaf<'a> {
            #[inline(always)]
            pub fn kind(self) -> LeafKind {
                match self {
                    $(Self::$kind(_) => LeafKind::$kind,)*
                }
            }

            pub fn take(kind: LeafKind, bytes: &mut &'a [u8]) -> Outcome<Self> {
                match kind {
                    $(LeafKind::$kind => take(bytes).map(Self::$kind),)*
                }
            }

            pub fn put(self, bytes: &mut Vec<u8>) {
                match self {
                    $(Self::$kind(value) => put(value, bytes),)*
                }
            }
        }

        impl fmt::Display for Leaf<'_> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let (kind, value): (&str, &dyn fmt::Debug) = match self {
                    $(Self::$kind(value) => (stringify!($type), value),)*
                };
                match self {
                    Self::Unit(()) | Self::NoPayload(()) => f.write_str("no value"),
                    Self::Bytes(bytes) => write!(f, "{} bytes", bytes.len()),
                    Self::Str(text) => write!(f, "the text \"{text:.60}\""),
                    _ => write!(f, "the {kind} {value:?}"),
                }
            }
        }
    };
}

leaves! {
    Unit (),
    /// What follows a unit variant.
    NoPayload (),
    Bool bool,
    I8 i8, I16 i16, I32 i32, I64 i64, I128 i128,
    U8 u8, U16 u16, U32 u32, U64 u64, U128 u128,
    F32 f32, F64 f64,
    Char char,
    Str &'a str,
    Bytes &'a [u8],
}

/// A number, whatever type it was written as. Equal numbers are equal here.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Number {
    Natural(u128),
    Negative(i128),
    /// The bits of an `f64` that neither of the others can hold.
    Other(u64),
}

impl Number {
    pub fn of(leaf: Leaf<'_>) -> Option<Self> {
        let signed = |number: i128| number.try_into().map_or(Self::Negative(number), Self::Natural);
        Some(match leaf {
            Leaf::I8(number) => signed(number.into()),
            Leaf::I16(number) => signed(number.into()),
            Leaf::I32(number) => signed(number.into()),
            Leaf::I64(number) => signed(number.into()),
            Leaf::I128(number) => signed(number),
            Leaf::U8(number) => Self::Natural(number.into()),
            Leaf::U16(number) => Self::Natural(number.into()),
            Leaf::U32(number) => Self::Natural(number.into()),
            Leaf::U64(number) => Self::Natural(number.into()),
            Leaf::U128(number) => Self::Natural(number),
            Leaf::F32(number) => Self::of_float(number.into()),
            Leaf::F64(number) => Self::of_float(number),
            _ => return None,
        })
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
