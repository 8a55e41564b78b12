//! The login program.

fn main() {}
