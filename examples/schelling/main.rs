//! The schelling example.

fn main() {}
