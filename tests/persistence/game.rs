//! A small game that uses every kind of state. The committed version-1 files hold these types, so
//! their names and fields must not change. The fuzz target `load_save` includes this file too.

use std::alloc::Layout;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};
use shoal_ecs::{ComponentConfig, Relation, WorldOptions, prelude::*};

/// Bytes in a binary save, and fields in RON.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct Position {
    pub x: f32,
    pub y: f32,
}

/// Bytes in both formats. It has enable bits.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Shield(pub u16);

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct Boss;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Name(pub String);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mind {
    pub plan: Plan,
    pub friend: Option<Entity>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Plan {
    Rest,
    Chase(Entity),
    Repeat { times: u8, plan: Box<Plan> },
    Steps(Vec<Plan>),
}

/// Postcard cannot read an untagged enum, so a binary save holds it as RON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Loot {
    Coins(u32),
    Item(String),
}

/// Sparse.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Poisoned(pub u8);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hit(pub Entity);

/// What the systems saw, in order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Journal(pub Vec<String>);

pub struct Likes;

impl Relation for Likes {
    const MANY_TARGETS: bool = true;
}

/// A world that knows the game's types and holds nothing.
pub fn blank() -> World {
    blank_with(WorldOptions::new())
}

pub fn blank_with(options: WorldOptions) -> World {
    let mut world = World::with_options(options);
    world.register::<Position>("Position").pod().serde();
    world.register::<Shield>("Shield").pod();
    world.register::<Boss>("Boss").pod().serde();
    world.register::<Name>("Name").clone().frozen().serde().version(2);
    world.register::<Mind>("Mind").clone().serde();
    world.register::<Loot>("Loot").clone().serde();
    world.register::<Poisoned>("Poisoned").copy().serde();
    world.register::<Hit>("Hit").copy().serde();
    world.register::<Journal>("Journal").clone().serde();
    world.register_relation::<Likes>("Likes");
    world.configure(ComponentConfig::<Shield>::new().switchable()).unwrap();
    world.configure(ComponentConfig::<Poisoned>::new().sparse()).unwrap();
    world.configure(ComponentConfig::run_time("rune", Layout::new::<u32>())).unwrap();
    world
}

/// Fills a blank world, and plays three steps so that every system has state.
pub fn begun(mut world: World, extras: u16) -> World {
    let at = |x, y| Position { x, y };
    let name = |name: &str| Name(name.into());
    world.insert_resource(Journal::default());
    let hero = world.spawn((name("Zoë"), at(1.0, -0.5), Shield(7)));
    let squire = world.spawn((name("Squire"), at(2.0, 0.1), Shield(513)));
    let chase = Plan::Repeat { times: 2, plan: Box::new(Plan::Chase(hero)) };
    let mind = Mind { plan: Plan::Steps(vec![Plan::Rest, chase]), friend: Some(squire) };
    let ogre = world.spawn((name("Ogre"), Boss, mind, Loot::Item("club".into()), Poisoned(9)));
    let chest = world.spawn((Loot::Coins(40),));
    let rune = world.component_id_by_name("rune").unwrap();
    world.insert_bytes(chest, &[(rune, &[1, 2, 3, 4])]).unwrap();
    world.set_enabled::<Shield>(squire, false).unwrap();
    world.link::<ChildOf>(squire, hero).unwrap();
    world.link::<Likes>(ogre, chest).unwrap();
    world.link::<Likes>(ogre, hero).unwrap();
    world.spawn_batch((0..extras).map(|i| (at(i.into(), 0.0), Shield(i))));
    let mut schedule = schedule();
    schedule.prepare(&mut world).unwrap();
    schedule.run(&mut world).unwrap();
    world.set_system_enabled("report", false).unwrap();
    (0..2).for_each(|_| schedule.run(&mut world).unwrap());
    let passers_by = [(); 3].map(|()| world.spawn((at(0.0, 0.0), Poisoned(1))));
    [1, 0, 2].into_iter().for_each(|index| world.despawn(passers_by[index]).unwrap());
    world
}

pub fn schedule() -> Schedule {
    let mut schedule = Schedule::named("game");
    schedule.add(report.named("report")).add(wander.named("wander")).add(poison);
    schedule
}

fn wander(
    mut step: Local<u32>,
    mut bodies: Query<(Entity, Mut<Position>), Enabled<Shield>>,
    mut hits: EventWriter<Hit>,
    mut commands: Commands,
) {
    *step = step.wrapping_add(1);
    let turn = *step as usize % bodies.count().max(1);
    if let Some((entity, mut position)) = bodies.iter_mut().nth(turn) {
        position.x += 0.25 * *step as f32;
        hits.send(Hit(entity));
        commands.spawn((*position, Poisoned(*step as u8 % 3)));
    }
}

fn poison(mut victims: Query<(Entity, &mut Poisoned)>, mut commands: Commands) {
    for (entity, poisoned) in victims.iter_mut() {
        match poisoned.0.checked_sub(1) {
            Some(left) => poisoned.0 = left,
            None => commands.despawn(entity),
        }
    }
}

fn report(
    moved: Query<Entity, Changed<Position>>,
    new: Query<Entity, Added<Position>>,
    mut hits: EventReader<Hit>,
    mut cured: Removed<Poisoned>,
    mut journal: ResMut<Journal>,
) {
    let list = |entities: &mut dyn Iterator<Item = Entity>| {
        entities.map(|entity| entity.to_string()).collect::<Vec<_>>().join(" ")
    };
    journal.0.push(format!(
        "moved [{}], new [{}], hit [{}], cured [{}]",
        list(&mut moved.iter()),
        list(&mut new.iter()),
        list(&mut hits.read().map(|hit| hit.0)),
        list(&mut cured.read()),
    ));
}
