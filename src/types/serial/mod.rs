//! Values through serde, in the two binary forms that saves and hashes use.
//!
//! The *packed* form is postcard's: only the data, with no names or types. A [`Shape`], kept once
//! for many values, says what those bytes mean. The *tagged* form says it inside each value, for
//! types whose values have no one shape, such as untagged enums.
//!
//! One serializer (`calls`) and one deserializer (`reader`) serve both, so that little code is
//! compiled for each of a program's types.

mod calls;
mod entity;
mod fault;
mod inventor;
mod leaf;
mod outline;
mod reader;
mod renumbering;
mod shape;
mod signature;
mod tagged;
mod trees;

use serde::Serialize;

use self::calls::{Listener, tell};
pub(crate) use self::{
    calls::Manner,
    entity::{EntityMap, parse as parse_entity, with_map, without_map},
    fault::{Fault, Outcome, TOO_DEEP, TOO_LARGE},
    inventor::Inventor,
    outline::{Outline, first_difference},
    reader::{Form, Input, OutermostNames, Reader, retag},
    renumbering::Renumbering,
    shape::{Recorder, Shape},
    signature::Signature,
    tagged::{TaggedWriter, UNREADABLE},
    trees::tree_of,
};

/// How much memory and depth of nesting a decoder may still use.
#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    pub bytes: usize,
    pub depth: usize,
}

impl Allowance {
    pub fn most_of_size(self, size: usize) -> usize {
        self.bytes / size.max(1)
    }
}

/// A value of any type that serde can write.
pub(crate) trait Value {
    /// Tells `listener` each call that the value makes.
    fn tell(&self, listener: &mut dyn Listener, manner: Manner) -> Outcome<()>;

    /// [`tell`](Self::tell), compiled apart because it runs for every value of a save or a hash.
    fn sign(&self, signature: &mut Signature, manner: Manner) -> Outcome<()>;

    /// Appends the packed form. Returns `false` if it has none, and may have appended a part then.
    fn pack(&self, bytes: &mut Vec<u8>) -> bool;

    fn to_ron(&self) -> ron::Result<String>;
}

impl<T: Serialize> Value for T {
    fn tell(&self, listener: &mut dyn Listener, manner: Manner) -> Outcome<()> {
        tell(self, listener, manner)
    }

    fn sign(&self, signature: &mut Signature, manner: Manner) -> Outcome<()> {
        tell(self, signature, manner)
    }

    fn pack(&self, bytes: &mut Vec<u8>) -> bool {
        leaf::pack(self, bytes).is_ok()
    }

    fn to_ron(&self) -> ron::Result<String> {
        ron::to_string(self)
    }
}
