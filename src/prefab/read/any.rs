//! A value for a visitor that does not say what it wants.
//!
//! Serde buffers flattened fields and the enums that it tags itself in this way, and shows them to
//! their types only afterwards. So each choice made here is noted, for `overlay` to revise.

use std::{any::type_name, fmt};

use serde::de::{Deserializer, Expected, Visitor};

use super::{Attempt, Choices, Guess, Reader, Style, id, roles::OneEntry};
use crate::prefab::{
    fault::Outcome,
    scalar,
    tree::{Form, Node, Pair, Value},
};

impl<'a> Reader<'a> {
    pub(super) fn visit_any<'de, V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        let this = self.argument();
        let (node, style) = (this.node, this.style());
        if node.value == Value::Spoiled || self.attempt.choices.spoiled == Some(id(node)) {
            return visitor.visit_bytes(&[0xFF]);
        }
        // An inherited value says exactly what it is.
        let is_strict = node.at.is_none() || style != Style::Loose;
        if node.at.is_some() && !matches!(node.value, Value::Map(_)) {
            self.attempt.notes.borrow_mut().untyped.push((id(node), node.clone()));
        }
        let deep = Self { is_deep_in_buffer: true, ..this };
        match (&node.value, node.form) {
            (Value::Nothing | Value::Spoiled, _) => visitor.visit_unit(),
            (Value::Bare(word), _) => this.visit_word(word, visitor),
            (Value::Quoted(_), Form::Char) if is_strict => this.deserialize_char(visitor),
            (Value::Quoted(text), _) => visitor.visit_str(text),
            (Value::Range(text, _), _) if !is_strict => visitor.visit_str(text),
            (Value::Range(_, bounds), _) => this.inner(bounds, None)?.deserialize_map(visitor),
            (Value::List(_), Form::Bytes) if is_strict => visitor.visit_byte_buf(this.bytes()?),
            (Value::List(_), Form::Binary) if is_strict => match this.decoded() {
                Ok(text) => visitor.visit_string(text),
                Err(_) => visitor.visit_byte_buf(this.bytes()?),
            },
            (Value::List(_) | Value::Tuple(_), _) => deep.inside_option().deserialize_seq(visitor),
            (Value::Lone(_), _) if is_strict => deep.inside_option().deserialize_tuple(1, visitor),
            (Value::Lone(_), _) => this.peeled().visit_any(visitor),
            (Value::Map(given), _) => this.inside_option().visit_pairs(given, visitor),
            (Value::Struct(_) | Value::Tagged(_), _) => this.deserialize_map(visitor),
            (Value::Some(_), _) => deep.deserialize_option(visitor),
            (Value::Named(name, _), _) if &**name == "Some" => deep.deserialize_option(visitor),
            (Value::Named(_, node), _) if wants_no_name(&visitor, style) => {
                Self { node, ..this }.visit_any(visitor)
            }
            (Value::Named(name, payload), _) => deep.visit_variant(name, payload, visitor),
            (Value::Variant(name, payload), _) if payload.form == Form::Omitted => {
                visitor.visit_str(name)
            }
            (Value::Variant(name, payload), _) => deep.visit_variant(name, payload, visitor),
        }
    }

    /// For a text that leaves out the `Some` of its base.
    fn inside_option(self) -> Self {
        match self.base.map(|base| &base.value) {
            Some(Value::Some(base)) => {
                Self { base: Some(base), is_deep_in_buffer: true, ..self }.inside_option()
            }
            _ => self,
        }
    }

    fn visit_variant<'de, V: Visitor<'de>>(
        self,
        name: &str,
        payload: &'a Node,
        visitor: V,
    ) -> Outcome<V::Value> {
        let base = self.inside_option().base.and_then(Node::variant);
        let base = base.filter(|&(same, _)| same == name).map(|(_, base)| base);
        visitor.visit_map(OneEntry { name: Some(name), payload: self.inner(payload, base)? })
    }

    fn visit_pairs<'de, V: Visitor<'de>>(self, given: &'a [Pair], visitor: V) -> Outcome<V::Value> {
        let whole = Self { base: None, ..self };
        let Some(base) = self.base else { return whole.deserialize_map(visitor) };
        let is_in_base = |(key, _): &Pair| key.word().is_some_and(|key| base.field(key).is_some());
        let is_likely_same = match (&base.value, given) {
            (Value::Variant(name, _), [(key, payload)]) if key.word() == Some(name) => {
                return Self { is_deep_in_buffer: true, ..self }
                    .visit_variant(name, payload, visitor);
            }
            (Value::Tagged(_), _) => true,
            (Value::Struct(_), _) => given.iter().all(is_in_base),
            (Value::Map(pairs), _) if !pairs.is_empty() => false,
            (Value::List(_) | Value::Tuple(_), [_, ..]) => false,
            _ => return whole.deserialize_map(visitor),
        };
        let is_likely_same = is_likely_same && !self.is_deep_in_buffer;
        let chosen = self.attempt.choices.merged.get(&id(self.node));
        let is_merged = chosen.copied().unwrap_or(is_likely_same);
        let guess = Guess { node: id(self.node), base: base.clone(), is_merged };
        self.attempt.notes.borrow_mut().guesses.push(guess);
        let merging = Self { is_deep_in_buffer: !is_likely_same, ..self };
        match (is_merged, base.items()) {
            (false, _) => whole.deserialize_map(visitor),
            (true, Some(_)) => merging.deserialize_seq(visitor),
            (true, None) => merging.deserialize_map(visitor),
        }
    }

    fn visit_word<'de, V: Visitor<'de>>(self, word: &str, visitor: V) -> Outcome<V::Value> {
        let (form, style) = (self.node.form, self.node.at.map_or(Style::Native, |_| self.style()));
        let (is_yaml, is_strict) = (form == Form::Yaml, style != Style::Loose);
        let truth = match (form, style) {
            (Form::Yaml, Style::Extended) => scalar::yaml_boolean(word),
            (Form::Ron(_), Style::Native) => word.parse().ok(),
            _ => scalar::boolean(word),
        };
        let is_float = word.contains('.') || (is_strict && form == Form::F64);
        let whole = Some(word).filter(|_| !is_float);
        let is_single = form == Form::F32 || (is_strict && word.ends_with("f32"));
        if style == Style::Text {
            visitor.visit_str(word)
        } else if let Some(truth) = truth {
            visitor.visit_bool(truth)
        } else if is_yaml && is_strict && scalar::is_rust_only(word) {
            visitor.visit_str(word)
        } else if let Some(number) = whole.and_then(scalar::integer) {
            visitor.visit_u64(number)
        } else if let Some(number) = whole.and_then(scalar::integer) {
            visitor.visit_i64(number)
        } else if let Some(number) = whole.filter(|_| is_strict).and_then(scalar::integer) {
            visitor.visit_u128(number)
        } else if let Some(number) = whole.filter(|_| is_strict).and_then(scalar::integer) {
            visitor.visit_i128(number)
        } else if let Some(number) = Some(word).filter(|_| is_single).and_then(scalar::float) {
            visitor.visit_f32(number)
        } else if let Some(number) = scalar::float(word) {
            visitor.visit_f64(number)
        } else if word == "None" && !(is_yaml && style == Style::Extended) {
            visitor.visit_none()
        } else {
            visitor.visit_str(word)
        }
    }
}

/// Whether the name in `Name(..)` is a struct's. To serde's buffer it is always a variant's.
fn wants_no_name<'de, V: Visitor<'de>>(visitor: &V, style: Style) -> bool {
    if type_name::<V::Value>()
        .split('<')
        .next()
        .is_some_and(|path| path.ends_with("Content") && path.starts_with("serde"))
    {
        return false;
    }
    let expected = (visitor as &dyn Expected).to_string();
    style == Style::Extended
        || expected.starts_with("struct ")
        || expected.starts_with("internally tagged")
}

/// What serde calls `node` in an error, if it is presented in this `style`.
pub(in crate::prefab) fn appearance(node: &Node, style: Style) -> Option<String> {
    struct Refuser;

    impl Visitor<'_> for Refuser {
        type Value = ();

        fn expecting(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
            Ok(())
        }
    }

    let attempt =
        Attempt { choices: Choices { style, ..Choices::default() }, ..Attempt::default() };
    let fault = Reader::new(node, None, &attempt).visit_any(Refuser).err()?;
    Some(fault.mismatch()?.found.clone())
}
