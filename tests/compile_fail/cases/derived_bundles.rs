//! The engine copies a bundle's fields out one by one, so each must be an aligned component that no
//! destructor of the struct will see again.

use std::rc::Rc;

use shoal_ecs::prelude::*;

#[derive(Bundle)]
struct Dropped<T>(T);

impl<T> Drop for Dropped<T> {
    fn drop(&mut self) {}
}

#[derive(Bundle)]
#[repr(C, packed(2))]
struct Packed(u8, u64);

#[derive(Bundle)]
enum Either {
    Left,
}

#[derive(Bundle)]
struct Shared(Rc<u8>);

#[derive(Bundle)]
struct Flattened(#[bundle(flatten)] u8);

#[derive(Bundle)]
struct Misspelt(#[bundle(nested)] (u8,));

#[derive(Bundle)]
#[bundle(flatten)]
struct Misplaced(u8);

fn main() {}
