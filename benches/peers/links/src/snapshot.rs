//! A snapshot after one link of a million has changed, against one after a component has.

use shoal_ecs::{Entity, Snapshot, World, WorldOptions};
use workloads::Trial;

use crate::{
    Contenders,
    network::{Knows, Load, nodes},
};

struct History {
    world: World,
    nodes: Vec<Entity>,
    latest: Snapshot,
    random: fastrand::Rng,
    /// The entity that was changed last, and the one that it now links to or holds the index of.
    change: [Entity; 2],
}

impl History {
    /// Each entity has one target.
    fn new(options: WorldOptions) -> Self {
        let ((mut world, nodes), mut random) = (nodes(options), fastrand::Rng::with_seed(1));
        let links = nodes.iter().map(|&source| (source, nodes[random.usize(..nodes.len())]));
        world.link_batch::<Knows>(links).unwrap();
        Self { latest: world.snapshot().unwrap(), world, nodes, random, change: [Entity::DEAD; 2] }
    }

    fn step(&mut self, change: fn(&mut World, [Entity; 2])) {
        self.change = [(); 2].map(|()| self.nodes[self.random.usize(..self.nodes.len())]);
        change(&mut self.world, self.change);
        self.latest = self.world.snapshot().unwrap();
    }

    /// Spoils the changed entity, and sees whether the snapshot brings the change back.
    fn faults(&mut self, holds: fn(&World, [Entity; 2]) -> bool) -> f64 {
        self.world.despawn(self.change[0]).unwrap();
        self.world.restore(&self.latest).unwrap();
        let has_all = self.world.relations::<Knows>().len() == self.nodes.len();
        f64::from(!(has_all && holds(&self.world, self.change)))
    }
}

pub fn contenders(options: WorldOptions) -> Contenders {
    let shoal = Trial::new(History::new(options), |history| {
        history.faults(|world, [one, other]| world.relations::<Knows>().targets(one).eq([other]))
    })
    .way("unlink and link", |history| {
        history.step(|world, [one, other]| {
            world.unlink_targets::<Knows>(one);
            world.link::<Knows>(one, other).unwrap();
        });
    });
    let component = Trial::new(History::new(options), |history| {
        history
            .faults(|world, [one, other]| world.get::<Load>(one).unwrap().0 == other.index() as f32)
    })
    .way("get_mut", |history| {
        history.step(|world, [one, other]| {
            world.get_mut::<Load>(one).unwrap().0 = other.index() as f32
        });
    });
    vec![("shoal", shoal.boxed()), ("component", component.boxed())]
}
