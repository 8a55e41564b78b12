use std::{fmt::Debug, time::Duration};

use shoal_ecs::{WorldOptions, prelude::*};

pub const THREAD_COUNTS: [usize; 3] = [1, 2, 7];

/// What systems saw, as a resource.
pub struct Log<T>(pub Vec<T>);

pub fn world_with_log<T: Send + 'static>() -> World {
    let mut world = World::new();
    world.insert_resource(Log::<T>(Vec::new()));
    world
}

pub fn take_log<T: Send + 'static>(world: &mut World) -> Vec<T> {
    std::mem::take(&mut world.resource_mut::<Log<T>>().unwrap().0)
}

/// A world that sends all work to the pool, however small.
pub fn pooled_world() -> World {
    World::with_options(WorldOptions::new().chunk_rows(64).inline_below(Duration::ZERO))
}

pub fn on_threads<R: Send>(threads: usize, work: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

pub fn spawn_empty<const N: usize>(world: &mut World) -> [Entity; N] {
    std::array::from_fn(|_| world.spawn(()))
}

#[track_caller]
pub fn assert_refused<T: Debug>(result: Result<T, shoal_ecs::Error>, parts: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} are not all in: {message}");
}
