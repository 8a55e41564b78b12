//! Values that would reach a thread where they do not belong.

use std::{cell::Cell, rc::Rc};

use shoal_ecs::prelude::*;

fn component_that_is_not_sync(world: &mut World) {
    world.spawn((Cell::new(0u8),));
}

fn resource_that_is_not_send(world: &mut World) {
    world.insert_resource(Rc::new(0u8));
}

fn shared_resource_that_is_not_sync(world: &World) {
    world.resource::<Cell<u8>>().unwrap();
}

fn command_that_is_not_send(commands: &mut CommandBuffer, shared: Rc<u8>) {
    commands.run(move |_| drop(shared));
}

fn parallel_loop_over_a_cell(mut query: Query<&u8>, last: &Cell<u8>) {
    query.par_for_each(|value| last.set(*value));
}

fn main() {}
