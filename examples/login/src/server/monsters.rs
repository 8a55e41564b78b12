//! Monsters: kinds from a prefab file that reloads live, each kept at the size of its herd.

use std::{collections::BTreeMap, fs, iter, path::Path};

use serde::{Deserialize, Serialize};
use shoal_ecs::{
    Error, Runner,
    prefab::{Follows, Instance, Prefabs, Reload, Source},
    prelude::*,
    random::Random,
};
use tracing::{debug, error, info, warn};

use super::game::{self, Health, Velocity};
use crate::Failure;

const FIRST_FILE: &str = include_str!("../../monsters.ron");

/// Whole numbers, so that no edit can bring in a NaN or a negative range.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Monster {
    pub speed: u16,
    pub sight: u16,
    pub damage: u32,
}

/// How many of a kind to keep alive. A prefab without it is only there to be extended.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Herd(u16);

/// The size of each herd, by prefab.
pub struct Herds(BTreeMap<String, usize>);

pub fn load(runner: &mut Runner, path: &Path) -> Result<(), Failure> {
    if !path.exists() {
        fs::write(path, FIRST_FILE)
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    let world = runner.world_mut();
    world.register::<Monster>("Monster").prefab();
    world.register::<Health>("Health").prefab();
    world.register::<Herd>("Herd").prefab();
    runner.watch_prefabs(&Source::path(path))?;
    Ok(read_herds(runner.world_mut())?)
}

fn read_herds(world: &mut World) -> Result<(), Error> {
    let mut herds = BTreeMap::new();
    for name in world.resource::<Prefabs>()?.clone().names() {
        let sample = world.spawn_prefab(name, ())?;
        let lives = world.get::<Health>(sample).is_ok_and(|health| health.0 > 0);
        match world.get::<Herd>(sample) {
            Ok(herd) if lives && world.has::<Monster>(sample) => {
                herds.insert(name.to_owned(), herd.0.into());
            }
            Ok(_) => warn!("{name} has a Herd, but needs a Monster and Health above 0 to spawn"),
            Err(_) => {}
        }
        world.despawn(sample)?;
    }
    world.insert_resource(Herds(herds));
    Ok(())
}

pub fn reload(world: &mut World) -> Result<(), Error> {
    let mut has_changed = false;
    for reload in world.events::<Reload>("monsters").read() {
        if let Reload::Applied(changes) = reload {
            info!(?changes.added, ?changes.changed, ?changes.removed, "monsters reloaded");
            has_changed = true;
        } else if let Reload::Refused(why) = reload {
            error!("keeping the last good monsters: {why}");
        }
    }
    if has_changed { read_herds(world) } else { Ok(()) }
}

/// Fills each herd up, and culls those that the file has shrunk or dropped.
pub fn spawn(
    monsters: Query<(Entity, &Follows), With<Velocity>>,
    (herds, random): (Res<Herds>, Res<Random>),
    mut commands: Commands,
) {
    let mut lacking: BTreeMap<&str, usize> = herds.0.iter().map(|(k, &n)| (&**k, n)).collect();
    for (monster, kind) in &monsters {
        match lacking.get_mut(kind.prefab()) {
            Some(count @ 1..) => *count -= 1,
            _ => commands.despawn(monster),
        }
    }
    let mut dice = random.stream("spawn", ());
    for (kind, count) in lacking.into_iter().filter(|&(_, count)| count > 0) {
        debug!(kind, count, "spawning");
        let bodies = iter::repeat_with(|| (game::anywhere(&mut dice), Velocity::default()));
        commands.spawn_prefab_batch(Instance::of(kind).following(), bodies.take(count));
    }
}

/// How many of each kind there are, on one line.
pub fn describe(world: &World) -> String {
    let mut counts = BTreeMap::<&str, usize>::new();
    for kind in world.query::<&Follows>().iter() {
        *counts.entry(kind.prefab()).or_default() += 1;
    }
    let kinds: Vec<_> = counts.iter().map(|(kind, count)| format!("{kind} {count}")).collect();
    if kinds.is_empty() { "none".into() } else { kinds.join(", ") }
}
