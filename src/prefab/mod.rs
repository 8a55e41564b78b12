//! Entities and schedules defined in files.

mod error;

pub use error::PrefabError;
