//! Prefabs and their reloading.
