//! Checks at every level of a value that is being read.
//!
//! Postcard has no limits: a few bytes could nest a recursive type until the stack overflows, or
//! ask for an endless list of values that take no room. And serde skips a field that it does not
//! know, which would lose the value of a misspelt one.

use std::{cell::Cell, fmt};

use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, Error, IntoDeserializer, MapAccess, SeqAccess,
    VariantAccess, Visitor,
};

use super::decode::{Allowance, TOO_DEEP, TOO_LARGE};

/// Shared by all the levels of one array.
pub(super) struct Budget {
    depth: usize,
    elements: Cell<usize>,
    /// Postcard's errors carry no message, so the cause is kept here.
    pub exceeded: Cell<Option<&'static str>>,
}

impl Budget {
    pub fn new(Allowance { bytes, depth }: Allowance) -> Self {
        Self { depth, elements: Cell::new(bytes), exceeded: Cell::new(None) }
    }

    pub fn bound<D>(&self, input: D) -> Bounded<'_, D> {
        Bounded(input, Level { budget: self, depth_left: self.depth, fields: &[] })
    }

    #[cold]
    fn refuse<E: Error>(&self, cause: &'static str) -> E {
        self.exceeded.set(Some(cause));
        E::custom(cause)
    }
}

#[derive(Clone, Copy)]
struct Level<'b> {
    budget: &'b Budget,
    depth_left: usize,
    /// Empty unless this level is a struct.
    fields: &'static [Name],
}

impl Level<'_> {
    #[inline]
    fn deeper<E: Error>(self, fields: &'static [Name]) -> Result<Self, E> {
        let depth_left = self.depth_left.checked_sub(1);
        Ok(Self {
            depth_left: depth_left.ok_or_else(|| self.budget.refuse(TOO_DEEP))?,
            fields,
            ..self
        })
    }

    #[inline]
    fn count_element<E: Error>(self) -> Result<(), E> {
        let left = self.budget.elements.get().checked_sub(1);
        self.budget.elements.set(left.ok_or_else(|| self.budget.refuse(TOO_LARGE))?);
        Ok(())
    }
}

/// Any of serde's reading roles. It passes its level on to each one that it hands out.
pub(super) struct Bounded<'b, T>(T, Level<'b>);

type Name = &'static str;

macro_rules! leaves {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
            self.0.$method(visitor)
        }
    )*};
}

macro_rules! containers {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value, D::Error> {
            self.0.$method($($argument,)* Bounded(visitor, self.1.deeper(&[])?))
        }
    )*};
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Bounded<'_, D> {
    type Error = D::Error;

    fn is_human_readable(&self) -> bool {
        self.0.is_human_readable()
    }

    // Postcard refuses `any` and `ignored_any`, and RON limits their depth itself.
    leaves! {
        deserialize_any deserialize_ignored_any deserialize_identifier deserialize_bool
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
        deserialize_f32 deserialize_f64 deserialize_char deserialize_str deserialize_string
        deserialize_bytes deserialize_byte_buf deserialize_unit
    }

    containers! {
        deserialize_option() deserialize_seq() deserialize_map() deserialize_tuple(len: usize)
        deserialize_unit_struct(name: Name) deserialize_newtype_struct(name: Name)
        deserialize_tuple_struct(name: Name, len: usize)
        deserialize_enum(name: Name, variants: &'static [Name])
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: Name,
        fields: &'static [Name],
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        self.0.deserialize_struct(name, fields, Bounded(visitor, self.1.deeper(fields)?))
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Bounded<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.expecting(f)
    }

    fn visit_unit<E: Error>(self) -> Result<V::Value, E> {
        self.0.visit_unit()
    }

    fn visit_none<E: Error>(self) -> Result<V::Value, E> {
        self.0.visit_none()
    }

    fn visit_some<D: Deserializer<'de>>(self, input: D) -> Result<V::Value, D::Error> {
        self.0.visit_some(Bounded(input, self.1))
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, input: D) -> Result<V::Value, D::Error> {
        self.0.visit_newtype_struct(Bounded(input, self.1))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<V::Value, A::Error> {
        self.0.visit_seq(Bounded(list, self.1))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<V::Value, A::Error> {
        self.0.visit_map(Bounded(map, self.1))
    }

    fn visit_enum<A: EnumAccess<'de>>(self, choice: A) -> Result<V::Value, A::Error> {
        self.0.visit_enum(Bounded(choice, self.1))
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Bounded<'_, S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<S::Value, D::Error> {
        self.0.deserialize(Bounded(input, self.1))
    }
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Bounded<'_, A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.1.count_element()?;
        self.0.next_element_seed(Bounded(seed, self.1))
    }

    fn size_hint(&self) -> Option<usize> {
        self.0.size_hint()
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Bounded<'_, A> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.1.count_element()?;
        if self.1.fields.is_empty() {
            return self.0.next_key_seed(Bounded(seed, self.1));
        }
        let field = self.0.next_key_seed(OneOf(self.1.fields))?;
        field.map(|field| seed.deserialize(field.into_deserializer())).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.0.next_value_seed(Bounded(seed, self.1))
    }
}

impl<'de, 'b, A: EnumAccess<'de>> EnumAccess<'de> for Bounded<'b, A> {
    type Error = A::Error;
    type Variant = Bounded<'b, A::Variant>;

    fn variant_seed<S: DeserializeSeed<'de>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Self::Variant), A::Error> {
        self.0.variant_seed(seed).map(|(tag, variant)| (tag, Bounded(variant, self.1)))
    }
}

impl<'de, A: VariantAccess<'de>> VariantAccess<'de> for Bounded<'_, A> {
    type Error = A::Error;

    fn unit_variant(self) -> Result<(), A::Error> {
        self.0.unit_variant()
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, A::Error> {
        self.0.newtype_variant_seed(Bounded(seed, self.1))
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, A::Error> {
        self.0.tuple_variant(len, Bounded(visitor, self.1))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [Name],
        visitor: V,
    ) -> Result<V::Value, A::Error> {
        self.0.struct_variant(fields, Bounded(visitor, Level { fields, ..self.1 }))
    }
}

/// Reads the name of a field.
struct OneOf(&'static [Name]);

impl<'de> DeserializeSeed<'de> for OneOf {
    type Value = Name;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Name, D::Error> {
        input.deserialize_identifier(self)
    }
}

impl Visitor<'_> for OneOf {
    type Value = Name;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the name of a field")
    }

    fn visit_str<E: Error>(self, found: &str) -> Result<Name, E> {
        let known = self.0.iter().find(|&&known| known == found);
        known.copied().ok_or_else(|| E::unknown_field(found, self.0))
    }
}
