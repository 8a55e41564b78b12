//! A pass over a value that writes nothing, and finds what postcard would leave unsaid.

use std::fmt;

use serde::{Serialize, Serializer, ser};

use super::names::{Name, Names};

/// Adds the fields or the variant of `value` to `names`.
///
/// Fails if it leaves out a field at any depth, as `skip_serializing_if` does. Postcard would read
/// the next field's bytes in its place, and they may fit.
pub(super) fn walk(value: &impl Serialize, names: &mut Names) -> fmt::Result {
    value.serialize(Walk(Some(names)))
}

/// Only the outermost level has the names.
struct Walk<'a>(Option<&'a mut Names>);

impl Walk<'_> {
    #[inline]
    fn variant(self, index: u32, name: Name) -> Self {
        if let Some(names) = self.0 {
            names.variants.entry(index).or_insert_with(|| name.into());
        }
        Self(None)
    }
}

macro_rules! leaves {
    ($($method:ident($($argument:ty),*))*) => {$(
        #[inline]
        fn $method(self, $(_: $argument),*) -> fmt::Result {
            Ok(())
        }
    )*};
}

macro_rules! containers {
    ($($type:ident $method:ident($($argument:ty),*))*) => {$(
        type $type = Self;

        #[inline]
        fn $method(self, $(_: $argument),*) -> Result<Self, fmt::Error> {
            Ok(Self(None))
        }
    )*};
}

impl Serializer for Walk<'_> {
    type Ok = ();
    type Error = fmt::Error;
    type SerializeStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeStructVariant = Self;

    #[inline]
    fn serialize_struct(self, _: Name, _: usize) -> Result<Self, fmt::Error> {
        Ok(Self(self.0.filter(|names| names.fields.is_empty())))
    }

    fn serialize_newtype_struct<T: ?Sized + Serialize>(self, _: Name, value: &T) -> fmt::Result {
        value.serialize(self)
    }

    fn serialize_some<T: ?Sized + Serialize>(self, value: &T) -> fmt::Result {
        value.serialize(Walk(None))
    }

    #[inline]
    fn serialize_unit_variant(self, _: Name, index: u32, name: Name) -> fmt::Result {
        self.variant(index, name).serialize_unit()
    }

    fn serialize_newtype_variant<T: ?Sized + Serialize>(
        self,
        _: Name,
        index: u32,
        name: Name,
        value: &T,
    ) -> fmt::Result {
        value.serialize(self.variant(index, name))
    }

    #[inline]
    fn serialize_tuple_variant(
        self,
        _: Name,
        index: u32,
        name: Name,
        _: usize,
    ) -> Result<Self, fmt::Error> {
        Ok(self.variant(index, name))
    }

    #[inline]
    fn serialize_struct_variant(
        self,
        _: Name,
        index: u32,
        name: Name,
        _: usize,
    ) -> Result<Self, fmt::Error> {
        Ok(self.variant(index, name))
    }

    fn collect_str<T: ?Sized + fmt::Display>(self, _: &T) -> fmt::Result {
        Ok(())
    }

    #[inline]
    fn is_human_readable(&self) -> bool {
        false
    }

    leaves! {
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64)
        serialize_i128(i128) serialize_u128(u128) serialize_f32(f32) serialize_f64(f64)
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_none() serialize_unit() serialize_unit_struct(Name)
    }

    containers! {
        SerializeSeq serialize_seq(Option<usize>)
        SerializeMap serialize_map(Option<usize>)
        SerializeTuple serialize_tuple(usize)
        SerializeTupleStruct serialize_tuple_struct(Name, usize)
    }
}

macro_rules! parts {
    ($($trait:ident: $($method:ident)* $(, $named:ident)?;)*) => {$(
        impl ser::$trait for Walk<'_> {
            type Ok = ();
            type Error = fmt::Error;

            $(fn $method<T: ?Sized + Serialize>(&mut self, value: &T) -> fmt::Result {
                value.serialize(Walk(None))
            })*

            $(fn $named<T: ?Sized + Serialize>(&mut self, name: Name, value: &T) -> fmt::Result {
                if let Some(names) = &mut self.0 {
                    names.fields.push(name.into());
                }
                value.serialize(Walk(None))
            }

            fn skip_field(&mut self, _: Name) -> fmt::Result {
                Err(fmt::Error)
            })?

            #[inline]
            fn end(self) -> fmt::Result {
                Ok(())
            }
        }
    )*};
}

parts! {
    SerializeSeq: serialize_element;
    SerializeTuple: serialize_element;
    SerializeTupleStruct: serialize_field;
    SerializeTupleVariant: serialize_field;
    SerializeMap: serialize_key serialize_value;
    SerializeStruct: , serialize_field;
    SerializeStructVariant: , serialize_field;
}
