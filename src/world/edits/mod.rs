//! Structural changes: spawning and despawning, and adding and removing components.

pub(super) mod bulk;
#[cfg(feature = "prefab")]
pub(super) mod clones;
pub(super) mod edges;
pub(super) mod edit;
pub(super) mod observers;
pub(super) mod spawn;
pub(super) mod transfer;
