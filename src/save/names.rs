//! Names for postcard, which writes none. They let a save be read after its outermost struct or
//! enum has gained or reordered fields or variants. A newtype around either makes no difference.

use std::collections::BTreeMap;

use postcard::de_flavors::Slice;
use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeSeed, EnumAccess, IntoDeserializer, MapAccess, Visitor},
};

pub(super) type Name = &'static str;

/// What the values of one array wrote.
#[derive(Default)]
pub(super) struct Names {
    pub fields: Vec<String>,
    /// Those that occur, by the number that stands for them.
    pub variants: BTreeMap<u32, String>,
}

/// The names that a type reads, aliases included.
#[derive(Clone, Copy, Default)]
pub(super) struct Accepted {
    pub fields: &'static [Name],
    pub variants: &'static [Name],
}

impl Accepted {
    pub fn by<T: de::DeserializeOwned>() -> Self {
        let mut accepted = Self::default();
        let _always_an_error = T::deserialize(&mut accepted);
        accepted
    }

    /// The first of `names` that is not accepted, after its kind.
    pub fn lacks(self, names: &Names) -> Option<(Name, &str)> {
        let mut fields = names.fields.iter().map(|name| ("field", &**name));
        let mut variants = names.variants.values().map(|name| ("variant", &**name));
        let field = fields.find(|(_, name)| !self.fields.contains(name));
        field.or_else(|| variants.find(|(_, name)| !self.variants.contains(name)))
    }
}

macro_rules! forward_other_kinds {
    () => {
        serde::forward_to_deserialize_any! {
            bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
            option unit unit_struct seq tuple tuple_struct map identifier ignored_any
        }

        fn deserialize_newtype_struct<V: Visitor<'de>>(
            self,
            _: Name,
            visitor: V,
        ) -> Result<V::Value, Self::Error> {
            visitor.visit_newtype_struct(self)
        }

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
            Err(de::Error::custom("it is no struct or enum"))
        }

        fn is_human_readable(&self) -> bool {
            false
        }
    };
}

impl<'de> Deserializer<'de> for &mut Accepted {
    type Error = de::value::Error;

    forward_other_kinds!();

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: Name,
        fields: &'static [Name],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        self.fields = fields;
        self.deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: Name,
        variants: &'static [Name],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        self.variants = variants;
        self.deserialize_any(visitor)
    }
}

type Input<'de> = postcard::Deserializer<'de, Slice<'de>>;

/// Presents the next value of `input` under the names that it was saved with.
pub(super) struct Named<'a, 'de> {
    input: &'a mut Input<'de>,
    /// Those not yet read.
    fields: &'a [String],
    variants: &'a BTreeMap<u32, String>,
}

impl<'a, 'de> Named<'a, 'de> {
    pub fn new(input: &'a mut Input<'de>, Names { fields, variants }: &'a Names) -> Self {
        Self { input, fields, variants }
    }
}

impl<'de> Deserializer<'de> for Named<'_, 'de> {
    type Error = postcard::Error;

    forward_other_kinds!();

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: Name,
        _: &'static [Name],
        visitor: V,
    ) -> postcard::Result<V::Value> {
        visitor.visit_map(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: Name,
        _: &'static [Name],
        visitor: V,
    ) -> postcard::Result<V::Value> {
        visitor.visit_enum(self)
    }
}

impl<'de> MapAccess<'de> for Named<'_, 'de> {
    type Error = postcard::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> postcard::Result<Option<K::Value>> {
        let name = self.fields.split_off_first();
        name.map(|name| seed.deserialize(name.as_str().into_deserializer())).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> postcard::Result<V::Value> {
        seed.deserialize(&mut *self.input)
    }
}

impl<'a, 'de> EnumAccess<'de> for Named<'a, 'de> {
    type Error = postcard::Error;
    type Variant = &'a mut Input<'de>;

    fn variant_seed<V: DeserializeSeed<'de>>(
        self,
        seed: V,
    ) -> postcard::Result<(V::Value, Self::Variant)> {
        let name = self.variants.get(&u32::deserialize(&mut *self.input)?);
        let name = name.ok_or(postcard::Error::DeserializeBadEnum)?;
        Ok((seed.deserialize(name.as_str().into_deserializer())?, self.input))
    }
}
