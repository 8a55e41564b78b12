//! Field names for postcard, which writes none: noting them on the way out, and using them to
//! read a struct that has since gained or reordered fields.

use std::fmt;

use serde::{
    Deserializer, Serialize, Serializer,
    de::{self, IntoDeserializer, MapAccess, Visitor},
    ser::{self, Impossible},
};

/// The fields that `value` writes, if it is a struct with named fields.
pub(super) fn written_by(value: &impl Serialize) -> Vec<String> {
    value.serialize(Names(Vec::new())).unwrap_or_default()
}

/// The names that a struct accepts, aliases included.
pub(super) fn accepted_by<T: de::DeserializeOwned>() -> &'static [&'static str] {
    let mut accepted: &[&str] = &[];
    let _always_an_error = T::deserialize(Accepted(&mut accepted));
    accepted
}

struct Names(Vec<String>);

macro_rules! not_a_struct {
    ($($method:ident $(<$value:ident>)? ($($argument:ty),*) -> $output:ty;)*) => {$(
        fn $method$(<$value: ?Sized + Serialize>)?(self, $(_: $argument),*) -> Result<$output, fmt::Error> {
            Err(fmt::Error)
        }
    )*};
}

type Never = Impossible<Vec<String>, fmt::Error>;
type Name = &'static str;

impl Serializer for Names {
    type Ok = Vec<String>;
    type Error = fmt::Error;
    type SerializeSeq = Never;
    type SerializeTuple = Never;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;
    type SerializeMap = Never;
    type SerializeStruct = Self;
    type SerializeStructVariant = Never;

    fn serialize_struct(self, _: Name, _: usize) -> Result<Self, fmt::Error> {
        Ok(self)
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    not_a_struct! {
        serialize_bool(bool) -> Self::Ok; serialize_char(char) -> Self::Ok;
        serialize_i8(i8) -> Self::Ok; serialize_i16(i16) -> Self::Ok;
        serialize_i32(i32) -> Self::Ok; serialize_i64(i64) -> Self::Ok;
        serialize_u8(u8) -> Self::Ok; serialize_u16(u16) -> Self::Ok;
        serialize_u32(u32) -> Self::Ok; serialize_u64(u64) -> Self::Ok;
        serialize_f32(f32) -> Self::Ok; serialize_f64(f64) -> Self::Ok;
        serialize_str(&str) -> Self::Ok; serialize_bytes(&[u8]) -> Self::Ok;
        serialize_none() -> Self::Ok; serialize_some<T>(&T) -> Self::Ok;
        serialize_unit() -> Self::Ok; serialize_unit_struct(Name) -> Self::Ok;
        serialize_unit_variant(Name, u32, Name) -> Self::Ok;
        serialize_newtype_struct<T>(Name, &T) -> Self::Ok;
        serialize_newtype_variant<T>(Name, u32, Name, &T) -> Self::Ok;
        serialize_seq(Option<usize>) -> Never; serialize_map(Option<usize>) -> Never;
        serialize_tuple(usize) -> Never; serialize_tuple_struct(Name, usize) -> Never;
        serialize_tuple_variant(Name, u32, Name, usize) -> Never;
        serialize_struct_variant(Name, u32, Name, usize) -> Never;
    }
}

impl ser::SerializeStruct for Names {
    type Ok = Vec<String>;
    type Error = fmt::Error;

    fn serialize_field<T: ?Sized + Serialize>(
        &mut self,
        name: Name,
        _: &T,
    ) -> Result<(), fmt::Error> {
        self.0.push(name.into());
        Ok(())
    }

    fn end(self) -> Result<Vec<String>, fmt::Error> {
        Ok(self.0)
    }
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
