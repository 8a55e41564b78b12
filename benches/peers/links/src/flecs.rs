//! The hierarchy in flecs, by a cached `cascade` query.

use flecs_ecs::prelude::*;
use workloads::{Contender, Trial};

use crate::hierarchy::{DRIFT, Point, error, grow, sum};

#[derive(Component)]
struct Root;

#[derive(Component)]
struct Offset(Point);

#[derive(Component)]
struct Place(Point);

pub fn hierarchy() -> Box<dyn Contender> {
    let mut world = World::new();
    grow(
        &mut world,
        |world| world.entity().add(Root).set(Offset([0.0; 3])).set(Place([0.0; 3])).id(),
        |world, parent, offset| {
            world.entity().child_of(parent).set(Offset(offset)).set(Place([0.0; 3])).id()
        },
    );
    let roots = world.query::<&mut Place>().with(Root).set_cached().build();
    let nodes = world
        .query::<(&Offset, &Place, &mut Place)>()
        .term_at(1)
        .parent()
        .cascade()
        .set_cached()
        .build();
    Trial::new((roots, nodes, 0, world), |(.., steps, world)| {
        let mut places = Vec::new();
        world.each::<&Place>(|place| places.push(place.0));
        error(places.into_iter(), *steps)
    })
    .way("cascade", |(roots, nodes, steps, _)| {
        roots.each(|place| place.0 = sum(&place.0, &DRIFT));
        nodes.each(|(offset, parent, place)| place.0 = sum(&parent.0, &offset.0));
        *steps += 1;
    })
    .boxed()
}
