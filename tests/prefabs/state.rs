//! Prefabs are part of the world: snapshots, forks, hashes and saves.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use shoal_ecs::{SaveFormat, World, prefab::Source};

use crate::{bestiary::*, support::*};

fn edited() -> Source {
    Source::yaml(replaced(YAML, "max: 35", "max: 50"))
}

fn begun() -> World {
    let mut world = world_of(Source::yaml(YAML));
    let kobold = follower(&mut world, "Kobold");
    world.get_mut::<Health>(kobold).unwrap().current = 3;
    world
}

/// Spawns, reloads and spawns again.
fn carry_on(world: &mut World) -> u64 {
    assert_eq!(spawned::<Health>(world, "Kobold").max, 35);
    assert_eq!(load(world, edited()).followers, 1);
    follower(world, "Kobold");
    hash(world)
}

fn saved(world: &World, format: SaveFormat) -> Vec<u8> {
    let mut file = Vec::new();
    world.save(format, &mut file).unwrap();
    file
}

#[test]
fn the_hash_covers_the_values_of_prefabs() {
    assert_ne!(hash(&world_of(Source::yaml(YAML))), hash(&world_of(edited())));
    assert_ne!(hash(&world_of(Source::yaml("A:"))), hash(&world_of(Source::yaml("B:"))));
}

#[test]
fn the_order_of_a_hash_map_that_serde_inlines_is_no_change() {
    #[derive(Clone, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Perk {
        Bonus(HashMap<String, u32>),
    }
    #[derive(Clone, Default, Serialize, Deserialize)]
    struct Perks {
        level: u32,
        listed: Vec<Perk>,
        #[serde(flatten)]
        others: HashMap<String, u32>,
    }
    let keys: String = (0..20).map(|number| format!("k{number}: {number},")).collect();
    let source =
        |level| one(&format!("Perks(level: {level}, listed: [(kind: Bonus, {keys})], {keys})"));
    let [mut world, twin] = [(); 2].map(|()| {
        let mut world = World::new();
        world.register::<Perks>("Perks").prefab();
        load(&mut world, source(1));
        world
    });
    assert_eq!(hash(&world), hash(&twin));
    assert!(load(&mut world, source(1)).changed.is_empty());

    let entity = follower(&mut world, "A");
    world.get_mut::<Perks>(entity).unwrap().listed.clear();
    load(&mut world, source(2));
    let perks = world.get::<Perks>(entity).unwrap();
    assert_eq!((perks.level, perks.listed.len(), perks.others.len()), (2, 0, 20));
}

#[test]
fn a_restore_undoes_a_reload_and_a_fork_goes_its_own_way() {
    let mut world = begun();
    let (snapshot, mut fork) = (world.snapshot().unwrap(), world.fork().unwrap());
    let expected = carry_on(&mut world);
    world.restore(&snapshot).unwrap();
    assert_eq!([carry_on(&mut world), carry_on(&mut fork)], [expected; 2]);
}

#[test]
fn a_save_holds_the_prefabs_so_that_later_edits_reach_its_followers() {
    for format in [SaveFormat::Binary, SaveFormat::Ron] {
        let (mut world, mut resumed) = (begun(), world_of(edited()));
        resumed.load(&saved(&world, format)).unwrap();
        assert_eq!(hash(&resumed), hash(&world));
        assert_eq!(carry_on(&mut resumed), carry_on(&mut world));
    }
}

#[test]
fn a_save_does_not_depend_on_where_the_files_were() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/bestiary/bestiary.yaml");
    let [file, string] = [Source::path(path), Source::yaml(YAML)].map(world_of);
    assert_eq!(saved(&file, SaveFormat::Ron), saved(&string, SaveFormat::Ron));
}

#[test]
fn a_scene_holds_followers_but_no_prefabs() {
    let (mut scene, mut world) = (Vec::new(), world_of(Source::ron(RON)));
    begun().save_scene(SaveFormat::Ron, &mut scene).unwrap();
    assert!(!String::from_utf8_lossy(&scene).contains("wyvern"));
    let (_, kobold) = world.merge_scene(&scene).unwrap()[0];
    load(&mut world, edited());
    assert_eq!(world.get::<Health>(kobold).unwrap(), &Health { current: 3, max: 50 });
}

#[test]
fn saved_prefabs_that_no_longer_fit_do_not_cost_the_save() {
    #[derive(Clone, Default, Serialize, Deserialize)]
    struct Retired;
    let mut old = blank();
    old.register::<Retired>("Retired").prefab();
    load(&mut old, one("Retired"));
    let (survivor, mut new) = (old.spawn((Health::default(),)), blank());
    new.load(&saved(&old, SaveFormat::Binary)).unwrap();
    assert!(new.contains(survivor));
    assert_says(&error_of(new.spawn_prefab("A", ())), "unknown component `Retired`");
    load(&mut new, one("Health"));
    assert_eq!(spawned::<Health>(&mut new, "A"), Health::default());
}
