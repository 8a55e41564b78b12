//! The dungeon program.

fn main() {}
