//! A tree to a typed value, with what the tree leaves out taken from a base.
//!
//! Only the type knows whether a YAML map is a struct or a variant, so merging happens here, as
//! the type asks for each part. The base is always an exact tree.

mod any;
mod attempt;
mod roles;

use std::collections::HashMap;

use ron::extensions::Extensions;
use serde::de::{DeserializeSeed, Deserializer, Error as _, Visitor};

use self::roles::{Entries, Items, Variant};
pub(super) use self::{
    any::appearance,
    attempt::{Alias, Attempt, Choices, Flattened, Guess, Id, Notes, Style, id},
};
use super::{
    fault::{Fault, Outcome},
    scalar,
    tree::{Form, NOTHING, Node, Pair, Value},
};

/// Options and newtypes take a level here without taking one in the text.
const DEEPEST: usize = 320;

static SPOILED: Node = Node { at: None, value: Value::Spoiled, form: Form::Plain };

type Names = &'static [&'static str];

#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    node: &'a Node,
    base: Option<&'a Node>,
    attempt: &'a Attempt,
    depth: usize,
    /// Whether the way here led through an option, a variant, a tuple or a map that serde buffers.
    is_deep_in_buffer: bool,
}

impl<'a> Reader<'a> {
    pub fn new(node: &'a Node, base: Option<&'a Node>, attempt: &'a Attempt) -> Self {
        Self { node, base, attempt, depth: 0, is_deep_in_buffer: false }
    }

    fn inner(self, node: &'a Node, base: Option<&'a Node>) -> Outcome<Self> {
        let node = if self.attempt.choices.spoiled == Some(id(node)) { &SPOILED } else { node };
        match self.depth < DEEPEST {
            true => Ok(Self { node, base, depth: self.depth + 1, ..self }),
            false => Err(node.fault("it nests too deeply")),
        }
    }

    fn read<'de, S: DeserializeSeed<'de>>(self, seed: S) -> Outcome<S::Value> {
        let before = self.attempt.notes.borrow().mark();
        seed.deserialize(self).map_err(|fault| {
            self.attempt.notes.borrow_mut().narrow_to(before);
            fault.at(self.node.at)
        })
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

    fn style(self) -> Style {
        self.attempt.choices.style_of(self.node)
    }

    /// Whether the text is read as if it enabled this extension of RON.
    fn has(self, extension: Extensions) -> bool {
        match (self.style(), self.node.form) {
            (Style::Extended, _) => true,
            (Style::Native, Form::Ron(enabled) | Form::Argument(enabled)) => {
                enabled.contains(extension)
            }
            _ => false,
        }
    }

    fn peeled(self) -> Self {
        Self { node: self.node.peeled(), ..self }
    }

    /// Inside the parentheses of `Name(x)`.
    fn argument(self) -> Self {
        match (&self.node.value, self.node.form) {
            (Value::Lone(node), Form::Argument(_)) => Self { node, ..self },
            _ => self,
        }
    }

    /// What a variant or `Some` holds. An extension lets that share its parentheses.
    fn payload(self) -> Self {
        if self.has(Extensions::UNWRAP_VARIANT_NEWTYPES) { self } else { self.argument() }
    }

    /// RON may put the type's name before its brackets.
    fn unnamed(self, name: &str) -> Self {
        match &self.node.peeled().value {
            Value::Named(given, node) if **given == *name => Self { node, ..self },
            _ => self,
        }
    }

    /// The contents of a byte string.
    fn bytes(self) -> Outcome<Vec<u8>> {
        serde::Deserialize::deserialize(self)
    }

    /// The text of YAML's `!!binary`.
    fn decoded(self) -> Outcome<String> {
        String::from_utf8(self.bytes()?)
            .map_err(|_| self.node.fault("these bytes are not UTF-8 text"))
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
        let (choices, inherited) = (&self.attempt.choices, self.inherited());
        let mut entries: Vec<_> = inherited.iter().map(|pair| (pair, None)).collect();
        entries.retain(|((key, _), _)| !choices.leaves_out(self.node, key));
        let places: HashMap<_, _> =
            entries.iter().enumerate().map(|(place, &((key, _), _))| (key.key(), place)).collect();
        for pair in given {
            match places.get(&pair.0.key()) {
                Some(&place) => entries[place] = (pair, Some(&entries[place].0.1)),
                None => {
                    let field = choices.field_of(self.node, &pair.0);
                    entries.push((pair, field.and_then(|field| self.base?.field(field))));
                }
            }
        }
        entries.retain(|((key, _), _)| accepts(key));
        if fields.is_none() && self.base.is_some_and(Node::may_be_struct) {
            self.attempt.notes.borrow_mut().flattened.extend(Flattened::new(self.node, inherited));
        }
        Ok(Entries { outer: self, entries: entries.into_iter(), pending: None, last_key: None })
    }

    fn visit_entries<'de, V: Visitor<'de>>(
        self,
        fields: Option<Names>,
        visitor: V,
    ) -> Outcome<V::Value> {
        let mut entries = self.peeled().entries(fields)?;
        visitor
            .visit_map(&mut entries)
            .map_err(|fault| self.peeled().note_alias(fault, entries.last_key))
    }

    /// If serde met a field twice, the text may have given it under an alias. That is `last_key`,
    /// unless serde had read every key before it complained.
    fn note_alias(self, mut fault: Fault, last_key: Option<&Node>) -> Fault {
        if let Some(field) = fault.take_repeated() {
            let base = self.base.unwrap_or(&NOTHING);
            let keys = self.node.pairs().unwrap_or_default().iter().map(|(key, _)| key);
            let mut new =
                keys.filter(|key| key.word().is_some_and(|word| base.field(word).is_none()));
            let key = last_key.or(new.next().filter(|_| new.next().is_none())).map(id);
            self.attempt.notes.borrow_mut().alias = Some(Alias { node: id(self.node), field, key });
        }
        fault
    }

    /// A map from positions to values changes those items of the base.
    fn items(self) -> Outcome<Vec<(&'a Node, Option<&'a Node>)>> {
        let inherited = self.base.and_then(Node::items);
        match (&self.node.peeled().value, inherited) {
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
        self.visit_any(visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match self.node.at {
            Some(_) => Err(self.node.fault("the type has no use for this value")),
            None => visitor.visit_unit(),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        let is_yaml = self.node.form == Form::Yaml;
        let parse = if is_yaml { scalar::yaml_boolean } else { scalar::boolean };
        visitor.visit_bool(self.scalar(parse, "`true` or `false`")?)
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_char(self.scalar(|word| word.parse().ok(), "one character")?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        if self.node.form == Form::Binary {
            return visitor.visit_string(self.decoded()?);
        }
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
            None => self.bytes()?,
        })
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.deserialize_bytes(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        // With implicit options, any further parentheses belong to what the option holds.
        let is_implicit = self.has(Extensions::IMPLICIT_SOME)
            && self.node.form != Form::Yaml
            && self.node.at.is_some();
        let given = if is_implicit { self.argument() } else { self.peeled() }.node;
        let node = match &given.value {
            Value::Nothing if !is_implicit || given.form == Form::Omitted => {
                return visitor.visit_none();
            }
            Value::Bare(word) if &**word == "None" => return visitor.visit_none(),
            Value::Some(node) => node,
            Value::Named(name, node) if &**name == "Some" => Self { node, ..self }.payload().node,
            _ => self.node,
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
        let node = match (&self.node.value, self.node.form) {
            (Value::Lone(node), Form::Argument(_)) => node,
            _ if self.has(Extensions::UNWRAP_NEWTYPES) => self.node,
            (Value::Lone(node), _) if self.style() != Style::Loose => node,
            _ => self.unnamed(name).argument().node,
        };
        visitor.visit_newtype_struct(self.inner(node, self.base)?)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.visit_items(self.items()?, visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Outcome<V::Value> {
        let is_list_of_one = self.node.items().is_some_and(|items| items.len() == 1);
        let only = match &self.node.value {
            Value::Lone(only) if self.style() != Style::Loose => only,
            // A tuple of one needs no brackets.
            _ if len == 1 && !is_list_of_one => self.node,
            _ => return self.deserialize_seq(visitor),
        };
        let base = self.base.and_then(Node::items).and_then(<[Node]>::first);
        self.visit_items(vec![(only, base)], visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        len: usize,
        visitor: V,
    ) -> Outcome<V::Value> {
        let is_own = matches!(self.node.value, Value::Lone(_)) && self.style() != Style::Loose;
        if is_own { self } else { self.unnamed(name) }.deserialize_tuple(len, visitor)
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
        let Value::Range(text, bounds) = &self.node.peeled().value else {
            return self.unnamed(name).visit_entries(Some(fields), visitor);
        };
        let kind = match (bounds.field("start"), text.contains('='), bounds.field("end")) {
            (Some(_), false, Some(_)) => "Range",
            (Some(_), true, _) => "RangeInclusive",
            (Some(_), false, None) => "RangeFrom",
            (None, false, _) => "RangeTo",
            (None, true, _) => "RangeToInclusive",
        };
        if kind != name {
            return Err(self
                .node
                .fault(format_args!("expected `{name}`, found the `{kind}` `{text:.60}`")));
        }
        self.inner(bounds, None)?.visit_entries(Some(fields), visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: Names,
        visitor: V,
    ) -> Outcome<V::Value> {
        // YAML may put the enum's name before a variant.
        let is_named = self.node.form == Form::Yaml && !variants.contains(&name);
        let node = if is_named { self.unnamed(name).node } else { self.node };
        let (name, payload) = node.variant().ok_or_else(|| self.node.mismatch("one variant"))?;
        let base = self.base.and_then(Node::variant).filter(|&(same, _)| same == name);
        let payload = self.inner(payload, base.map(|(_, payload)| payload))?;
        visitor.visit_enum(Variant { name, payload })
    }
}
