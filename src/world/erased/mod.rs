//! The world for tools and add-ons, which know its types only by id or by name.

mod builder;
mod bytes;
mod read;
mod rows;
mod take;
mod transfer;
mod write;

pub use builder::EntityBuilder;
pub(crate) use rows::{HookCommands, RowWriter};
pub(crate) use write::as_sources;
