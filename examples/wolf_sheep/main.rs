//! The wolf_sheep example.

fn main() {}
