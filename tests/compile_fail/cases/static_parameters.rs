//! A system cannot ask for a borrow that outlives its run.

use shoal_ecs::prelude::*;

fn hoard(_: Query<'static, &u8>) {}

fn main() {
    Schedule::new().add(hoard);
}
