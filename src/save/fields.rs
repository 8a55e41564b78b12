//! Field names for postcard, which writes none: noting them on the way out, and using them to
//! read a struct that has since gained or reordered fields.

use std::fmt;

use serde::{
    Deserializer, Serialize, Serializer,
    de::{self, IntoDeserializer, MapAccess, Visitor},
    ser,
};

/// Adds to `names` the fields that `value` writes, if it is a struct with named fields.
///
/// Fails if it leaves out a field at any depth, as `skip_serializing_if` does. Postcard would read
/// the next field's bytes in its place, and they may fit.
pub(super) fn require_all(value: &impl Serialize, names: Option<&mut Vec<String>>) -> fmt::Result {
    value.serialize(Walk(names))
}

/// The names that a struct accepts, aliases included.
pub(super) fn accepted_by<T: de::DeserializeOwned>() -> &'static [&'static str] {
    let mut accepted: &[&str] = &[];
    let _always_an_error = T::deserialize(Accepted(&mut accepted));
    accepted
}

type Name = &'static str;

/// Visits every part of a value and writes nothing. It fails at a field that is left out, and notes
/// the names of the outermost struct if it has a list for them.
struct Walk<'a>(Option<&'a mut Vec<String>>);

macro_rules! leaves {
    ($($method:ident($($argument:ty),*))*) => {$(
        #[inline]
        fn $method(self, $(_: $argument),*) -> fmt::Result {
            Ok(())
        }
    )*};
}

macro_rules! wrappers {
    ($($method:ident($($argument:ty),*))*) => {$(
        fn $method<T: ?Sized + Serialize>(self, $(_: $argument,)* value: &T) -> fmt::Result {
            value.serialize(Walk(None))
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

    #[inline]
    fn serialize_struct(self, _: Name, _: usize) -> Result<Self, fmt::Error> {
        Ok(self)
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
        serialize_unit_variant(Name, u32, Name)
    }

    wrappers! {
        serialize_some() serialize_newtype_struct(Name) serialize_newtype_variant(Name, u32, Name)
    }

    containers! {
        SerializeSeq serialize_seq(Option<usize>)
        SerializeMap serialize_map(Option<usize>)
        SerializeTuple serialize_tuple(usize)
        SerializeTupleStruct serialize_tuple_struct(Name, usize)
        SerializeTupleVariant serialize_tuple_variant(Name, u32, Name, usize)
        SerializeStructVariant serialize_struct_variant(Name, u32, Name, usize)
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
                    names.push(name.into());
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

struct Accepted<'a>(&'a mut &'static [Name]);

impl<'de> Deserializer<'de> for Accepted<'_> {
    type Error = de::value::Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(de::Error::custom("only the field names were wanted"))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: Name,
        fields: &'static [Name],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        *self.0 = fields;
        self.deserialize_any(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

/// Presents the next values of `input` as a map under the `saved` names.
pub(super) struct SavedFields<'a, D> {
    pub input: &'a mut D,
    pub saved: &'a [String],
}

impl<'de, D, E: de::Error> MapAccess<'de> for SavedFields<'_, D>
where
    for<'a> &'a mut D: Deserializer<'de, Error = E>,
{
    type Error = E;

    fn next_key_seed<K: de::DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, E> {
        let name = self.saved.split_off_first();
        name.map(|name| seed.deserialize(name.as_str().into_deserializer())).transpose()
    }

    fn next_value_seed<V: de::DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, E> {
        seed.deserialize(&mut *self.input)
    }
}
