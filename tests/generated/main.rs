//! Seeded properties over a family of serde types.

mod family;
mod hashes;
mod prefabs;
mod saves;
