//! What one attempt to read a value has been told to do, and what it notices on its way.

use std::{cell::RefCell, collections::HashMap, ptr};

use crate::prefab::tree::{Form, Node, Pair};

/// A node of the text, by its address.
pub(in crate::prefab) type Id = *const Node;

pub(in crate::prefab) fn id(node: &Node) -> Id {
    ptr::from_ref(node)
}

/// How to take a text that can be read in several ways.
#[derive(Clone, Copy, Default, PartialEq)]
pub(in crate::prefab) enum Style {
    /// As the format's own crate does.
    #[default]
    Native,
    /// Parentheses around one value mean nothing, and each format's numbers suit the other.
    Loose,
    /// As the crate does with its other options: RON's extensions, and YAML's `yes` and `no`.
    Extended,
    /// A word is a string, whatever it looks like.
    Text,
}

#[derive(Default)]
pub(in crate::prefab) struct Attempt {
    pub choices: Choices,
    pub notes: RefCell<Notes>,
}

#[derive(Clone, Default)]
pub(in crate::prefab) struct Choices {
    pub style: Style,
    pub restyled: HashMap<Id, Style>,
    /// Whether to merge, for each [`Guess`] that has been overruled.
    pub merged: HashMap<Id, bool>,
    /// Inherited fields to leave out of a struct, since they belong to a variant that is replaced.
    pub displaced: Vec<(Id, Node)>,
    pub aliases: Vec<Alias>,
    /// A value to present as something that no type accepts.
    pub spoiled: Option<Id>,
}

impl Choices {
    pub fn style_of(&self, node: &Node) -> Style {
        self.restyled.get(&id(node)).copied().unwrap_or(self.style)
    }

    /// Whether `node` must not inherit the field `key`.
    pub fn leaves_out(&self, node: &Node, key: &Node) -> bool {
        self.aliases.iter().any(|alias| alias.node == id(node) && key.word() == Some(alias.field))
            || self.displaced.iter().any(|(from, field)| *from == id(node) && field == key)
    }

    /// The field of which `key` is an alias.
    pub fn field_of(&self, node: &Node, key: &Node) -> Option<&'static str> {
        let is_it = |alias: &&Alias| alias.node == id(node) && alias.key == Some(id(key));
        self.aliases.iter().find(is_it).map(|alias| alias.field)
    }
}

/// A field that `node` gives under another `key`, so that the base must not supply it too.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::prefab) struct Alias {
    pub node: Id,
    pub field: &'static str,
    pub key: Option<Id>,
}

/// After a failure, these cover only the innermost value that failed.
#[derive(Default)]
pub(in crate::prefab) struct Notes {
    /// Values that were presented without knowing the type that wants them.
    pub untyped: Vec<(Id, Node)>,
    pub guesses: Vec<Guess>,
    pub flattened: Vec<Flattened>,
    pub alias: Option<Alias>,
    is_narrowed: bool,
}

impl Notes {
    pub(super) fn mark(&self) -> [usize; 3] {
        [self.untyped.len(), self.guesses.len(), self.flattened.len()]
    }

    pub(super) fn narrow_to(&mut self, [untyped, guesses, flattened]: [usize; 3]) {
        if !std::mem::replace(&mut self.is_narrowed, true) {
            self.untyped.drain(..untyped);
            self.guesses.drain(..guesses);
            self.flattened.drain(..flattened);
        }
    }
}

/// A map that serde buffers, which may be of its base's type or another variant of an untagged enum.
pub(in crate::prefab) struct Guess {
    pub node: Id,
    pub base: Node,
    pub is_merged: bool,
}

/// A struct that may have a flattened enum, and whose text may name another variant of it.
pub(in crate::prefab) struct Flattened {
    pub node: Id,
    /// The names of the fields that it only inherits.
    pub inherited: Vec<Node>,
}

impl Flattened {
    pub(super) fn new(node: &Node, base: &[Pair]) -> Option<Self> {
        let mut given: HashMap<_, _> =
            node.pairs()?.iter().map(|(key, value)| (key.key(), value)).collect();
        let (mut inherited, mut has_new_tag) = (Vec::new(), false);
        for (key, old) in base {
            match given.remove(&key.key()) {
                Some(new) => has_new_tag |= old.form == Form::Tag && old.key() != new.key(),
                None => inherited.push(key.clone()),
            }
        }
        (has_new_tag || !given.is_empty()).then(|| Self { node: id(node), inherited })
    }
}
