//! A small world with something of every kind that a delta holds, and the days that the fixtures
//! record. The fuzz target `load_save` includes this file.

use serde::{Deserialize, Serialize};
use shoal_ecs::{
    ComponentConfig, Describe, LoadLimits, Relation, Replica, SaveFormat, Uid, WorldOptions,
    prelude::*,
};

#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Position(pub [f32; 2]);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Name(pub String);

/// Sparse and switchable.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hunts(pub Entity);

/// Only the tagged form can hold it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Mood {
    Level(u8),
    Word(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Weather {
    pub rain: u8,
}

pub struct Owes;

impl Relation for Owes {
    const MANY_TARGETS: bool = true;
}

pub fn blank() -> World {
    blank_with(WorldOptions::new().chunk_rows(4))
}

pub fn blank_with(options: WorldOptions) -> World {
    let mut world = World::with_options(options);
    world.configure(ComponentConfig::<Hunts>::new().sparse().switchable()).unwrap();
    world.register::<Position>("Position").pod().described_as(<[f32; 2]>::description());
    world.register::<Name>("Name").clone().frozen().serde();
    world.register::<Hunts>("Hunts").copy().serde();
    world.register::<Mood>("Mood").clone().serde();
    world.register::<Weather>("Weather").clone().frozen().serde();
    world.register_relation::<Owes>("Owes");
    world
}

/// Takes a blank world through three days, and calls `at_dusk` after each.
pub fn live(world: &mut World, mut at_dusk: impl FnMut(&mut World)) {
    let villager =
        |n: u8| (Position([n.into(), 0.5]), Name(format!("villager {n}")), Uid(n.into()));
    let all = Vec::from_iter(world.spawn_batch((0..6).map(villager)));
    for &debtor in &all[1..] {
        world.link::<ChildOf>(debtor, all[0]).unwrap();
        world.link_batch::<Owes>([(debtor, all[0], 2.5), (debtor, all[1], 1.0)]).unwrap();
    }
    world.insert(all[1], (Hunts(all[2]), Mood::Level(3))).unwrap();
    world.insert_one(all[2], Hunts(all[1])).unwrap();
    world.insert_resource(Weather { rain: 1 });
    world.insert_resource(7_u64);
    at_dusk(world);

    let first_day = world.snapshot().unwrap();
    world.despawn(all[3]).unwrap();
    world.despawn(all[4]).unwrap();
    let stranger = world.spawn((Mood::Word("lost".into()),));
    world.link::<Owes>(stranger, all[0]).unwrap();
    world.remove_one::<Hunts>(all[1]).unwrap();
    world.set_enabled::<Hunts>(all[2], false).unwrap();
    world.remove_resource::<u64>().unwrap();
    at_dusk(world);

    world.restore(&first_day).unwrap();
    world.remove_one::<Name>(all[0]).unwrap();
    world.get_mut::<Position>(all[5]).unwrap().0[1] = -1.0;
    world.set_link_weight::<Owes>(all[2], all[0], 4.0).unwrap();
    world.resource_mut::<Weather>().unwrap().rain = 9;
    at_dusk(world);
}

/// The delta of each day, as version 1 of the format has it.
pub const FIXTURES: [&[u8]; 3] = [
    include_bytes!("fixtures/version-1-day-0.delta"),
    include_bytes!("fixtures/version-1-day-1.delta"),
    include_bytes!("fixtures/version-1-day-2.delta"),
];

/// A replica that has had some of the fixtures, for trying bytes that may be anything.
pub struct Trial {
    days: usize,
    replica: Replica,
    hash: u64,
}

impl Trial {
    pub fn after(days: usize) -> Self {
        // Shallow, so that whatever it takes is within what a save can hold.
        let options = WorldOptions::new().chunk_rows(4).load_limits(LoadLimits::new().depth(24));
        let mut replica = Replica::new(blank_with(options));
        FIXTURES[..days].iter().for_each(|delta| replica.apply(delta).unwrap());
        Self { days, hash: replica.world().state_hash().unwrap(), replica }
    }

    /// A refusal must leave the replica as it was, and a success must give a valid world that
    /// survives a save. Returns whether it was a success, after which it starts afresh.
    pub fn attempt(&mut self, delta: &[u8]) -> bool {
        if let Err(error) = self.replica.apply(delta) {
            assert_eq!(
                self.replica.world().state_hash().unwrap(),
                self.hash,
                "changed despite: {error}"
            );
            return false;
        }
        let mut world = std::mem::replace(self, Self::after(self.days)).replica.into_world();
        world.validate().unwrap();
        let (mut save, mut again) = (Vec::new(), blank());
        world.save(SaveFormat::Binary, &mut save).unwrap();
        again.load(&save).unwrap();
        assert_eq!(again.state_hash().unwrap(), world.state_hash().unwrap());
        world.clear();
        world.validate().unwrap();
        true
    }
}
