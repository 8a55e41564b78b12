//! Structural changes: spawning and despawning, and adding and removing components.

pub(super) mod bulk;
mod despawn;
pub(super) mod edges;
pub(super) mod edit;
#[cfg(feature = "save")]
mod mirror;
pub(super) mod observers;
pub(super) mod par_spawn;
pub(super) mod spawn;
