//! A world with one component of every kind.

use std::{alloc::Layout, collections::BTreeMap};

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};
use shoal_ecs::{
    ComponentConfig, Describe, Description, Error, Relation, WorldOptions, prelude::*,
};

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Describe)]
#[repr(C)]
pub struct Position {
    pub x: f32,
    pub y: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Describe)]
pub enum Mood {
    Calm = 3,
    Angry = 300,
}

/// It has padding, and not all bytes are a value.
#[derive(Clone, Copy, Debug, PartialEq, Describe)]
pub struct Mind {
    pub awake: bool,
    pub moods: [Mood; 2],
    pub foe: Entity,
    pub home: Position,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Errand {
    Rest,
    Visit { whom: Entity, gifts: Vec<String> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diary {
    pub errand: Option<Errand>,
    pub debts: BTreeMap<Entity, u128>,
}

/// Sparse and switchable.
#[derive(Clone, Copy, Debug, PartialEq, Describe)]
pub struct Poison(pub u8);

/// Immutable.
#[derive(Clone, Copy, Debug, PartialEq, Describe)]
pub struct Born(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Describe)]
pub struct Boss;

/// It has only bytes.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Seal(pub [u8; 2]);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Weather {
    pub rain: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Describe)]
pub struct Shout(pub Entity);

pub struct Likes;

impl Relation for Likes {
    const MANY_TARGETS: bool = true;
}

/// The run-time component `rune`: a `power` and an `owner`, with two bytes between them.
pub fn rune() -> Description {
    let fields = [("power", 0, u16::description()), ("owner", 4, Entity::description())];
    Description::of_struct(Layout::new::<[u32; 3]>(), fields).unwrap()
}

pub fn blank() -> World {
    let mut world = World::with_options(WorldOptions::new().chunk_rows(4));
    world.register::<Position>("Position").pod().described();
    world.register::<Mind>("Mind").described();
    world.register::<Diary>("Diary").clone().serde();
    world.register::<Poison>("Poison").described();
    world.register::<Born>("Born").described();
    world.register::<Boss>("Boss").described();
    world.register::<Seal>("Seal").pod();
    world.register::<Weather>("Weather").clone().serde();
    world.register::<Shout>("Shout").described();
    world.register_relation::<Likes>("Likes");
    world.configure(ComponentConfig::<Poison>::new().sparse().switchable()).unwrap();
    world.configure(ComponentConfig::<Born>::new().immutable()).unwrap();
    world.configure(ComponentConfig::described("rune", rune())).unwrap();
    world
}

pub fn mind(foe: Entity) -> Mind {
    Mind { awake: true, moods: [Mood::Calm, Mood::Angry], foe, home: Position { x: 0.5, y: -1.0 } }
}

/// Its entities are `0v1` to `11v1`. The first is the hero, the second the ogre.
pub fn zoo() -> (World, Vec<Entity>) {
    let mut world = blank();
    let place = |n: u32| (Position { x: n as f32, y: 2.0 }, Born(n));
    let mut all: Vec<_> = world.spawn_batch((0..11).map(place)).collect();
    all.push(world.spawn(()));
    let (hero, ogre) = (all[0], all[1]);
    let errand = Some(Errand::Visit { whom: ogre, gifts: vec!["club".into()] });
    world
        .insert(hero, (Diary { errand, debts: [(ogre, u128::MAX)].into() }, Seal([1, 2])))
        .unwrap();
    world.insert(ogre, (mind(hero), Boss, Poison(2))).unwrap();
    world.insert_one(all[5], Poison(5)).unwrap();
    world.set_enabled::<Poison>(ogre, false).unwrap();
    let rune = world.component_id_by_name("rune").unwrap();
    world.insert_bytes(hero, &[(rune, bytemuck::bytes_of(&[7, ogre.index(), 1]))]).unwrap();
    world.link::<ChildOf>(ogre, hero).unwrap();
    world.link::<Likes>(hero, all[7]).unwrap();
    world.link::<Likes>(hero, ogre).unwrap();
    world.link::<Likes>(all[3], ogre).unwrap();
    world.insert_resource(Weather { rain: 0.25 });
    world.send(Shout(hero));
    (world, all)
}

pub fn id(world: &World, name: &str) -> shoal_ecs::ComponentId {
    world.component_id_by_name(name).unwrap()
}

#[track_caller]
pub fn assert_says<T>(result: Result<T, Error>, expected: &str) {
    let Err(error) = result else { panic!("expected an error with: {expected}") };
    assert!(error.to_string().contains(expected), "expected: {expected}\n     got: {error}");
}
