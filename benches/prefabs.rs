//! Loading and spawning prefabs.

fn main() {}
