//! Checks at every level of a RON value that is being read.
//!
//! It counts levels and items against the limits of a load. And serde skips a field that it does
//! not know, which would lose the value of a misspelt one, and keeps only one value of a key that
//! an edited text repeats.

use std::{
    cell::{Cell, RefCell},
    collections::HashSet,
    fmt,
};

use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, Error, IntoDeserializer, MapAccess, SeqAccess,
    VariantAccess, Visitor,
};

use crate::types::serial::{Allowance, TOO_DEEP, TOO_LARGE};

/// Shared by all the levels of one array.
pub(super) struct Budget {
    pub depth: usize,
    elements: Cell<usize>,
    /// What has been read of the keys that are open, in a form that tells unequal keys apart.
    keys: RefCell<String>,
}

impl Budget {
    pub fn new(Allowance { bytes, depth }: Allowance) -> Self {
        Self { depth, elements: Cell::new(bytes), keys: RefCell::default() }
    }

    pub fn items_left(&self) -> usize {
        self.elements.get()
    }

    pub fn bound<D>(&self, input: D) -> Bounded<'_, D> {
        Bounded(input, Level { budget: self, depth_left: self.depth, fields: &[] })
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
        Ok(Self { depth_left: depth_left.ok_or_else(|| E::custom(TOO_DEEP))?, fields, ..self })
    }

    #[inline]
    fn count_element<E: Error>(self) -> Result<(), E> {
        let left = self.budget.elements.get().checked_sub(1);
        self.budget.elements.set(left.ok_or_else(|| E::custom(TOO_LARGE))?);
        Ok(())
    }
}

/// Any of serde's reading roles. It passes its level on to each one that it hands out.
///
/// Within a map's `KEY` it also notes each value. As a constant, that costs other values nothing.
pub(super) struct Bounded<'b, T, const KEY: bool = false>(T, Level<'b>);

impl<T, const KEY: bool> Bounded<'_, T, KEY> {
    fn note(&self, part: &dyn fmt::Debug) {
        if KEY {
            *self.1.budget.keys.borrow_mut() += &format!("{part:?} ");
        }
    }
}

type Name = &'static str;

macro_rules! leaves {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
            if KEY { self.0.$method(Bounded::<_, KEY>(visitor, self.1)) } else { self.0.$method(visitor) }
        }
    )*};
}

macro_rules! containers {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value, D::Error> {
            self.0.$method($($argument,)* Bounded::<_, KEY>(visitor, self.1.deeper(&[])?))
        }
    )*};
}

impl<'de, D: Deserializer<'de>, const KEY: bool> Deserializer<'de> for Bounded<'_, D, KEY> {
    type Error = D::Error;

    fn is_human_readable(&self) -> bool {
        self.0.is_human_readable()
    }

    // `ron` limits the depth of `any` and `ignored_any` itself.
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
        self.0.deserialize_struct(name, fields, Bounded::<_, KEY>(visitor, self.1.deeper(fields)?))
    }
}

/// Only a key's visitor is wrapped for these.
macro_rules! scalars {
    ($($method:ident $type:ty,)*) => {$(
        fn $method<E: Error>(self, value: $type) -> Result<V::Value, E> {
            self.note(&value);
            self.0.$method(value)
        }
    )*};
}

impl<'de, V: Visitor<'de>, const KEY: bool> Visitor<'de> for Bounded<'_, V, KEY> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.expecting(f)
    }

    scalars! {
        visit_i8 i8, visit_i16 i16, visit_i32 i32, visit_i64 i64, visit_i128 i128,
        visit_u8 u8, visit_u16 u16, visit_u32 u32, visit_u64 u64, visit_u128 u128,
        visit_bool bool, visit_f32 f32, visit_f64 f64, visit_char char,
        visit_str &str, visit_borrowed_str &'de str, visit_string String,
        visit_bytes &[u8], visit_borrowed_bytes &'de [u8], visit_byte_buf Vec<u8>,
    }

    fn visit_unit<E: Error>(self) -> Result<V::Value, E> {
        self.0.visit_unit()
    }

    fn visit_none<E: Error>(self) -> Result<V::Value, E> {
        self.note(&None::<()>);
        self.0.visit_none()
    }

    fn visit_some<D: Deserializer<'de>>(self, input: D) -> Result<V::Value, D::Error> {
        self.note(&format_args!("Some"));
        self.0.visit_some(Bounded::<_, KEY>(input, self.1))
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, input: D) -> Result<V::Value, D::Error> {
        self.0.visit_newtype_struct(Bounded::<_, KEY>(input, self.1))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<V::Value, A::Error> {
        self.0.visit_seq(Bounded::<_, KEY>(list, self.1))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<V::Value, A::Error> {
        self.0.visit_map(Entries { map: Bounded::<_, KEY>(map, self.1), seen: None })
    }

    fn visit_enum<A: EnumAccess<'de>>(self, choice: A) -> Result<V::Value, A::Error> {
        self.0.visit_enum(Bounded::<_, KEY>(choice, self.1))
    }
}

impl<'de, S: DeserializeSeed<'de>, const KEY: bool> DeserializeSeed<'de> for Bounded<'_, S, KEY> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<S::Value, D::Error> {
        self.0.deserialize(Bounded::<_, KEY>(input, self.1))
    }
}

impl<'de, A: SeqAccess<'de>, const KEY: bool> SeqAccess<'de> for Bounded<'_, A, KEY> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.1.count_element()?;
        let element = self.0.next_element_seed(Bounded::<_, KEY>(seed, self.1))?;
        self.note(&format_args!("{}", if element.is_some() { ',' } else { ']' }));
        Ok(element)
    }

    fn size_hint(&self) -> Option<usize> {
        self.0.size_hint()
    }
}

struct Entries<'b, A, const KEY: bool> {
    map: Bounded<'b, A, KEY>,
    /// Made at the first key of a map, and never for a struct.
    seen: Option<HashSet<String>>,
}

impl<'de, A: MapAccess<'de>, const KEY: bool> MapAccess<'de> for Entries<'_, A, KEY> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        let Bounded(map, level) = &mut self.map;
        level.count_element()?;
        if !level.fields.is_empty() {
            let field = map.next_key_seed(OneOf(level.fields))?;
            self.map.note(&field);
            return field.map(|field| seed.deserialize(field.into_deserializer())).transpose();
        }
        let start = level.budget.keys.borrow().len();
        let key = map.next_key_seed(Bounded::<_, true>(seed, *level))?;
        let noted = level.budget.keys.borrow_mut().split_off(start);
        self.map.note(&noted);
        match key.as_ref().and_then(|_| self.seen.get_or_insert_default().replace(noted)) {
            Some(noted) => {
                Err(Error::custom(format_args!("the key {noted}is given twice; keep one")))
            }
            None => Ok(key),
        }
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.map.0.next_value_seed(Bounded::<_, KEY>(seed, self.map.1))
    }
}

impl<'de, 'b, A: EnumAccess<'de>, const KEY: bool> EnumAccess<'de> for Bounded<'b, A, KEY> {
    type Error = A::Error;
    type Variant = Bounded<'b, A::Variant, KEY>;

    fn variant_seed<S: DeserializeSeed<'de>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Self::Variant), A::Error> {
        let level = self.1;
        let read = if KEY {
            self.0.variant_seed(Bounded::<_, KEY>(seed, level))
        } else {
            self.0.variant_seed(seed)
        };
        read.map(|(tag, variant)| (tag, Bounded(variant, level)))
    }
}

impl<'de, A: VariantAccess<'de>, const KEY: bool> VariantAccess<'de> for Bounded<'_, A, KEY> {
    type Error = A::Error;

    fn unit_variant(self) -> Result<(), A::Error> {
        self.0.unit_variant()
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, A::Error> {
        self.0.newtype_variant_seed(Bounded::<_, KEY>(seed, self.1))
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, A::Error> {
        self.0.tuple_variant(len, Bounded::<_, KEY>(visitor, self.1))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [Name],
        visitor: V,
    ) -> Result<V::Value, A::Error> {
        self.0.struct_variant(fields, Bounded::<_, KEY>(visitor, Level { fields, ..self.1 }))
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
