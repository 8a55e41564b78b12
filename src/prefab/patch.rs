//! Carrying the difference between two exact trees over to a third.

use std::collections::HashMap;

use super::tree::{Key, Node, Pair, Value};

/// `held`, with each part that differs between `old` and `new` as it is in `new`.
///
/// A list is one part. A change inside a variant, an option or a map entry that `held` no longer
/// has is dropped.
pub(super) fn patched(held: &Node, old: &Node, new: &Node) -> Node {
    use Value::{Map, Some, Struct, Tagged, Tuple, Variant};
    if old == new {
        return held.clone();
    }
    let value = match (&held.value, &old.value, &new.value) {
        (Struct(held), Struct(old), Struct(new)) => Struct(pairs(held, old, new, true).into()),
        (Tagged(held), Tagged(old), Tagged(new)) if held[0] == old[0] && old[0] == new[0] => {
            Tagged(pairs(held, old, new, true).into())
        }
        (Map(held), Map(old), Map(new)) => Map(pairs(held, old, new, false).into()),
        (Tuple(held), Tuple(old), Tuple(new))
            if held.len() == old.len() && old.len() == new.len() =>
        {
            Tuple((0..held.len()).map(|at| patched(&held[at], &old[at], &new[at])).collect())
        }
        (Some(held), Some(old), Some(new)) => Some(patched(held, old, new).into()),
        (Variant(name, held), Variant(was, old), Variant(is, new)) if name == was && was == is => {
            Variant(name, patched(held, old, new).into())
        }
        (other, Some(_), Some(_)) => other.clone(),
        (other, Variant(was, _), Variant(is, _)) if was == is => other.clone(),
        (other, Tagged(old), Tagged(new)) if old[0] == new[0] => other.clone(),
        (.., new) => new.clone(),
    };
    value.into()
}

/// A struct has every field, even one that serde does not write at its present value.
fn pairs(held: &[Pair], old: &[Pair], new: &[Pair], is_struct: bool) -> Vec<Pair> {
    let (in_held, in_old, in_new) = (by_key(held), by_key(old), by_key(new));
    let kept = held.iter().filter_map(|(key, value)| {
        let value = match (in_old.get(&key.key()), in_new.get(&key.key())) {
            (Some(old), Some(new)) => patched(value, old, new),
            (None, Some(&new)) => new.clone(),
            (Some(_), None) => return None,
            (None, None) => value.clone(),
        };
        Some((key.clone(), value))
    });
    let gained = new.iter().filter(|(key, value)| {
        let is_news = in_old.get(&key.key()).is_none_or(|&old| is_struct && old != value);
        is_news && !in_held.contains_key(&key.key())
    });
    kept.chain(gained.cloned()).collect()
}

fn by_key(pairs: &[Pair]) -> HashMap<Key<'_>, &Node> {
    pairs.iter().map(|(key, value)| (key.key(), value)).collect()
}
