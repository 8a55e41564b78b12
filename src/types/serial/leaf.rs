//! The values that have no parts. Both binary forms write them as postcard does.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Fault, Outcome};
use crate::types::exact::Exact;

/// Reads one of postcard's primitives from the front of `bytes`.
#[inline(always)]
pub(super) fn take<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Outcome<T> {
    let mut input = postcard::Deserializer::from_bytes(bytes);
    let value = T::deserialize(&mut input).map_err(|_| malformed())?;
    *bytes = input.finalize().map_err(|_| malformed())?;
    Ok(value)
}

pub(super) fn put(value: impl Serialize, bytes: &mut Vec<u8>) {
    pack(&value, bytes).expect("a primitive has bytes");
}

/// Appends postcard's form of `value`.
#[inline]
pub(super) fn pack(value: &impl Serialize, bytes: &mut Vec<u8>) -> postcard::Result<()> {
    value.serialize(&mut postcard::Serializer { output: Append(bytes) })
}

/// An output that borrows its `Vec`. Postcard's own move it in and out, which costs more than
/// writing a small struct.
struct Append<'a>(&'a mut Vec<u8>);

impl postcard::ser_flavors::Flavor for Append<'_> {
    type Output = ();

    #[inline(always)]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline(always)]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        self.0.extend_from_slice(bytes);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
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

impl Leaf<'_> {
    pub fn number(self) -> Option<Exact> {
        Some(match self {
            Self::I8(number) => Exact::of_signed(number.into()),
            Self::I16(number) => Exact::of_signed(number.into()),
            Self::I32(number) => Exact::of_signed(number.into()),
            Self::I64(number) => Exact::of_signed(number.into()),
            Self::I128(number) => Exact::of_signed(number),
            Self::U8(number) => Exact::Natural(number.into()),
            Self::U16(number) => Exact::Natural(number.into()),
            Self::U32(number) => Exact::Natural(number.into()),
            Self::U64(number) => Exact::Natural(number.into()),
            Self::U128(number) => Exact::Natural(number),
            Self::F32(number) => Exact::of_float(number.into()),
            Self::F64(number) => Exact::of_float(number),
            _ => return None,
        })
    }
}
