//! Loads any text as RON and as YAML over prefabs that have followers. A refusal must leave the
//! world as it was, and a success must give prefabs that spawn, save and reload.
#![no_main]

#[path = "../../examples/bestiary/components.rs"]
mod bestiary;
#[path = "../../tests/prefabs/types.rs"]
mod types;

use std::cell::RefCell;

use libfuzzer_sys::fuzz_target;
use shoal_ecs::{
    Error, SaveFormat, Schedule, World,
    prefab::{Changes, Instance, Prefabs, Source, run_schedule},
};

thread_local! {
    /// Kept for as long as inputs are refused, since building it costs more than most loads.
    static UNTOUCHED: RefCell<Option<(World, u64)>> = const { RefCell::new(None) };
}

fn first_version() -> Source {
    Source::yaml(include_str!("../seeds/prefab/family.yaml"))
}

fn blank() -> World {
    let mut world = World::new();
    bestiary::register(&mut world);
    types::register(&mut world);
    ["a", "b", "c"].into_iter().for_each(|name| world.register_system(name, || || {}));
    world
}

fn spawn_some(world: &mut World) {
    let names = world.resource::<Prefabs>().unwrap().names();
    for name in Vec::from_iter(names.take(4).map(String::from)) {
        world.spawn_prefab(Instance::of(name).following(), ()).unwrap();
    }
}

fn attempt(change: impl FnOnce(&mut World) -> Result<(), Error>) {
    let (mut world, hash) = UNTOUCHED.take().unwrap_or_else(|| {
        let mut world = blank();
        world.load_prefabs(&first_version()).unwrap();
        spawn_some(&mut world);
        let hash = world.state_hash().unwrap();
        (world, hash)
    });
    match change(&mut world) {
        Ok(()) => world.validate().unwrap(),
        Err(error) => {
            assert_eq!(world.state_hash().unwrap(), hash, "changed despite: {error}");
            UNTOUCHED.set(Some((world, hash)));
        }
    }
}

fn reload(world: &mut World, source: &Source) -> Result<(), Error> {
    world.load_prefabs(source)?;
    // What a load makes of a text must not depend on the order of any hash map.
    let (mut save, mut again) = (Vec::new(), blank());
    again.load_prefabs(source).unwrap();
    let hash = again.state_hash().unwrap();
    again.save(SaveFormat::Binary, &mut save).unwrap();
    again.load(&save).unwrap();
    assert_eq!(again.state_hash().unwrap(), hash);
    assert_eq!(world.load_prefabs(source).unwrap(), Changes::default());
    spawn_some(world);
    // The text may list no such schedule, and a follower may be unable to go back.
    let _ = Schedule::new().add(run_schedule("ai")).run_serial(world);
    let _ = world.load_prefabs(&first_version());
    Ok(())
}

fuzz_target!(|input: &[u8]| {
    let text = String::from_utf8_lossy(input);
    attempt(|world| reload(world, &Source::ron(&text)));
    attempt(|world| reload(world, &Source::yaml(&text)));
    if let Some((field, value)) = text.split_once('=') {
        attempt(|world| world.spawn_prefab(Instance::of("Knight").set(field, value), ()).map(drop));
    }
});
