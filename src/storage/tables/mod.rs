//! Rows in chunks, their marks, and finding the row of an entity.

pub(super) mod archetype;
pub(super) mod filling;
pub(super) mod locations;
pub(super) mod marks;
pub(super) mod rows;
pub(super) mod slot_index;
pub(super) mod sparse;
pub(super) mod table;
