//! Structural changes: spawning and despawning, and adding and removing components.

mod announcements;
pub(super) mod bulk;
mod despawn;
pub(super) mod edges;
pub(super) mod edit;
pub(super) mod hooks;
#[cfg(feature = "save")]
mod mirror;
pub(super) mod par_spawn;
pub(super) mod spawn;
