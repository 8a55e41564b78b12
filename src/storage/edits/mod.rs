//! Spawning, moving and removing rows, one at a time or many at once.

pub(super) mod bulk;
pub(super) mod handover;
#[cfg(feature = "save")]
mod mirror;
pub(super) mod moves;
pub(super) mod par_spawn;
mod reorder;
mod shared_spawns;
pub(super) mod shared_streaks;
pub(super) mod simple_move;
pub(super) mod streaks;
pub(super) mod transition;
