//! The ways in which entities and systems act on each other.

pub(crate) mod events;
mod params;
pub(crate) mod relations;
