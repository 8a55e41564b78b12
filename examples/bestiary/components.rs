//! What a monster can be made of.

use serde::{Deserialize, Serialize};
use shoal_ecs::World;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub x: f32,
    pub y: f32,
    pub z: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Health {
    pub current: u32,
    pub max: u32,
}

impl Default for Health {
    fn default() -> Self {
        Self { current: 10, max: 10 }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AiController {
    pub behavior_tree: String,
    pub aggro_range: f32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FlightCapability {
    pub max_altitude: f32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LootTable {
    pub drops: Vec<Loot>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loot {
    pub item: String,
    pub chance: f32,
}

pub fn register(world: &mut World) {
    world.register::<Position>("Position").prefab();
    world.register::<Health>("Health").prefab();
    world.register::<AiController>("AIController").prefab();
    world.register::<FlightCapability>("FlightCapability").prefab();
    world.register::<LootTable>("LootTable").prefab();
}
