//! A step of the `boids` example, against the same rules in hecs and rayon with a spatial crate.
//!
//! Every side starts from the same birds, in rows sorted by place.

mod check;
mod peer;
#[path = "../../../../examples/boids/rules.rs"]
mod rules;
#[path = "../../../../examples/boids/systems.rs"]
pub mod systems;

use shoal_ecs::{Entity, Schedule, World, WorldOptions};
use workloads::Contender;

use crate::{
    check::{Checked, Flock},
    peer::{FlatSpatial, Kiddo, Peer},
    systems::Bird,
};

const BIRDS: u32 = 1_000_000;

pub fn contenders(options: WorldOptions) -> Vec<(&'static str, Box<dyn Contender>)> {
    let mut shoal = Shoal(systems::build_world(BIRDS, 1, options), systems::schedule());
    shoal.step();
    let sorted: Vec<Bird> = shoal.0.query::<&Bird>().iter().copied().collect();
    vec![
        ("shoal", Box::new(Checked("Space", shoal))),
        ("hecs", Box::new(Checked("kiddo", Peer::<Kiddo>::new(&sorted)))),
        ("hecs", Box::new(Checked("flat_spatial, 15", Peer::<FlatSpatial<15>>::new(&sorted)))),
        ("hecs", Box::new(Checked("flat_spatial, 20", Peer::<FlatSpatial<20>>::new(&sorted)))),
        ("hecs", Box::new(Checked("flat_spatial, 30", Peer::<FlatSpatial<30>>::new(&sorted)))),
    ]
}

struct Shoal(World, Schedule);

impl Flock for Shoal {
    fn step(&mut self) {
        self.1.run(&mut self.0).unwrap();
    }

    fn birds(&mut self) -> Vec<Bird> {
        let mut birds = Vec::from_iter(self.0.query::<(Entity, &Bird)>());
        birds.sort_unstable_by_key(|(entity, _)| *entity);
        birds.into_iter().map(|(_, bird)| *bird).collect()
    }
}
