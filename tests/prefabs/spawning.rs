//! Spawning by name: directly, in bulk and through commands.

use std::{
    iter::repeat_n,
    sync::{Arc, Mutex},
};

use shoal_ecs::{
    ComponentConfig, Error, WorldOptions,
    prefab::{Instance, PrefabError, Prefabs, Source},
    prelude::*,
};

use crate::{bestiary::*, support::*, types::*};

fn at(x: usize) -> (Position,) {
    (Position { x: x as f32, ..Position::default() },)
}

#[test]
fn typed_overrides_replace_or_join_the_prefabs_components() {
    let mut world = world_of(Source::ron(RON));
    let kobold = world.spawn_prefab("Kobold", at(7).and((Boss,))).unwrap();
    assert_eq!(world.get::<Position>(kobold).unwrap(), &at(7).0);
    assert!(world.has::<Boss>(kobold) && world.get::<Health>(kobold).unwrap().max == 35);
    assert!(matches!(world.spawn_prefab("Kobold", (Boss, Boss)), Err(Error::Misuse(_))));
    assert_eq!(world.len(), 1);
}

#[test]
fn text_overrides_change_single_fields_of_one_spawn() {
    let mut world = world_of(Source::ron(RON));
    let instance = Instance::of(String::from("Kobold"))
        .set("Position.x", "100")
        .set("Position.y", 200)
        .set("Health", "(current: 1)")
        .set("AIController.behavior_tree", "run, then hide")
        .set("LootTable.drops.1.chance", " 0.5 ")
        .set("Attack", "Bite(2)")
        .set("Name", r#""(quoted)""#);
    let kobold = world.spawn_prefab(instance, ()).unwrap();
    assert_eq!(world.get::<Position>(kobold).unwrap(), &Position { x: 100.0, y: 200.0, z: -2.5 });
    assert_eq!(world.get::<Health>(kobold).unwrap(), &Health { current: 1, max: 35 });
    assert_eq!(world.get::<AiController>(kobold).unwrap().behavior_tree, "run, then hide");
    let drops = &world.get::<LootTable>(kobold).unwrap().drops;
    assert!(drops.iter().map(|loot| loot.chance).eq([0.25, 0.5]));
    assert_eq!(world.get::<Attack>(kobold).unwrap(), &Attack::Bite(2));
    assert_eq!(world.get::<Name>(kobold).unwrap().0, "(quoted)");
    assert_eq!(spawned::<Position>(&mut world, "Kobold").x, 4.0);
}

#[test]
fn a_prefabs_values_can_be_read_without_a_spawn() {
    let world = world_of(Source::ron(RON));
    let prefabs = world.resource::<Prefabs>().unwrap();
    assert!(prefabs.contains("飞龙") && !prefabs.contains("飞龙/wing"));
    assert_eq!(prefabs.get::<Health>("飞龙").unwrap().max, 3200);
    assert_says(&error_of(prefabs.get::<Boss>("Kobold")), "prefab `Kobold`: it has no `Boss`");
    assert_says(&error_of(prefabs.get::<Health>("Kobolt")), "did you mean `Kobold`?");
}

#[test]
fn a_wrong_name_or_override_spawns_nothing() {
    assert_says(&error_of(blank().spawn_prefab("Kobold", ())), "call `load_prefabs` first");
    let mut world = world_of(Source::ron(RON));
    let kobold = |field: &str, value| Instance::of("Kobold").set(field, value);
    let cases = [
        (Instance::of("kobolt"), "unknown prefab `kobolt`; did you mean `Kobold`?"),
        (kobold("Positon.x", "1"), "did you mean `Position`?"),
        (kobold("Health.curent", "1"), "prefab `Kobold`, `Health`: unknown field `curent`"),
        (kobold("Position.x", "left"), "`Position.x`: expected a number"),
        (kobold("Position", "(x: 1"), "`Position`: expected `,`"),
        (kobold("LootTable.drops.2.chance", "1"), "a position below 2"),
        (kobold(&format!("Tree{}", ".a".repeat(100_000)), "1"), "nests deeper"),
    ];
    for (instance, expected) in cases {
        assert_says(&error_of(world.spawn_prefab(instance.clone(), ())), expected);
        assert_eq!(error_of(world.spawn_prefab_batch(instance, [()])).position, None);
    }
    assert!(world.is_empty());
}

#[test]
fn every_way_of_spawning_gives_the_same_world() {
    let herd = Source::yaml(YAML)
        .and(Source::yaml("Herd: {extends: Kobold, children: {pet: {extends: 飞龙}}}"));
    let ways: [fn(&mut World, Instance); 4] = [
        |world, it| (0..9).for_each(|x| _ = world.spawn_prefab(it.clone(), at(x)).unwrap()),
        |world, it| assert_eq!(world.spawn_prefab_batch(it, (0..9).map(at)).unwrap().len(), 9),
        |world, it| {
            let mut commands = CommandBuffer::new();
            (0..9).for_each(|x| _ = commands.spawn_prefab(it.clone(), at(x)));
            assert_eq!(commands.apply(world).applied, 9);
        },
        |world, it| {
            let mut commands = CommandBuffer::new();
            commands.spawn_prefab_batch(it, (0..9).map(at));
            commands.apply(world);
        },
    ];
    for (name, entities) in [("Kobold", 9), ("Herd", 18)] {
        let hashes = ways.map(|spawn| {
            let mut world = blank_with(WorldOptions::new().chunk_rows(4));
            load(&mut world, herd.clone());
            spawn(&mut world, Instance::of(name).set("Health.max", 1).following());
            world.validate().unwrap();
            assert_eq!(world.len(), entities);
            hash(&world)
        });
        assert_eq!(hashes, [hashes[0]; 4]);
    }
}

#[test]
fn a_command_gives_a_pending_handle_and_reports_failure_as_an_event() {
    let (mut world, mut commands) = (world_of(Source::ron(RON)), CommandBuffer::new());
    for name in ["Kobolt", "Kobold"] {
        let pending = commands.spawn_prefab(name, ());
        commands.insert_one(pending, Boss);
    }
    commands.spawn_prefab_batch("Dragon", [(), ()]);
    let counts = commands.apply(&mut world);
    assert_eq!((counts.applied, counts.skipped, world.len()), (2, 3, 1));
    assert_eq!(world.query::<(&Boss, &Health)>().count(), 1);
    let errors: Vec<_> = world.events::<PrefabError>("test").read().cloned().collect();
    assert_eq!(errors.len(), 2);
    assert_says(&errors[0], "did you mean `Kobold`?");
}

#[test]
fn hooks_sparse_sets_and_enable_bits_work() {
    let (mut world, seen) = (blank(), Arc::new(Mutex::new(Vec::new())));
    let log = seen.clone();
    let hooked = ComponentConfig::<Health>::new().on_add(move |entity, health, commands| {
        let (log, max) = (log.clone(), health.max);
        commands.run(move |world| {
            log.lock().unwrap().push((max, world.relations::<ChildOf>().sources(entity).count()));
        });
    });
    world.configure(hooked).unwrap();
    world.configure(ComponentConfig::<Boss>::new().sparse()).unwrap();
    world.configure(ComponentConfig::<Name>::new().switchable()).unwrap();
    let text = "A: {components: [Health, Boss, Name]}\nB: {extends: A, children: {x: }}";
    load(&mut world, Source::yaml(text));
    let first = world.spawn_prefab_batch("A", repeat_n((), 2)).unwrap().next().unwrap();
    world.spawn_prefab("B", (Health { current: 1, max: 1 },)).unwrap();
    // A hook's commands find the children in place.
    assert_eq!(*seen.lock().unwrap(), [(10, 0), (10, 0), (1, 1)]);
    world.set_enabled::<Name>(first, false).unwrap();
    assert_eq!(world.query::<&Boss>().count(), 3);
    assert_eq!(world.query::<&Boss>().filtered::<Enabled<Name>>().count(), 2);
    world.validate().unwrap();
}
