use std::time::Duration;

use shoal_ecs::{Error, SaveFormat, System, WorldOptions, prelude::*};

/// What systems have done, in order.
#[derive(Clone, Default, Hash, serde::Serialize, serde::Deserialize)]
pub struct Log(pub Vec<String>);

/// A world that always uses the pool, and has a [`Log`].
pub fn new_world() -> World {
    let mut world = World::with_options(WorldOptions::new().inline_below(Duration::ZERO));
    world.register::<Log>("Log").clone().hash().serde();
    world.insert_resource(Log::default());
    world
}

/// A system that logs its own name.
pub fn say(name: &'static str) -> System {
    (move |mut log: ResMut<Log>| log.0.push(name.into())).named(name)
}

pub fn take_log(world: &mut World) -> String {
    std::mem::take(&mut world.resource_mut::<Log>().unwrap().0).join(" ")
}

/// What one run logs.
#[track_caller]
pub fn step(schedule: &mut Schedule, world: &mut World) -> String {
    schedule.run(world).unwrap();
    take_log(world)
}

/// The systems in order, with a bar for each sync point between them.
#[track_caller]
pub fn layout(schedule: &mut Schedule, world: &mut World) -> String {
    let plan = schedule.plan(world).unwrap();
    let segments = plan.systems().chunk_by(|a, b| a.syncs_before == b.syncs_before);
    let names = segments.map(|all| Vec::from_iter(all.iter().map(|it| &*it.qualified_name)));
    Vec::from_iter(names.map(|names| names.join(", "))).join(" | ")
}

#[track_caller]
pub fn assert_fails<T>(outcome: Result<T, Error>, words: &str) {
    let text = outcome.err().expect("it should fail").to_string();
    assert!(text.contains(words), "`{text}` lacks `{words}`");
}

#[track_caller]
pub fn assert_refused(schedule: &mut Schedule, words: &str) {
    assert_fails(schedule.run(&mut new_world()), words);
}

#[track_caller]
pub fn save(world: &World, format: SaveFormat) -> Vec<u8> {
    let mut bytes = Vec::new();
    world.save(format, &mut bytes).unwrap();
    bytes
}

pub fn pool(threads: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap()
}
