//! What a visitor is handed for the parts of a map, a list or a variant.

use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, IntoDeserializer, MapAccess, SeqAccess,
    VariantAccess, Visitor,
};

use super::{Names, Reader};
use crate::prefab::{
    fault::{Fault, Outcome},
    tree::{Node, Pair},
};

pub(super) struct Entries<'a> {
    pub outer: Reader<'a>,
    /// Each pair, with the base of its value.
    pub entries: std::vec::IntoIter<(&'a Pair, Option<&'a Node>)>,
    pub pending: Option<(&'a Pair, Option<&'a Node>)>,
    pub last_key: Option<&'a Node>,
}

impl<'de> MapAccess<'de> for Entries<'_> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        self.pending = self.entries.next();
        self.last_key = self.pending.map(|((key, _), _)| key);
        self.pending.map(|((key, _), _)| self.outer.inner(key, None)?.read(seed)).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<S::Value> {
        let ((key, value), base) = self.pending.take().expect("serde asks for the key first");
        let read = self.outer.inner(value, base)?.read(seed);
        read.map_err(|fault| fault.in_field(key.word().unwrap_or("?")))
    }
}

pub(super) struct Items<'a> {
    pub outer: Reader<'a>,
    pub items: std::iter::Enumerate<std::vec::IntoIter<(&'a Node, Option<&'a Node>)>>,
}

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = Fault;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        let Some((index, (item, base))) = self.items.next() else { return Ok(None) };
        self.outer.inner(item, base)?.read(seed).map(Some).map_err(|fault| fault.in_field(index))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.items.len())
    }
}

/// A variant, for a visitor that does not say what it wants.
pub(super) struct OneEntry<'a> {
    pub name: Option<&'a str>,
    pub payload: Reader<'a>,
}

impl<'de> MapAccess<'de> for OneEntry<'_> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        self.name.take().map(|name| seed.deserialize(name.into_deserializer())).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<S::Value> {
        self.payload.read(seed)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Variant<'a> {
    pub name: &'a str,
    pub payload: Reader<'a>,
}

impl Variant<'_> {
    fn inside<T>(self, read: Outcome<T>) -> Outcome<T> {
        read.map_err(|fault| fault.at(self.payload.node.at).in_field(self.name))
    }
}

impl<'de> EnumAccess<'de> for Variant<'_> {
    type Error = Fault;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Outcome<(S::Value, Self)> {
        Ok((seed.deserialize(IntoDeserializer::<Fault>::into_deserializer(self.name))?, self))
    }
}

impl<'de> VariantAccess<'de> for Variant<'_> {
    type Error = Fault;

    fn unit_variant(self) -> Outcome<()> {
        self.inside(serde::Deserialize::deserialize(self.payload))
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Outcome<S::Value> {
        self.inside(seed.deserialize(self.payload.payload()))
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Outcome<V::Value> {
        self.inside(self.payload.deserialize_tuple(len, visitor))
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: Names, visitor: V) -> Outcome<V::Value> {
        self.inside(self.payload.visit_entries(Some(fields), visitor))
    }
}
