//! The worlds that the checks run in.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};
use shoal_ecs::{ComponentConfig, Snapshot, Uid, prelude::*};

/// A component. Each `KIND` is a type of its own.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Pod, Zeroable, Serialize, Deserialize)]
#[repr(transparent)]
pub struct Number<const KIND: usize>(pub u32);

pub type Mass = Number<100>;
pub type Speed = Number<101>;
pub type Charge = Number<102>;
pub type Team = Number<103>;
/// Only a feature uses it.
type Elsewhere = Number<104>;

pub fn register<const KIND: usize>(world: &mut World) {
    world.register::<Number<KIND>>(&format!("Number{KIND}")).pod();
}

/// Something that a world uses, but not for the entities and types that a check is about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Feature {
    Sparse,
    PastLink,
    Link,
    Removed,
    Hook,
    Tracking,
    Uid,
    Group,
    /// A snapshot of the whole world is held.
    Snapshot,
}

impl Feature {
    pub const ALL: &[Self] = &[
        Self::Sparse,
        Self::PastLink,
        Self::Link,
        Self::Removed,
        Self::Hook,
        Self::Tracking,
        Self::Uid,
        Self::Group,
        Self::Snapshot,
    ];

    fn switch_on(self, world: &mut World) {
        let config = ComponentConfig::<Elsewhere>::new();
        let config = match self {
            Self::Sparse => config.sparse(),
            Self::Hook => config.on_add(|_, _, _| ()).on_remove(|_, _, _| ()),
            Self::Group => config.grouped(),
            _ => config,
        };
        world.configure(config).unwrap();
        let [child, parent] = [(); 2].map(|()| world.spawn((Elsewhere::default(),)));
        match self {
            Self::Link | Self::PastLink => world.link::<ChildOf>(child, parent).unwrap(),
            Self::Removed => _ = world.removals::<Elsewhere>("elsewhere"),
            Self::Tracking => world.track_changes::<Elsewhere>(),
            Self::Uid => world.insert_one(child, Uid(u64::MAX)).unwrap(),
            _ => {}
        }
        if self == Self::PastLink {
            world.unlink_targets::<ChildOf>(child);
        }
    }
}

#[derive(Clone, Copy)]
pub struct Setting {
    /// How many there are of whatever the check's axis counts.
    pub size: usize,
    pub feature: Option<Feature>,
}

pub struct Scene {
    pub world: World,
    pub entities: Vec<Entity>,
    _snapshot: Option<Snapshot>,
}

impl Setting {
    pub fn plain(size: usize) -> Self {
        Self { size, feature: None }
    }

    /// A world with the feature, and with the entities that `fill` spawns.
    pub fn scene(self, fill: impl FnOnce(&mut World) -> Vec<Entity>) -> Scene {
        let mut world = World::new();
        for register in
            [register::<100>, register::<101>, register::<102>, register::<103>, register::<104>]
        {
            register(&mut world);
        }
        self.feature.inspect(|feature| feature.switch_on(&mut world));
        let entities = fill(&mut world);
        let snapshot = (self.feature == Some(Feature::Snapshot)).then(|| world.snapshot().unwrap());
        Scene { world, entities, _snapshot: snapshot }
    }

    /// `size` entities in one archetype.
    pub fn bodies(self) -> Scene {
        self.scene(|world| spawn_bodies(world, self.size))
    }
}

pub fn body(index: usize) -> (Mass, Speed) {
    (Number(index as u32), Number(1))
}

pub fn spawn_bodies(world: &mut World, count: usize) -> Vec<Entity> {
    world.spawn_batch((0..count).map(body)).collect()
}

/// A number that looks random, and is the same in every run.
pub fn scrambled(number: usize) -> usize {
    let mixed = (number as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 33) as usize
}

pub fn shuffled(entities: &[Entity]) -> Vec<Entity> {
    let mut entities = entities.to_vec();
    (1..entities.len()).for_each(|last| entities.swap(last, scrambled(last) % (last + 1)));
    entities
}
