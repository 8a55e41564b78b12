//! Functions that are not systems, conditions or labels.

use std::cell::Cell;

use shoal_ecs::prelude::*;

struct A(u32);

fn bare_component(_: &A) {}
fn world_beside_a_query(_: &mut World, _: Query<&A>) {}
fn shared_world(_: &World) {}
fn resource_that_is_not_sync(_: Res<Cell<u8>>) {}
fn returns_a_number() -> u32 {
    0
}
fn sound() {}

fn main() {
    let mut schedule = Schedule::new();
    schedule.add(bare_component);
    schedule.add(world_beside_a_query);
    schedule.add(shared_world);
    schedule.add(resource_that_is_not_sync);
    schedule.add(returns_a_number);
    schedule.add(sound.run_if(sound));
    schedule.add(sound.after(A(0)));
}
