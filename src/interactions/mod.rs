//! The ways in which entities and systems act on each other.

pub(crate) mod events;
pub(crate) mod relations;
