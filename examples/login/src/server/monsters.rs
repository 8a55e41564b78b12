//! Monsters: kinds from a prefab file that reloads live, each kept at the size of its herd.

use std::{collections::BTreeMap, fs, iter, path::Path};

use serde::{Deserialize, Serialize};
use shoal_ecs::{
    Runner,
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

pub fn register(world: &mut World) {
    world.register::<Monster>("Monster").prefab();
    world.register::<Health>("Health").prefab();
    world.register::<Herd>("Herd").prefab();
}

pub fn load(runner: &mut Runner, path: &Path) -> Result<(), Failure> {
    if !path.exists() {
        fs::write(path, FIRST_FILE)
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    register(runner.world_mut());
    runner.watch_prefabs(&Source::path(path))?;
    warn_of_the_unfit(runner.world().resource()?);
    Ok(())
}

/// Each kind that has a herd, and the herd's size unless the kind cannot live.
fn herds(prefabs: &Prefabs) -> impl Iterator<Item = (&str, Option<usize>)> {
    prefabs.names().filter_map(|kind| {
        let herd = prefabs.get::<Herd>(kind).ok()?;
        let is_fit = prefabs.get::<Monster>(kind).is_ok()
            && prefabs.get::<Health>(kind).is_ok_and(|health| health.0 > 0);
        Some((kind, is_fit.then_some(herd.0.into())))
    })
}

fn warn_of_the_unfit(prefabs: &Prefabs) {
    for (kind, _) in herds(prefabs).filter(|(_, size)| size.is_none()) {
        warn!("{kind} has a Herd, but needs a Monster and Health above 0 to spawn");
    }
}

pub fn reload(mut reloads: EventReader<Reload>, prefabs: Res<Prefabs>) {
    for reload in reloads.read() {
        if let Reload::Applied(changes) = reload {
            info!(?changes.added, ?changes.changed, ?changes.removed, "monsters reloaded");
            warn_of_the_unfit(&prefabs);
        } else if let Reload::Refused(why) = reload {
            error!("keeping the last good monsters: {why}");
        }
    }
}

/// Fills each herd up, and culls those that the file has shrunk or dropped.
pub fn spawn(
    monsters: Query<(Entity, &Follows), With<Velocity>>,
    (prefabs, random): (Res<Prefabs>, Res<Random>),
    mut commands: Commands,
) {
    let mut lacking: BTreeMap<_, _> =
        herds(&prefabs).map(|(kind, size)| (kind, size.unwrap_or(0))).collect();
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
