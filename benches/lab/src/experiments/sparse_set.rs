//! The same work in shipyard, an ECS that keeps each component in a sparse set.

use std::hint::black_box;

use shipyard::{Component, EntityId, Get, IntoIter, View, ViewMut, World, track::Untracked};

use super::Churn;
use crate::{
    bodies::*,
    case::{Trial, trial},
};

macro_rules! components {
    ($($name:ty),*) => {
        $(impl Component for $name {
            type Tracking = Untracked;
        })*
    };
}

components!(Transform, Position, Rotation, Velocity);

fn bodies() -> (World, Vec<EntityId>) {
    let mut world = World::new();
    let ids = world.bulk_add_entity((0..BODIES).map(|_| BODY)).collect();
    (world, ids)
}

pub fn sweep(churn: &[Churn]) -> Box<dyn Trial> {
    let (mut world, mut ids) = bodies();
    for change in churn {
        match change {
            Churn::Replace(places) => {
                places.iter().for_each(|&place| assert!(world.delete_entity(ids[place])));
                places.iter().for_each(|&place| ids[place] = world.add_entity(BODY));
            }
            Churn::LoseAndRegainVelocity(places) => {
                places.iter().for_each(|&place| world.delete_component::<(Velocity,)>(ids[place]));
                places.iter().for_each(|&place| world.add_component(ids[place], (SPEED,)));
            }
        }
    }
    trial(
        world,
        |world| {
            let dt = black_box(DT);
            world.run(|mut positions: ViewMut<Position>, velocities: View<Velocity>| {
                (&mut positions, &velocities).iter().for_each(|(p, v)| p.advance(v, dt));
            });
        },
        |world| world.run(|positions: View<Position>| assert_advanced(positions.iter())),
    )
}

pub fn gets() -> Box<dyn Trial> {
    let (world, ids) = bodies();
    let ids = shuffled(ids);
    lookups(world, move |world| {
        world.run(|all: View<Position>| ids.iter().map(|&id| all.get(id).unwrap().0[0]).sum())
    })
}
