//! The lifetimes that a struct declares give its items no longer life.

use shoal_ecs::prelude::*;

struct Position(f32);

#[derive(QueryData)]
struct Forever(&'static mut Position);

#[derive(SystemParam)]
struct Lasting(Res<'static, Position>);

#[derive(Bundle)]
struct Borrowed<'a>(Option<&'a u8>);

fn twice(mut query: Query<Forever>, entity: Entity) {
    let first = query.get_mut(entity).unwrap();
    let second = query.get_mut(entity).unwrap();
    std::mem::swap(first.0, second.0);
}

fn main() {
    let local = 1;
    World::new().spawn(Borrowed(Some(&local)));
}
