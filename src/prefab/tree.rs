//! The one tree that RON, YAML and a component's own value all turn into.

use std::{
    collections::HashSet,
    hash::{Hash, Hasher},
    mem::discriminant,
    sync::Arc,
};

use ron::extensions::Extensions;

use super::fault::{Fault, Outcome};
use crate::{
    state::save::{Allowance, TOO_LARGE},
    types::registry::StableHasher,
};

/// A place in the `file`th text of a library.
#[derive(Clone, Copy, Debug)]
pub(super) struct At {
    pub file: usize,
    pub line: u32,
    pub column: u32,
}

/// Cloning is O(1). Comparing and hashing ignore the place, the form, and the order of keys that are
/// words: serde inlines a hash map into a flattened struct or a tagged enum in any order.
#[derive(Clone, Debug)]
pub(super) struct Node {
    pub at: Option<At>,
    pub value: Value,
    pub form: Form,
}

/// What a reader must know of a value beyond its [`Value`], which the state hash covers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Form {
    Plain,
    /// From a RON text with these extensions.
    Ron(Extensions),
    /// The same, for the brackets that follow a name.
    Argument(Extensions),
    /// From a YAML text.
    Yaml,
    /// A name had nothing after it, not even a null.
    Omitted,
    Char,
    F32,
    /// YAML's `!!float`.
    F64,
    /// A list that is a byte string.
    Bytes,
    /// A list that is YAML's `!!binary`, which also serves as a string.
    Binary,
    /// The value that names the variant of an enum with `#[serde(tag)]`.
    Tag,
    /// An exact struct or map. Those of one type and variant have the same number in one process.
    /// It is 0 for one that serde writes entry by entry, with no name and no tag.
    Type(u64),
}

pub(super) type Pair = (Node, Node);

/// A text leaves much to the type that reads it. A serialised value, called *exact* here, says
/// what each part is, so that it can be merged and compared.
///
/// The state hash covers each variant's position, so a new one goes last.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Value {
    /// `()`, or YAML's null.
    Nothing,
    /// A number, a truth value or a word, without quotes.
    Bare(Arc<str>),
    Quoted(Arc<str>),
    List(Arc<[Node]>),
    Map(Arc<[Pair]>),
    /// `Name(..)` or `!Name`: a struct, a variant or `Some`. Only in a text.
    Named(Arc<str>, Arc<Node>),
    Tuple(Arc<[Node]>),
    /// Only in an exact tree, as are the next three.
    Struct(Arc<[Pair]>),
    /// A variant of an enum with `#[serde(tag)]`: a struct whose first field is the tag.
    Tagged(Arc<[Pair]>),
    Variant(&'static str, Arc<Node>),
    Some(Arc<Node>),
    /// What no type accepts.
    Spoiled,
    /// RON's `(x)`: a newtype, a tuple of one, or just `x`.
    Lone(Arc<Node>),
    /// RON's `2..6`: its text, and a map of its bounds.
    Range(Arc<str>, Arc<Node>),
}

/// What two keys of a map are compared by: `a`, `"a"` and the variant `a` are one key.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Key<'a> {
    Word(&'a str),
    Other(&'a Value),
}

pub(super) static NOTHING: Node = Node { at: None, value: Value::Nothing, form: Form::Omitted };

impl Node {
    /// Refuses a repeated key.
    pub fn map(at: At, pairs: Vec<Pair>) -> Outcome<Self> {
        let mut seen = HashSet::with_capacity(pairs.len());
        if let Some((key, _)) = pairs.iter().find(|(key, _)| !seen.insert(key.key())) {
            return Err(key.fault(format_args!("{} is given twice; keep one", key.describe())));
        }
        Ok(Value::Map(pairs.into()).at(at))
    }

    pub fn with(self, form: Form) -> Self {
        Self { form, ..self }
    }

    /// Without any parentheses that hold only this value.
    pub fn peeled(&self) -> &Self {
        match &self.value {
            Value::Lone(inner) => inner.peeled(),
            _ => self,
        }
    }

    pub fn word(&self) -> Option<&str> {
        match &self.peeled().value {
            Value::Bare(word) | Value::Quoted(word) | Value::Range(word, _) => Some(word),
            Value::Variant(name, payload) if payload.value == Value::Nothing => Some(name),
            _ => None,
        }
    }

    pub fn key(&self) -> Key<'_> {
        self.word().map_or(Key::Other(&self.peeled().value), Key::Word)
    }

    /// The pairs of a map or a struct. `()` has none.
    pub fn pairs(&self) -> Option<&[Pair]> {
        match &self.peeled().value {
            Value::Map(pairs) | Value::Struct(pairs) | Value::Tagged(pairs) => Some(pairs),
            Value::Nothing => Some(&[]),
            _ => None,
        }
    }

    /// The items of a list or a tuple. `()` has none.
    pub fn items(&self) -> Option<&[Node]> {
        match &self.peeled().value {
            Value::List(items) | Value::Tuple(items) => Some(items),
            Value::Nothing => Some(&[]),
            _ => None,
        }
    }

    /// A name and what goes with it: `Name`, `Name(..)`, `!Name ..` or `{Name: ..}`.
    pub fn variant(&self) -> Option<(&str, &Node)> {
        match &self.peeled().value {
            Value::Bare(name) | Value::Quoted(name) | Value::Range(name, _) => {
                Some((name, &NOTHING))
            }
            Value::Named(name, payload) => Some((name, payload)),
            Value::Variant(name, payload) => Some((name, payload)),
            _ => match self.pairs()? {
                [(name, payload)] => Some((name.word()?, payload)),
                _ => None,
            },
        }
    }

    /// Whether an exact value may be a struct. Inside a flattened or tagged variant, serde writes
    /// some as maps, though not as the collections do.
    pub fn may_be_struct(&self) -> bool {
        match &self.value {
            Value::Struct(_) | Value::Tagged(_) => true,
            Value::Map(pairs) => {
                let has_tag = pairs.first().is_some_and(|(_, value)| value.form == Form::Tag);
                let is_name = |(key, _): &Pair| matches!(key.value, Value::Quoted(_));
                (has_tag || self.form == Form::Type(0)) && pairs.iter().all(is_name)
            }
            _ => false,
        }
    }

    pub fn field(&self, name: &str) -> Option<&Node> {
        let (_, value) = self.pairs()?.iter().find(|(key, _)| key.word() == Some(name))?;
        Some(value)
    }

    /// Roughly the memory that it would take if it shared nothing.
    pub fn bytes(&self) -> usize {
        // Not `size_of`, so that the limit admits the same files in every version.
        const NODE: usize = 56;
        NODE + match &self.value {
            Value::Nothing | Value::Spoiled => 0,
            Value::Bare(text) | Value::Quoted(text) => text.len(),
            Value::List(items) | Value::Tuple(items) => items.iter().map(Self::bytes).sum(),
            Value::Map(pairs) | Value::Struct(pairs) | Value::Tagged(pairs) => {
                pairs.iter().map(|(key, value)| key.bytes() + value.bytes()).sum()
            }
            Value::Named(_, inner)
            | Value::Variant(_, inner)
            | Value::Some(inner)
            | Value::Lone(inner)
            | Value::Range(_, inner) => inner.bytes(),
        }
    }

    pub fn fault(&self, cause: impl std::fmt::Display) -> Fault {
        Fault::new(cause).at(self.at)
    }

    pub fn mismatch(&self, expected: impl std::fmt::Display) -> Fault {
        self.fault(format_args!("expected {expected}, found {}", self.describe()))
    }

    fn describe(&self) -> String {
        match &self.value {
            Value::Nothing | Value::Spoiled => "no value".into(),
            Value::Lone(inner) => inner.describe(),
            Value::Bare(word) | Value::Range(word, _) => format!("`{word:.60}`"),
            Value::Quoted(text) => format!("\"{text:.60}\""),
            Value::List(_) | Value::Tuple(_) => "a list".into(),
            Value::Map(_) | Value::Struct(_) | Value::Tagged(_) => "a map".into(),
            Value::Named(name, _) => format!("`{name:.60}(..)`"),
            Value::Variant(name, _) => format!("`{name}`"),
            Value::Some(_) => "`Some(..)`".into(),
        }
    }
}

impl Value {
    pub fn bytes(bytes: &[u8], at: Option<At>) -> Self {
        let byte = |byte: &u8| Node { at, ..Self::Bare(byte.to_string().into()).into() };
        Self::List(bytes.iter().map(byte).collect())
    }

    pub fn at(self, at: At) -> Node {
        Node { at: Some(at), value: self, form: Form::Plain }
    }
}

impl From<Value> for Node {
    fn from(value: Value) -> Self {
        Self { at: None, value, form: Form::Plain }
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        let in_step =
            |a: &[Pair], b: &[Pair]| a.iter().zip(b).all(|(a, b)| a.0.word() == b.0.word());
        match (&self.value, &other.value) {
            (Value::Map(a), Value::Map(b)) | (Value::Struct(a), Value::Struct(b))
                if !in_step(a, b) =>
            {
                sorted(a) == sorted(b)
            }
            (a, b) => a == b,
        }
    }
}

impl Eq for Node {}

impl Hash for Node {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        match &self.value {
            Value::Map(pairs) | Value::Struct(pairs) => {
                (discriminant(&self.value), sorted(pairs)).hash(hasher);
            }
            other => other.hash(hasher),
        }
    }
}

fn sorted(pairs: &[Pair]) -> Vec<&Pair> {
    let mut sorted = Vec::from_iter(pairs);
    sorted.sort_by_key(|(key, _)| key.word());
    sorted
}

pub(super) fn digest(value: impl Hash) -> u64 {
    let mut hasher = StableHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}

/// What a load may still use.
pub(super) struct Budget(Allowance);

impl Budget {
    /// Reading recurses, so the stack sets a bound that no option lifts.
    const DEEPEST: usize = 128;

    pub fn new(allowance: Allowance) -> Self {
        Self(Allowance { depth: allowance.depth.min(Self::DEEPEST), ..allowance })
    }

    pub fn spend(&mut self, bytes: usize) -> Outcome<()> {
        self.0.bytes = self.0.bytes.checked_sub(bytes).ok_or_else(|| Fault::new(TOO_LARGE))?;
        Ok(())
    }

    pub fn check_depth(&self, depth: usize) -> Outcome<()> {
        match depth <= self.0.depth {
            true => Ok(()),
            false => Err(Fault::new(format_args!("it nests deeper than {} levels", self.0.depth))),
        }
    }
}
