//! The oracle of equality. It shares no code with Shoal or with any format.

use std::fmt::{self, Write};

use serde::{Serialize, Serializer, ser};

/// Every call that `value` makes to a serialiser, with its arguments. Floats appear as their bits.
///
/// A value that serde refuses to serialise ends its log with `refused`.
pub fn calls(value: &impl Serialize) -> String {
    let mut log = Log(String::new());
    let ending = if value.serialize(&mut log).is_ok() { "" } else { "refused" };
    log.0 + ending
}

struct Log(String);

type Name = &'static str;

macro_rules! log {
    ($log:ident, $method:ident $(, $argument:expr)*) => {{
        $log.0.push_str(stringify!($method).trim_start_matches("serialize_"));
        $(write!($log.0, " {:?}", $argument)?;)*
        $log.0.push(';');
    }};
}

macro_rules! methods {
    (
        whole { $($whole:ident($($a:ident: $a_type:ty),*);)* }
        around { $($around:ident($($b:ident: $b_type:ty),*);)* }
        opening { $($opening:ident($($c:ident: $c_type:ty),*);)* }
    ) => {
        $(fn $whole(self $(, $a: $a_type)*) -> fmt::Result {
            log!(self, $whole $(, $a)*);
            Ok(())
        })*
        $(fn $around<T: Serialize + ?Sized>(self, $($b: $b_type,)* value: &T) -> fmt::Result {
            log!(self, $around $(, $b)*);
            value.serialize(self)
        })*
        $(fn $opening(self $(, $c: $c_type)*) -> Result<Self, fmt::Error> {
            log!(self, $opening $(, $c)*);
            Ok(self)
        })*
    };
}

impl Serializer for &mut Log {
    type Ok = ();
    type Error = fmt::Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    methods! {
        whole {
            serialize_bool(value: bool); serialize_char(value: char);
            serialize_i8(value: i8); serialize_i16(value: i16); serialize_i32(value: i32);
            serialize_i64(value: i64); serialize_i128(value: i128);
            serialize_u8(value: u8); serialize_u16(value: u16); serialize_u32(value: u32);
            serialize_u64(value: u64); serialize_u128(value: u128);
            serialize_str(value: &str); serialize_bytes(value: &[u8]);
            serialize_none(); serialize_unit(); serialize_unit_struct(name: Name);
            serialize_unit_variant(name: Name, index: u32, variant: Name);
        }
        around {
            serialize_some(); serialize_newtype_struct(name: Name);
            serialize_newtype_variant(name: Name, index: u32, variant: Name);
        }
        opening {
            serialize_seq(len: Option<usize>); serialize_map(len: Option<usize>);
            serialize_tuple(len: usize); serialize_tuple_struct(name: Name, len: usize);
            serialize_struct(name: Name, len: usize);
            serialize_tuple_variant(name: Name, index: u32, variant: Name, len: usize);
            serialize_struct_variant(name: Name, index: u32, variant: Name, len: usize);
        }
    }

    fn serialize_f32(self, value: f32) -> fmt::Result {
        log!(self, f32, value, value.to_bits());
        Ok(())
    }

    fn serialize_f64(self, value: f64) -> fmt::Result {
        log!(self, f64, value, value.to_bits());
        Ok(())
    }
}

macro_rules! parts {
    ($($trait:ident: $($method:ident($($name:ident)?)),*;)*) => {$(
        impl ser::$trait for &mut Log {
            type Ok = ();
            type Error = fmt::Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($name: Name,)? value: &T) -> fmt::Result {
                log!(self, $method $(, $name)?);
                value.serialize(&mut **self)
            })*

            fn end(self) -> fmt::Result {
                log!(self, end);
                Ok(())
            }
        }
    )*};
}

parts! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key(), serialize_value();
    SerializeStruct: serialize_field(name);
    SerializeStructVariant: serialize_field(name);
}
