//! A program that does not use Shoal.

fn main() {}
