//! The bestiary example.

fn main() {}
