//! The boids example.

fn main() {}
