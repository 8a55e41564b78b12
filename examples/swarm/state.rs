//! The swarm's world: how it starts, and a checksum of what it has become.

use bytemuck::Pod;
use shoal_ecs::{Error, WorldOptions, prelude::*};

use super::{
    rules::{
        agent::{self, Adult, Age, Energy, Genes, Position, Scout, Sick, Velocity},
        dice::{Clock, Purpose},
        habitat::{Contagion, Crowd, Fertility, Habitat, Pasture, Slopes, WorstCell},
    },
    systems::Census,
};

/// A world of `agents` founders, with every resource that the schedule needs.
pub fn build_world(agents: u32, seed: u64, options: WorldOptions) -> World {
    let (habitat, clock) = (Habitat::for_population(agents), Clock { seed, step: 0 });
    let mut world = World::with_options(options);
    world.insert_resource(habitat);
    world.insert_resource(clock);
    world.insert_resource(Census::default());
    world.insert_resource(Crowd(vec![0; habitat.cells()]));
    world.insert_resource(Contagion(vec![0; habitat.cells()]));
    world.insert_resource(WorstCell::default());
    world.insert_resource(Fertility::new(habitat, clock.dice(Purpose::Terrain)));
    world.insert_resource(Pasture::bare(habitat));
    world.insert_resource(Slopes::level(habitat));

    // One batch for each archetype, so that rows are written where they stay.
    let dice = clock.dice(Purpose::Founding);
    let founders = |scout: bool, adult: bool| {
        (0..agents).map(move |index| agent::founder(index, habitat, dice)).filter(
            move |&(.., age, genes)| genes.is_scout() == scout && agent::is_grown(age) == adult,
        )
    };
    world.spawn_batch(founders(false, false));
    world.spawn_batch(founders(false, true).map(|body| body.and((Adult,))));
    world.spawn_batch(founders(true, false).map(|body| body.and((Scout,))));
    world.spawn_batch(founders(true, true).map(|body| body.and((Scout, Adult))));
    world
}

/// A hash of every id and component in iteration order, and of the resources that steps carry over.
pub fn checksum(world: &World) -> Result<u64, Error> {
    let mut hash = Checksum(0);
    let agents = world.query::<(
        Entity,
        (&Position, &Velocity, &Energy, &Age, &Genes),
        (Has<Scout>, Has<Adult>, Option<&Sick>),
    )>();
    for (entity, (position, velocity, energy, age, genes), (scout, adult, sick)) in agents {
        hash.add(&entity.to_bits()).add(position).add(velocity).add(energy).add(age).add(genes);
        hash.add(&[scout, adult, sick.is_some()].map(u8::from));
        hash.add(&sick.map_or(0, |sick| sick.steps_left));
    }
    hash.add(world.resource::<Clock>()?).add(world.resource::<Census>()?);
    for food in &world.resource::<Pasture>()?.food {
        hash.add(food);
    }
    Ok(hash.0)
}

/// The standard hasher may change between Rust releases, and a checksum must not.
struct Checksum(u64);

impl Checksum {
    #[inline]
    fn add(&mut self, value: &impl Pod) -> &mut Self {
        for bytes in bytemuck::bytes_of(value).chunks(8) {
            let mut word = [0; 8];
            word[..bytes.len()].copy_from_slice(bytes);
            let mixed = (self.0 ^ u64::from_le_bytes(word)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            self.0 = mixed ^ mixed >> 29;
        }
        self
    }
}
