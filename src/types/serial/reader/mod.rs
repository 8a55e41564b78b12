//! The one deserializer of both binary forms.
//!
//! Where the bytes say what they are, through a shape or tags, fields and variants go by name and a
//! number changes type only if its value stays the same. The bytes may be hostile: every level
//! counts against the allowed depth, and every item against the allowed size.

mod input;
mod parts;
mod retag;

use serde::de::{Deserializer, Visitor};

pub(crate) use self::{
    input::{Form, Input, OutermostNames},
    retag::retag,
};
use self::{
    input::{Head, Place, Rest, Wanted},
    parts::{InOrder, Parts, Variant},
};
use super::{
    Fault, Outcome, TOO_DEEP,
    calls::Name,
    leaf::{Leaf, LeafKind, take},
};

/// Reads the next value of its input.
pub(crate) struct Reader<'a, 'de> {
    input: &'a mut Input<'de>,
    place: Place,
    depth_left: usize,
}

impl<'a, 'de> Reader<'a, 'de> {
    #[inline]
    fn deeper(self) -> Outcome<Self> {
        match self.depth_left.checked_sub(1) {
            Some(depth_left) => Ok(Self { depth_left, ..self }),
            None => Err(Fault::new(TOO_DEEP)),
        }
    }

    #[inline]
    fn head(&mut self, wanted: Wanted) -> Outcome<Head<'de>> {
        self.input.head(self.place, wanted)
    }

    fn parts(self, rest: Rest<'de>) -> Parts<'a, 'de> {
        Parts::new(self, rest)
    }

    /// A leaf that may have been written as another kind.
    #[inline(never)]
    fn converted<T>(mut self, kind: LeafKind, convert: fn(Leaf<'de>) -> Option<T>) -> Outcome<T> {
        let head = self.head(Wanted::Leaf(kind))?;
        let converted = if let Head::Leaf(leaf) = head { convert(leaf) } else { None };
        converted.ok_or_else(|| head.mismatch(&format!("{kind:?}").to_lowercase()))
    }

    #[inline]
    fn leaf<T: serde::Deserialize<'de>>(
        self,
        kind: LeafKind,
        convert: fn(Leaf<'de>) -> Option<T>,
    ) -> Outcome<T> {
        match self.input.is_packed_as(self.place, kind) {
            true => take(&mut self.input.bytes),
            false => self.converted(kind, convert),
        }
    }

    /// The items of a list or a tuple, or the values of a struct.
    fn items(mut self, wanted: Wanted) -> Outcome<Parts<'a, 'de>> {
        match self.head(wanted)? {
            Head::Items(rest) | Head::Pairs(rest @ Rest::Fields(_)) => Ok(self.parts(rest)),
            other => Err(other.mismatch("a list or a tuple")),
        }
    }

    /// Also says whether the values can be handed over in order, without their names.
    fn fields(mut self, fields: &'static [Name]) -> Outcome<(Parts<'a, 'de>, bool)> {
        let (rest, are_in_order) = match self.head(Wanted::Struct(fields.len()))? {
            Head::Pairs(rest) => (rest, false),
            Head::Items(rest) => (rest, true),
            other => return Err(other.mismatch("a struct")),
        };
        Ok((self.parts(rest).of_struct(fields), are_in_order))
    }

    #[inline]
    fn visit_fields<V: Visitor<'de>>(
        self,
        fields: &'static [Name],
        visitor: V,
    ) -> Outcome<V::Value> {
        if let Some(saved) = self.input.fields_in_order(self.place, fields) {
            let mut in_order = InOrder { reader: self, fields: saved };
            let value = visitor.visit_seq(&mut in_order)?;
            return in_order.finish().map(|()| value);
        }
        let (mut parts, are_in_order) = self.fields(fields)?;
        let value = match are_in_order {
            true => visitor.visit_seq(&mut parts),
            false => visitor.visit_map(&mut parts),
        }?;
        parts.finish().map(|()| value)
    }

    fn visit_items<V: Visitor<'de>>(self, wanted: Wanted, visitor: V) -> Outcome<V::Value> {
        let mut parts = self.items(wanted)?;
        let value = visitor.visit_seq(&mut parts)?;
        parts.finish().map(|()| value)
    }

    /// Hands the value over as whatever it was written as.
    fn visit_as_written<V: Visitor<'de>>(mut self, visitor: V) -> Outcome<V::Value> {
        let (rest, are_pairs) = match self.head(Wanted::Anything)? {
            Head::Leaf(leaf) => return visit_leaf(leaf, visitor),
            Head::None => return visitor.visit_none(),
            Head::Some(place) => return visitor.visit_some(Self { place, ..self.deeper()? }),
            Head::Variant(name, payload) if self.input.skip_absent_payload(payload) => {
                return visitor.visit_borrowed_str(name);
            }
            Head::Variant(name, payload) => (Rest::Variant(Some((name, payload))), true),
            Head::Items(rest) => (rest, false),
            Head::Pairs(rest) => (rest, true),
            other @ Head::Numbered(_) => return Err(other.mismatch("a name")),
        };
        let mut parts = self.deeper()?.parts(rest);
        let value = match are_pairs {
            true => visitor.visit_map(&mut parts),
            false => visitor.visit_seq(&mut parts),
        }?;
        parts.finish().map(|()| value)
    }

    #[inline(never)]
    fn skip(self) -> Outcome<()> {
        self.visit_as_written(serde::de::IgnoredAny).map(drop)
    }
}

fn visit_leaf<'de, V: Visitor<'de>>(leaf: Leaf<'de>, visitor: V) -> Outcome<V::Value> {
    match leaf {
        Leaf::Unit(()) | Leaf::NoPayload(()) => visitor.visit_unit(),
        Leaf::Bool(value) => visitor.visit_bool(value),
        Leaf::I8(value) => visitor.visit_i8(value),
        Leaf::I16(value) => visitor.visit_i16(value),
        Leaf::I32(value) => visitor.visit_i32(value),
        Leaf::I64(value) => visitor.visit_i64(value),
        Leaf::I128(value) => visitor.visit_i128(value),
        Leaf::U8(value) => visitor.visit_u8(value),
        Leaf::U16(value) => visitor.visit_u16(value),
        Leaf::U32(value) => visitor.visit_u32(value),
        Leaf::U64(value) => visitor.visit_u64(value),
        Leaf::U128(value) => visitor.visit_u128(value),
        Leaf::F32(value) => visitor.visit_f32(value),
        Leaf::F64(value) => visitor.visit_f64(value),
        Leaf::Char(value) => visitor.visit_char(value),
        Leaf::Str(value) => visitor.visit_borrowed_str(value),
        Leaf::Bytes(value) => visitor.visit_borrowed_bytes(value),
    }
}

/// Each conversion is a function of its own, so that it is not compiled for every visitor.
macro_rules! leaves {
    ($($method:ident $visit:ident $kind:ident $type:ty $(: $convert:expr)?,)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
            fn convert<'de>(leaf: Leaf<'de>) -> Option<$type> {
                match leaf {
                    Leaf::$kind(same) => Some(same),
                    _other => None$(.or($convert(_other)))?,
                }
            }
            visitor.$visit(self.leaf(LeafKind::$kind, convert)?)
        }
    )*};
}

fn whole<T: TryFrom<u128> + TryFrom<i128>>(leaf: Leaf<'_>) -> Option<T> {
    leaf.number()?.whole()
}

fn text_as_bytes(leaf: Leaf<'_>) -> Option<&[u8]> {
    if let Leaf::Str(text) = leaf { Some(text.as_bytes()) } else { None }
}

impl<'de> Deserializer<'de> for Reader<'_, 'de> {
    type Error = Fault;

    leaves! {
        deserialize_i8 visit_i8 I8 i8: whole,
        deserialize_i16 visit_i16 I16 i16: whole,
        deserialize_i32 visit_i32 I32 i32: whole,
        deserialize_i64 visit_i64 I64 i64: whole,
        deserialize_i128 visit_i128 I128 i128: whole,
        deserialize_u8 visit_u8 U8 u8: whole,
        deserialize_u16 visit_u16 U16 u16: whole,
        deserialize_u32 visit_u32 U32 u32: whole,
        deserialize_u64 visit_u64 U64 u64: whole,
        deserialize_u128 visit_u128 U128 u128: whole,
        deserialize_f32 visit_f32 F32 f32: |leaf: Leaf<'_>| leaf.number()?.exact_f32(),
        deserialize_f64 visit_f64 F64 f64: |leaf: Leaf<'_>| leaf.number()?.exact_f64(),
        deserialize_bool visit_bool Bool bool,
        deserialize_char visit_char Char char,
        deserialize_str visit_borrowed_str Str &'de str,
        deserialize_string visit_borrowed_str Str &'de str,
        deserialize_bytes visit_borrowed_bytes Bytes &'de [u8]: text_as_bytes,
        deserialize_byte_buf visit_borrowed_bytes Bytes &'de [u8]: text_as_bytes,
    }

    #[inline]
    fn is_human_readable(&self) -> bool {
        self.input.human_readable
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.input.note_any()?;
        self.visit_as_written(visitor)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.visit_as_written(visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.skip()?;
        visitor.visit_unit()
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.unit()?;
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: Name, visitor: V) -> Outcome<V::Value> {
        self.deeper()?.deserialize_unit(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        let mut reader = self.deeper()?;
        match reader.input.option(reader.place)? {
            Some(place) => {
                reader.place = place;
                visitor.visit_some(reader)
            }
            None => visitor.visit_none(),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: Name, visitor: V) -> Outcome<V::Value> {
        visitor.visit_newtype_struct(self.deeper()?)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.deeper()?.visit_items(Wanted::List, visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Outcome<V::Value> {
        self.deeper()?.visit_items(Wanted::Tuple(len), visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: Name,
        len: usize,
        visitor: V,
    ) -> Outcome<V::Value> {
        self.deserialize_tuple(len, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(mut self, visitor: V) -> Outcome<V::Value> {
        let mut parts = match self.head(Wanted::Map)? {
            Head::Pairs(rest) => self.deeper()?.parts(rest),
            other => return Err(other.mismatch("a map")),
        };
        let value = visitor.visit_map(&mut parts)?;
        parts.finish().map(|()| value)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: Name,
        fields: &'static [Name],
        visitor: V,
    ) -> Outcome<V::Value> {
        self.deeper()?.visit_fields(fields, visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: Name,
        variants: &'static [Name],
        visitor: V,
    ) -> Outcome<V::Value> {
        visitor.visit_enum(Variant::next(self.deeper()?, name, variants)?)
    }
}

impl Reader<'_, '_> {
    fn unit(self) -> Outcome<()> {
        self.leaf(LeafKind::Unit, |leaf| {
            matches!(leaf, Leaf::Unit(()) | Leaf::NoPayload(())).then_some(())
        })
    }
}
