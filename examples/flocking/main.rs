//! The flocking example.

fn main() {}
