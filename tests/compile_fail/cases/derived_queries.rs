//! A field that is not query data is named, and a struct that writes is not read-only.

use shoal_ecs::prelude::*;

struct Position(f32);

#[derive(QueryData)]
struct Owned(Position);

#[derive(QueryData)]
struct Filtered(With<Position>);

#[derive(QueryData)]
struct Moving<'a>(&'a mut Position);

#[derive(QueryData)]
struct Outer<'a>(Option<Moving<'a>>);

#[derive(SystemParam)]
struct Plain<'w>(Commands<'w>, Position);

fn main() {
    World::new().query::<Outer>();
}
