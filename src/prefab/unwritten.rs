//! Passing on the fields that a type reads but does not write under the same name.
//!
//! An heir starts from its parent's serialised value, which lacks them. So what the parent's text
//! said of them is put back into that tree.

use std::collections::HashMap;

use super::tree::{Form, Key, Node, Pair, Value};

/// A field, by the type of its struct and its name.
pub(super) type Field<'a> = (Form, &'a str);

/// `result`, with those of `fields` that `given` has, and with what was put back into `base`.
pub(super) fn restored(
    result: &Node,
    given: Option<&Node>,
    base: Option<&Node>,
    fields: &[Field<'_>],
) -> Node {
    let value = match &result.value {
        Value::Some(inner) => {
            let base = base.and_then(|base| match &base.value {
                Value::Some(base) => Some(&**base),
                _ => None,
            });
            let given = given.map(|given| payload(given, "Some").unwrap_or(given));
            Value::Some(restored(inner, given, base, fields).into())
        }
        Value::Variant(name, inner) => {
            let [given, base] = [given, base].map(|node| payload(node?, name));
            Value::Variant(name, restored(inner, given, base, fields).into())
        }
        Value::List(items) | Value::Tuple(items) => {
            let is_list = matches!(result.value, Value::List(_));
            let given = given.map(unnamed);
            let positions = by_key(given);
            let written =
                given.and_then(Node::items).filter(|written| written.len() == items.len());
            let inherited = base.and_then(Node::items).filter(|_| !is_list || written.is_none());
            let items = items.iter().enumerate().map(|(index, item)| {
                let given = match written {
                    Some(written) => written.get(index),
                    None => positions
                        .get(&Key::Word(&index.to_string()))
                        .copied()
                        .or(given.filter(|_| items.len() == 1 && !is_list)),
                };
                restored(item, given, inherited.and_then(|items| items.get(index)), fields)
            });
            if is_list { Value::List(items.collect()) } else { Value::Tuple(items.collect()) }
        }
        Value::Map(_) => Value::Map(pairs(result, given, base, fields).into()),
        Value::Struct(_) => Value::Struct(pairs(result, given, base, fields).into()),
        Value::Tagged(_) => Value::Tagged(pairs(result, given, base, fields).into()),
        _ => return result.clone(),
    };
    Node::from(value).with(result.form)
}

fn pairs(
    result: &Node,
    given: Option<&Node>,
    base: Option<&Node>,
    fields: &[Field<'_>],
) -> Vec<Pair> {
    let (given, base) = (given.map(unnamed), base.filter(|base| base.form == result.form));
    let (in_result, in_given, in_base) = (by_key(Some(result)), by_key(given), by_key(base));
    let written = all(Some(result)).map(|(key, value)| {
        let [given, base] = [&in_given, &in_base].map(|pairs| pairs.get(&key.key()).copied());
        (key.clone(), restored(value, given, base, fields))
    });
    let new = all(given)
        .filter(|(key, _)| key.word().is_some_and(|word| fields.contains(&(result.form, word))));
    // Only what came from a text has a place.
    let old = all(base).filter(|(key, _)| key.at.is_some() && !in_given.contains_key(&key.key()));
    written
        .chain(new.chain(old).filter(|(key, _)| !in_result.contains_key(&key.key())).cloned())
        .collect()
}

fn all(node: Option<&Node>) -> impl Iterator<Item = &Pair> {
    node.and_then(Node::pairs).into_iter().flatten()
}

fn by_key(node: Option<&Node>) -> HashMap<Key<'_>, &Node> {
    all(node).map(|(key, value)| (key.key(), value)).collect()
}

fn payload<'a>(node: &'a Node, name: &str) -> Option<&'a Node> {
    node.variant().filter(|&(given, _)| given == name).map(|(_, payload)| payload)
}

fn unnamed(node: &Node) -> &Node {
    match &node.peeled().value {
        Value::Named(_, inner) => unnamed(inner),
        _ => node,
    }
}
