//! What several topics need.

use std::fmt::Debug;

use serde::{Serialize, de::DeserializeOwned};
use shoal_ecs::{
    Component, Entity, Error, World, WorldOptions,
    prefab::{Changes, Instance, PrefabError, Source},
};

use crate::{bestiary, types};

pub const YAML: &str = include_str!("../../examples/bestiary/bestiary.yaml");
pub const RON: &str = include_str!("../../examples/bestiary/bestiary.ron");

pub fn blank() -> World {
    blank_with(WorldOptions::new())
}

pub fn blank_with(options: WorldOptions) -> World {
    let mut world = World::with_options(options);
    bestiary::register(&mut world);
    types::register(&mut world);
    world
}

#[track_caller]
pub fn load(world: &mut World, source: Source) -> Changes {
    world.load_prefabs(&source).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
pub fn world_of(source: Source) -> World {
    let mut world = blank();
    load(&mut world, source);
    world
}

/// The prefab `A` with these RON components.
pub fn one(components: &str) -> Source {
    Source::ron(format!(r#"{{"A": (components: [{components}])}}"#))
}

/// The same with a YAML list or map.
pub fn one_in_yaml(components: &str) -> Source {
    Source::yaml(format!("A:\n  components:\n    {}", components.replace('\n', "\n    ")))
}

#[track_caller]
pub fn spawned<T: Component + Clone>(world: &mut World, instance: impl Into<Instance>) -> T {
    let entity = world.spawn_prefab(instance, ()).unwrap();
    world.get::<T>(entity).unwrap().clone()
}

#[track_caller]
pub fn follower(world: &mut World, name: &str) -> Entity {
    world.spawn_prefab(Instance::of(name).following(), ()).unwrap()
}

/// The `T`, named `C`, of the prefab `A`.
pub fn read<T>(source: Source) -> Result<T, String>
where
    T: Component + Clone + Default + Serialize + DeserializeOwned,
{
    let mut world = World::new();
    world.register::<T>("C").prefab();
    world.load_prefabs(&source).map_err(|error| error.to_string())?;
    Ok(spawned(&mut world, "A"))
}

/// The prefab `A`, at the end of a line of heirs that each give `C` one of these YAML values.
pub fn heirs(values: &[&str]) -> Source {
    let prefabs = values
        .iter()
        .enumerate()
        .map(|(n, value)| format!("P{}: {{extends: P{n}, components: {{C: {value}}}}}\n", n + 1));
    Source::yaml(format!("P0:\n{}A: {{extends: P{}}}", String::from_iter(prefabs), values.len()))
}

pub fn hash(world: &World) -> u64 {
    world.state_hash().unwrap()
}

#[track_caller]
pub fn error_of<T: Debug>(outcome: Result<T, Error>) -> PrefabError {
    match outcome {
        Err(Error::Prefab(error)) => *error,
        other => panic!("expected a prefab error, got {other:?}"),
    }
}

#[track_caller]
pub fn assert_says(error: &impl ToString, expected: &str) {
    let error = error.to_string();
    assert!(error.contains(expected), "expected: {expected}\n     got: {error}");
}

/// Loading fails with the words `expected`, and leaves the world as it was.
#[track_caller]
pub fn refused(source: Source, expected: &str) -> PrefabError {
    let mut world = world_of(one("Boss"));
    follower(&mut world, "A");
    let before = hash(&world);
    let error = error_of(world.load_prefabs(&source));
    assert_says(&error, expected);
    assert_eq!(hash(&world), before);
    error
}

#[track_caller]
pub fn replaced(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "`{old}` is not in {text}");
    text.replacen(old, new, 1)
}
