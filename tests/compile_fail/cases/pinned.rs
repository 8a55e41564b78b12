//! Pinned values that would leave their thread, or outlive their loan.

use std::{rc::Rc, thread};

use shoal_ecs::{Pinned, PinnedValues, prelude::*};

fn container_on_another_thread(values: PinnedValues) {
    thread::spawn(move || drop(values));
}

fn parameter_on_another_thread(number: Pinned<u8>) {
    thread::scope(|scope| _ = scope.spawn(move || drop(number)));
}

fn shared_with_a_parallel_loop(shared: Pinned<Rc<u8>>, mut query: Query<&u8>) {
    query.par_for_each(|_| drop(Rc::clone(&shared)));
}

fn kept_past_its_run(shared: Pinned<'_, Rc<u8>>) -> Pinned<'static, Rc<u8>> {
    shared
}

fn kept_past_its_scope(world: &mut World) {
    let _ = world.pinned_scope(|_, shared: &mut Rc<u8>| shared);
}

fn used_while_it_is_lent(world: &mut World, mut values: PinnedValues) {
    world.with_pinned(&mut values, |_| values.remove::<Rc<u8>>());
}

fn main() {}
