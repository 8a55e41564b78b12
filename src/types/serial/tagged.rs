//! The tagged form: a byte before each part of a value says what it is.
//!
//! The tags are part of the save format and of the state hash.

use super::{
    Manner, Outcome, Value,
    calls::{Call, Listener},
    leaf::{Leaf, LeafKind, malformed, put, take},
};

// A leaf's tag is the number of its kind.
const NONE: u8 = 32;
const SOME: u8 = 33;
const VARIANT: u8 = 34;
const LIST: u8 = 35;
const MAP: u8 = 36;
const TUPLE: u8 = 37;
const STRUCT: u8 = 38;
pub(super) const END: u8 = 39;
const NAMED: u8 = 40;
const NEWTYPE: u8 = 41;

/// A value that no ordinary type accepts: bytes that are not text, in a list in an option.
pub(crate) const UNREADABLE: &[u8] = &[SOME, LIST, LeafKind::Bytes as u8, 1, 0xFF, NONE, END];

#[derive(Clone, Copy)]
pub(super) enum Token<'a> {
    Leaf(Leaf<'a>),
    None,
    Some,
    Variant(&'a str),
    List,
    Map,
    Tuple,
    /// As a map, whose keys are text.
    Struct,
    End,
    /// The name of the type of the value that follows.
    Label(&'a str),
}

impl<'a> Token<'a> {
    pub fn take(bytes: &mut &'a [u8]) -> Outcome<Self> {
        Ok(match take(bytes)? {
            NONE => Self::None,
            SOME => Self::Some,
            VARIANT => Self::Variant(take::<(u32, &str)>(bytes)?.1),
            LIST => Self::List,
            MAP => Self::Map,
            TUPLE => Self::Tuple,
            STRUCT => Self::Struct,
            END => Self::End,
            NAMED | NEWTYPE => Self::Label(take(bytes)?),
            tag => {
                let kind = LeafKind::ALL.get(usize::from(tag)).ok_or_else(malformed)?;
                Self::Leaf(Leaf::take(*kind, bytes)?)
            }
        })
    }
}

pub(crate) struct TaggedWriter {
    bytes: Vec<u8>,
    has_labels: bool,
}

impl TaggedWriter {
    /// Writes what is needed to read a value.
    pub fn for_reading() -> Self {
        Self { bytes: Vec::new(), has_labels: false }
    }

    /// Also writes the names of types, so that two values have the same bytes only if they make
    /// the same calls.
    pub fn for_comparing() -> Self {
        Self { bytes: Vec::new(), has_labels: true }
    }

    pub fn write(&mut self, value: &dyn Value, manner: Manner) -> Outcome<&[u8]> {
        self.bytes.clear();
        value.tell(self, manner).map(|()| &*self.bytes)
    }

    pub(super) fn variant(&mut self, index: u32, name: &str) {
        put((VARIANT, index, name), &mut self.bytes);
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }
}

impl Listener for TaggedWriter {
    fn hear(&mut self, call: Call<'_>) -> Outcome<()> {
        let bytes = &mut self.bytes;
        match call {
            Call::Leaf(leaf) => {
                bytes.push(leaf.kind() as u8);
                leaf.put(bytes);
            }
            Call::Entity(text) => put((LeafKind::Str as u8, text), bytes),
            Call::Field(name) => put((LeafKind::Str as u8, name), bytes),
            Call::Variant(index, name) => self.variant(index, name),
            Call::Named { name, .. } if self.has_labels => put((NAMED, name), bytes),
            Call::Newtype(name) if self.has_labels => put((NEWTYPE, name), bytes),
            Call::None => bytes.push(NONE),
            Call::Some => bytes.push(SOME),
            Call::List => bytes.push(LIST),
            Call::Map | Call::OpenMap => bytes.push(MAP),
            Call::Tuple => bytes.push(TUPLE),
            Call::Struct => bytes.push(STRUCT),
            Call::End | Call::EndItems => bytes.push(END),
            Call::Named { .. } | Call::Newtype(_) | Call::Item | Call::SkippedField => {}
        }
        Ok(())
    }
}
