//! Saving a swarm, and carrying on from a save.

use std::path::Path;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use shoal_ecs::{Error, World};

use super::{
    rules::{
        agent::{Adult, Age, Energy, Genes, Position, Scout, Sick, Velocity},
        dice::Clock,
        habitat::{Contagion, Crowd, Fertility, Habitat, Pasture, Slopes, WorstCell},
    },
    systems::Census,
};

/// Names every type in the swarm's world, for saves, snapshots and the state hash.
pub fn register(world: &mut World) {
    world.register::<Position>("Position").pod();
    world.register::<Velocity>("Velocity").pod();
    world.register::<Energy>("Energy").pod();
    world.register::<Age>("Age").pod();
    world.register::<Genes>("Genes").pod();
    world.register::<Scout>("Scout").pod();
    world.register::<Adult>("Adult").pod();
    world.register::<Sick>("Sick").pod();
    world.register::<Habitat>("Habitat").pod();
    world.register::<Clock>("Clock").pod();
    world.register::<Census>("Census").pod();
    world.register::<Crowd>("Crowd").clone().serde();
    world.register::<Contagion>("Contagion").clone().serde();
    world.register::<Fertility>("Fertility").clone().serde();
    world.register::<Pasture>("Pasture").clone().serde();
    world.register::<Slopes>("Slopes").clone().serde();
    // Each step works it out anew before reading it.
    world.register_transient::<WorstCell>();
}

pub fn load(path: &Path) -> Result<World, Error> {
    let mut world = World::new();
    register(&mut world);
    world.load_file(path)?;
    world.insert_resource(WorstCell::default());
    Ok(world)
}

/// Stands in for serde's derives, since the benchmarks build `rules/` without serde.
macro_rules! serde_as_tuple {
    ($($grid:ident { $($field:tt: $value:ident),+ })*) => {$(
        impl Serialize for $grid {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                ($(&self.$field,)+).serialize(serializer)
            }
        }

        impl<'de> Deserialize<'de> for $grid {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let ($($value,)+) = Deserialize::deserialize(deserializer)?;
                Ok(Self { $($field: $value),+ })
            }
        }
    )*};
}

serde_as_tuple! {
    Crowd { 0: counts }
    Contagion { 0: counts }
    Fertility { 0: rates }
    Pasture { food: stock, rations: shares }
    Slopes { 0: slopes }
}
