//! A typed value to an exact tree.

use std::{
    any::type_name,
    fmt::Debug,
    hash::{BuildHasher, Hash},
};

use rustc_hash::FxBuildHasher;
use serde::{Serialize, Serializer, ser};

use super::{
    fault::{Fault, Outcome},
    tree::{Form, NOTHING, Node, Pair, Value, digest},
};

pub(super) fn exact(value: &(impl Serialize + ?Sized)) -> Outcome<Node> {
    value.serialize(Writer)
}

/// Whether `T` lists its contents in an order that differs from run to run. Serde says nothing of
/// that, but hands over the collection itself.
fn is_hashed<T>() -> bool {
    let path = type_name::<T>().split('<').next().unwrap_or_default();
    path.ends_with("::HashMap") || path.ends_with("::HashSet")
}

/// Whether a field of type `T` is the tag of an enum. A struct's own field is never an unsized `str`.
fn is_tag<T: ?Sized>() -> bool {
    type_name::<T>() == "str" || type_name::<T>().ends_with("::AdjacentlyTaggedEnumVariant")
}

type Name = &'static str;

struct Writer;

/// Any value with several parts.
struct Parts<T> {
    parts: Vec<T>,
    make: fn(std::sync::Arc<[T]>) -> Value,
    variant: Option<Name>,
    /// A digest of the name, the tags and every field, written or not.
    identity: u64,
}

impl<T> Parts<T> {
    fn new(make: fn(std::sync::Arc<[T]>) -> Value, variant: Option<Name>) -> Outcome<Self> {
        Ok(Self { parts: Vec::new(), make, variant, identity: 0 })
    }

    fn identify(&mut self, by: impl Hash) {
        self.identity = FxBuildHasher.hash_one((self.identity, by));
    }

    /// The value of a field. One that is a tag tells the variant.
    fn field<V: Serialize + ?Sized>(&mut self, value: &V) -> Outcome<Node> {
        let value = exact(value)?;
        if !is_tag::<V>() {
            return Ok(value);
        }
        self.identify(&value);
        Ok(value.with(Form::Tag))
    }

    fn finish(self) -> Outcome<Node> {
        let value = Node::from((self.make)(self.parts.into())).with(Form::Type(self.identity));
        Ok(match self.variant {
            Some(name) => Value::Variant(name, value.into()).into(),
            None => value,
        })
    }
}

/// `Debug` writes the fewest digits that give the same float back, but leaves out a NaN's sign.
fn float(value: impl Debug, is_negative_nan: bool) -> Node {
    Value::Bare(format!("{}{value:?}", if is_negative_nan { "-" } else { "" }).into()).into()
}

macro_rules! bare {
    ($($method:ident $type:ty,)*) => {$(
        fn $method(self, value: $type) -> Outcome<Node> {
            Ok(Value::Bare(value.to_string().into()).into())
        }
    )*};
}

impl Serializer for Writer {
    type Ok = Node;
    type Error = Fault;
    type SerializeSeq = Parts<Node>;
    type SerializeTuple = Parts<Node>;
    type SerializeTupleStruct = Parts<Node>;
    type SerializeTupleVariant = Parts<Node>;
    type SerializeMap = Parts<Pair>;
    type SerializeStruct = Parts<Pair>;
    type SerializeStructVariant = Parts<Pair>;

    bare! {
        serialize_bool bool,
        serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64, serialize_i128 i128,
        serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64, serialize_u128 u128,
    }

    fn serialize_f32(self, value: f32) -> Outcome<Node> {
        Ok(float(value, value.is_nan() && value.is_sign_negative()).with(Form::F32))
    }

    fn serialize_f64(self, value: f64) -> Outcome<Node> {
        Ok(float(value, value.is_nan() && value.is_sign_negative()))
    }

    fn serialize_char(self, letter: char) -> Outcome<Node> {
        Ok(self.collect_str(&letter)?.with(Form::Char))
    }

    fn serialize_str(self, text: &str) -> Outcome<Node> {
        Ok(Value::Quoted(text.into()).into())
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Outcome<Node> {
        Ok(Node::from(Value::bytes(bytes, None)).with(Form::Bytes))
    }

    fn serialize_none(self) -> Outcome<Node> {
        Ok(Value::Nothing.into())
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Outcome<Node> {
        Ok(Value::Some(exact(value)?.into()).into())
    }

    fn serialize_unit(self) -> Outcome<Node> {
        Ok(Value::Nothing.into())
    }

    fn serialize_unit_struct(self, _: Name) -> Outcome<Node> {
        Ok(Value::Nothing.into())
    }

    fn serialize_unit_variant(self, _: Name, _: u32, variant: Name) -> Outcome<Node> {
        Ok(Value::Variant(variant, NOTHING.clone().into()).into())
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: Name, value: &T) -> Outcome<Node> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: Name,
        _: u32,
        variant: Name,
        value: &T,
    ) -> Outcome<Node> {
        Ok(Value::Variant(variant, exact(value)?.into()).into())
    }

    fn serialize_seq(self, _: Option<usize>) -> Outcome<Parts<Node>> {
        Parts::new(Value::List, None)
    }

    fn serialize_tuple(self, _: usize) -> Outcome<Parts<Node>> {
        Parts::new(Value::Tuple, None)
    }

    fn serialize_tuple_struct(self, _: Name, _: usize) -> Outcome<Parts<Node>> {
        Parts::new(Value::Tuple, None)
    }

    fn serialize_tuple_variant(
        self,
        _: Name,
        _: u32,
        variant: Name,
        _: usize,
    ) -> Outcome<Parts<Node>> {
        Parts::new(Value::Tuple, Some(variant))
    }

    /// A struct with flattened fields comes as a map of no known length.
    fn serialize_map(self, len: Option<usize>) -> Outcome<Parts<Pair>> {
        Parts::new(if len.is_some() { Value::Map } else { Value::Struct }, None)
    }

    fn serialize_struct(self, name: Name, _: usize) -> Outcome<Parts<Pair>> {
        Ok(Parts { identity: FxBuildHasher.hash_one(name), ..Parts::new(Value::Struct, None)? })
    }

    fn serialize_struct_variant(
        self,
        _: Name,
        _: u32,
        variant: Name,
        _: usize,
    ) -> Outcome<Parts<Pair>> {
        Parts::new(Value::Struct, Some(variant))
    }

    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, items: I) -> Outcome<Node> {
        let mut items = items.into_iter().map(|item| exact(&item)).collect::<Outcome<Vec<_>>>()?;
        if is_hashed::<I>() {
            items.sort_by_cached_key(|item| digest(item));
        }
        Ok(Value::List(items.into()).into())
    }

    fn collect_map<K: Serialize, V: Serialize, I: IntoIterator<Item = (K, V)>>(
        self,
        pairs: I,
    ) -> Outcome<Node> {
        let pairs = pairs.into_iter().map(|(key, value)| Ok((exact(&key)?, exact(&value)?)));
        let mut pairs = pairs.collect::<Outcome<Vec<_>>>()?;
        if is_hashed::<I>() {
            pairs.sort_by_cached_key(|(key, _)| digest(key));
        }
        Ok(Node::from(Value::Map(pairs.into()))
            .with(Form::Type(FxBuildHasher.hash_one(type_name::<I>()))))
    }
}

macro_rules! parts {
    ($($trait:ident for $part:ty: $method:ident($($name:ident)?);)*) => {$(
        impl ser::$trait for Parts<$part> {
            type Ok = Node;
            type Error = Fault;

            fn $method<T: Serialize + ?Sized>(&mut self, $($name: Name,)? value: &T) -> Outcome<()> {
                let part = self.field(value)?;
                $(
                    self.identify($name);
                    let part = (exact($name)?, part);
                    if self.parts.is_empty() && is_tag::<T>() {
                        self.make = Value::Tagged;
                    }
                )?
                self.parts.push(part);
                Ok(())
            }

            $(fn skip_field(&mut self, $name: Name) -> Outcome<()> {
                self.identify($name);
                Ok(())
            })?

            fn end(self) -> Outcome<Node> {
                self.finish()
            }
        }
    )*};
}

parts! {
    SerializeSeq for Node: serialize_element();
    SerializeTuple for Node: serialize_element();
    SerializeTupleStruct for Node: serialize_field();
    SerializeTupleVariant for Node: serialize_field();
    SerializeStruct for Pair: serialize_field(name);
    SerializeStructVariant for Pair: serialize_field(name);
}

impl ser::SerializeMap for Parts<Pair> {
    type Ok = Node;
    type Error = Fault;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Outcome<()> {
        self.parts.push((exact(key)?, Value::Nothing.into()));
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome<()> {
        self.parts.last_mut().expect("serde gives the key first").1 = self.field(value)?;
        Ok(())
    }

    fn end(self) -> Outcome<Node> {
        self.finish()
    }
}
