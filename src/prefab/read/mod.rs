//! A tree to a typed value, with what the tree leaves out taken from a base.
//!
//! Only the type knows whether a YAML map is a struct or a variant, so merging happens here, as
//! the type asks for each part. The base is always an exact tree.

mod roles;

use std::{cell::RefCell, collections::HashMap, ptr};

use serde::de::{DeserializeSeed, Deserializer, Error as _, Visitor};

use self::roles::{Entries, Items, OneEntry, Variant};
use super::{
    fault::{Fault, Outcome},
    scalar,
    tree::{NOTHING, Node, Pair, Value},
};

/// Options and newtypes take a level here without taking one in the text.
const DEEPEST: usize = 320;

static SPOILED: Node = Node { at: None, value: Value::Spoiled };

type Names = &'static [&'static str];

/// Shared by every level of one value.
#[derive(Default)]
pub(super) struct Context<'a> {
    /// Fields that a struct gives under an alias, so that the base must not supply them too. Serde
    /// reveals that only by failing, so each find takes another attempt.
    pub aliased: RefCell<Vec<(*const Node, &'static str)>>,
    /// A value to present as something that no type accepts.
    pub spoiled: Option<&'a Node>,
}

#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    node: &'a Node,
    base: Option<&'a Node>,
    context: &'a Context<'a>,
    depth: usize,
}

impl<'a> Reader<'a> {
    pub fn new(node: &'a Node, base: Option<&'a Node>, context: &'a Context<'a>) -> Self {
        Self { node, base, context, depth: 0 }
    }

    fn inner(self, node: &'a Node, base: Option<&'a Node>) -> Outcome<Self> {
        let is_spoiled = self.context.spoiled.is_some_and(|spoiled| ptr::eq(spoiled, node));
        let node = if is_spoiled { &SPOILED } else { node };
        match self.depth < DEEPEST {
            true => Ok(Self { node, base, depth: self.depth + 1, ..self }),
            false => Err(node.fault("it nests too deeply")),
        }
    }

    fn read<'de, S: DeserializeSeed<'de>>(self, seed: S) -> Outcome<S::Value> {
        seed.deserialize(self).map_err(|fault| fault.at(self.node.at))
    }

    /// The fields or entries of the base, unless it is another variant.
    fn inherited(self) -> &'a [Pair] {
        let pairs = self.base.and_then(Node::pairs).unwrap_or_default();
        let is_replaced = |(key, tag): &Pair| {
            key.word()
                .and_then(|key| self.node.field(key))
                .is_some_and(|given| given.key() != tag.key())
        };
        match self.base.map(|base| &base.value) {
            Some(Value::Tagged(_)) if is_replaced(&pairs[0]) => &[],
            _ => pairs,
        }
    }

    /// Whether the base is surely of the type that is being read. An untagged enum does not say.
    fn fits_base(self) -> bool {
        let Some(base) = self.base else { return false };
        let is_in_base = |(key, _): &Pair| key.word().is_some_and(|key| base.field(key).is_some());
        match base.value {
            Value::Tagged(_) => true,
            Value::Struct(_) => self.node.pairs().is_some_and(|given| given.iter().all(is_in_base)),
            _ => false,
        }
    }

    /// RON may put the type's name before its brackets.
    fn unnamed(self, name: &str) -> Self {
        match &self.node.value {
            Value::Named(given, node) if **given == *name => Self { node, ..self },
            _ => self,
        }
    }

    fn scalar<T>(
        self,
        parse: fn(&str) -> Option<T>,
        expected: impl std::fmt::Display,
    ) -> Outcome<T> {
        self.node.word().and_then(parse).ok_or_else(|| self.node.mismatch(expected))
    }

    /// `fields` is known for a struct. Otherwise the visitor judges the keys.
    fn entries(self, fields: Option<Names>) -> Outcome<Entries<'a>> {
        let expected = if fields.is_some() { "named fields" } else { "a map" };
        let given = self.node.pairs().ok_or_else(|| self.node.mismatch(expected))?;
        let accepts = |key: &Node| {
            fields.is_none_or(|fields| key.word().is_some_and(|word| fields.contains(&word)))
        };
        // An exact struct may hold fields that the type writes but does not read.
        if let Value::Map(_) = self.node.value
            && let Some((key, _)) = given.iter().find(|(key, _)| !accepts(key))
        {
            let word = key.word().ok_or_else(|| key.mismatch("the name of a field"))?;
            return Err(Fault::unknown_field(word, fields.unwrap_or_default()).at(key.at));
        }
        let mut entries: Vec<_> = self.inherited().iter().map(|pair| (pair, None)).collect();
        let aliased = self.context.aliased.borrow();
        let is_aliased = |key: &Node| {
            aliased
                .iter()
                .any(|&(node, field)| ptr::eq(node, self.node) && key.word() == Some(field))
        };
        entries.retain(|((key, _), _)| !is_aliased(key));
        let places: HashMap<_, _> =
            entries.iter().enumerate().map(|(place, &((key, _), _))| (key.key(), place)).collect();
        for pair in given {
            match places.get(&pair.0.key()) {
                Some(&place) => entries[place] = (pair, Some(&entries[place].0.1)),
                None => entries.push((pair, None)),
            }
        }
        entries.retain(|((key, _), _)| accepts(key));
        Ok(Entries { outer: self, entries: entries.into_iter(), pending: None })
    }

    fn visit_entries<'de, V: Visitor<'de>>(
        self,
        fields: Option<Names>,
        visitor: V,
    ) -> Outcome<V::Value> {
        visitor.visit_map(self.entries(fields)?).map_err(|mut fault| {
            let mut aliased = self.context.aliased.borrow_mut();
            let found = fault.take_repeated().map(|field| (ptr::from_ref(self.node), field));
            let is_new = found.filter(|found| self.base.is_some() && !aliased.contains(found));
            aliased.extend(is_new);
            fault
        })
    }

    /// A map from positions to values changes those items of the base.
    fn items(self) -> Outcome<Vec<(&'a Node, Option<&'a Node>)>> {
        let inherited = self.base.and_then(Node::items);
        match (&self.node.value, inherited) {
            (Value::Map(pairs), Some(inherited)) if !pairs.is_empty() => {
                let mut items: Vec<_> = inherited.iter().map(|item| (item, None)).collect();
                for (key, value) in pairs.iter() {
                    let index = key.word().and_then(scalar::integer::<usize>);
                    let index = index.filter(|&index| index < items.len()).ok_or_else(|| {
                        key.mismatch(format_args!("a list, or a position below {}", items.len()))
                    })?;
                    items[index] = (value, Some(&inherited[index]));
                }
                Ok(items)
            }
            _ => {
                let given = self.node.items().ok_or_else(|| self.node.mismatch("a list"))?;
                let is_tuple = self.base.is_some_and(|base| matches!(base.value, Value::Tuple(_)));
                let mut bases = inherited.filter(|_| is_tuple).unwrap_or_default().iter();
                Ok(given.iter().map(|item| (item, bases.next())).collect())
            }
        }
    }

    fn visit_items<'de, V: Visitor<'de>>(
        self,
        items: Vec<(&'a Node, Option<&'a Node>)>,
        visitor: V,
    ) -> Outcome<V::Value> {
        let mut list = Items { outer: self, items: items.into_iter().enumerate() };
        let value = visitor.visit_seq(&mut list)?;
        match list.items.next() {
            Some((taken, (extra, _))) => {
                Err(extra.fault(format_args!("only {taken} values fit here")))
            }
            None => Ok(value),
        }
    }
}

macro_rules! numbers {
    ($($method:ident $visit:ident $type:ty,)*; $($float_method:ident $float_visit:ident $float:ty,)*) => {
        $(fn $method<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
            let expected = format_args!("a whole number from {} to {}", <$type>::MIN, <$type>::MAX);
            visitor.$visit(self.scalar(scalar::integer, expected)?)
        })*
        $(fn $float_method<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
            let expected = concat!("a number such as 1.5 that fits an ", stringify!($float));
            visitor.$float_visit(self.scalar(scalar::float, expected)?)
        })*
    };
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Fault;

    numbers! {
        deserialize_i8 visit_i8 i8, deserialize_i16 visit_i16 i16, deserialize_i32 visit_i32 i32,
        deserialize_i64 visit_i64 i64, deserialize_i128 visit_i128 i128,
        deserialize_u8 visit_u8 u8, deserialize_u16 visit_u16 u16, deserialize_u32 visit_u32 u32,
        deserialize_u64 visit_u64 u64, deserialize_u128 visit_u128 u128,;
        deserialize_f32 visit_f32 f32, deserialize_f64 visit_f64 f64,
    }

    /// Serde comes here for flattened fields and for enums that it tags itself.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        let whole = Self { base: None, ..self };
        let variant = |name: &str, payload, visitor: V| {
            visitor.visit_map(OneEntry { name: Some(name), payload: self.inner(payload, None)? })
        };
        match &self.node.value {
            Value::Spoiled => visitor.visit_bytes(&[0xFF]),
            Value::Nothing => visitor.visit_unit(),
            Value::Bare(word) => visit_bare(word, visitor),
            Value::Quoted(text) => visitor.visit_str(text),
            Value::List(_) | Value::Tuple(_) => whole.deserialize_seq(visitor),
            Value::Map(_) if self.fits_base() => self.deserialize_map(visitor),
            Value::Map(_) | Value::Struct(_) | Value::Tagged(_) => whole.deserialize_map(visitor),
            Value::Some(_) => whole.deserialize_option(visitor),
            Value::Named(name, _) if &**name == "Some" => whole.deserialize_option(visitor),
            Value::Named(name, payload) => variant(name, payload, visitor),
            Value::Variant(name, payload) if **payload == NOTHING => visitor.visit_str(name),
            Value::Variant(name, payload) => variant(name, payload, visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match self.node.at {
            Some(_) => Err(self.node.fault("the type has no use for this value")),
            None => visitor.visit_unit(),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_bool(self.scalar(scalar::boolean, "`true` or `false`")?)
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_char(self.scalar(|word| word.parse().ok(), "one character")?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_str(self.node.word().ok_or_else(|| self.node.mismatch("a string"))?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_byte_buf(match self.node.word() {
            Some(text) => text.into(),
            None => serde::Deserialize::deserialize(self)?,
        })
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.deserialize_bytes(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        let node = match &self.node.value {
            Value::Nothing => return visitor.visit_none(),
            Value::Bare(word) if &**word == "None" => return visitor.visit_none(),
            Value::Some(node) => node,
            _ => self.unnamed("Some").node,
        };
        let base = self.base.and_then(|base| match &base.value {
            Value::Some(base) => Some(&**base),
            _ => None,
        });
        visitor.visit_some(self.inner(node, base)?)
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match self.node.pairs() {
            Some([]) => visitor.visit_unit(),
            Some([(key, _), ..]) => {
                Err(Fault::unknown_field(key.word().unwrap_or_default(), &[]).at(key.at))
            }
            None => Err(self.node.mismatch("no value")),
        }
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Outcome<V::Value> {
        match self.node.word() == Some(name) {
            true => visitor.visit_unit(),
            false => self.unnamed(name).deserialize_unit(visitor),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Outcome<V::Value> {
        visitor.visit_newtype_struct(self.inner(self.unnamed(name).node, self.base)?)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.visit_items(self.items()?, visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Outcome<V::Value> {
        // RON's `(x,)` has become `x`.
        if len == 1 && self.node.items().is_none_or(|items| items.len() != 1) {
            return self.visit_items(vec![(self.node, None)], visitor);
        }
        self.deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        len: usize,
        visitor: V,
    ) -> Outcome<V::Value> {
        self.unnamed(name).deserialize_tuple(len, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.visit_entries(None, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: Names,
        visitor: V,
    ) -> Outcome<V::Value> {
        self.unnamed(name).visit_entries(Some(fields), visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: Names,
        visitor: V,
    ) -> Outcome<V::Value> {
        let (name, payload) =
            self.node.variant().ok_or_else(|| self.node.mismatch("one variant"))?;
        let base = self.base.and_then(Node::variant).filter(|&(same, _)| same == name);
        let payload = self.inner(payload, base.map(|(_, payload)| payload))?;
        visitor.visit_enum(Variant { name, payload })
    }
}

fn visit_bare<'de, V: Visitor<'de>>(word: &str, visitor: V) -> Outcome<V::Value> {
    let whole = Some(word).filter(|word| !word.contains('.'));
    if let Some(truth) = scalar::boolean(word) {
        visitor.visit_bool(truth)
    } else if let Some(number) = whole.and_then(scalar::integer) {
        visitor.visit_u64(number)
    } else if let Some(number) = whole.and_then(scalar::integer) {
        visitor.visit_i64(number)
    } else if let Some(number) = scalar::float(word) {
        visitor.visit_f64(number)
    } else if word == "None" {
        visitor.visit_none()
    } else {
        visitor.visit_str(word)
    }
}
