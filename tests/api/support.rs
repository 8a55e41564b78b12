//! Components and checks that several topics share.

use std::{
    fmt::Display,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Mutex},
    time::Duration,
};

use shoal_ecs::{Component, QueryFilter, WorldOptions, prelude::*};

pub type Outcome = Result<(), shoal_ecs::Error>;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct A(pub u32);
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct B(pub u32);
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct C(pub u32);
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tag;

/// Four rows to a chunk, so that a few entities cross edges, and no work is kept off the pool.
pub fn small_world() -> World {
    World::with_options(WorldOptions::new().chunk_rows(4).inline_below(Duration::ZERO))
}

/// Spawns `A(0)` to `A(count - 1)`.
pub fn spawn_numbered(world: &mut World, count: u32) -> Vec<Entity> {
    world.spawn_batch((0..count).map(|i| (A(i),))).collect()
}

/// The `A` of each entity that passes `F`, in iteration order.
pub fn numbers<F: QueryFilter>(world: &World) -> Vec<u32> {
    world.query::<&A>().filtered::<F>().iter().map(|a| a.0).collect()
}

pub fn copy_of<T: Component + Copy>(world: &World, entity: Entity) -> Option<T> {
    world.get::<T>(entity).ok().copied()
}

/// Everything that two equal worlds must agree on, ids and order included.
pub fn contents(world: &World) -> Vec<(Entity, Option<A>, Option<B>, Option<C>, bool)> {
    world.validate().unwrap();
    let rows = world.query::<(Entity, Option<&A>, Option<&B>, Option<&C>, Has<Tag>)>();
    rows.iter().map(|(e, a, b, c, tag)| (e, a.copied(), b.copied(), c.copied(), tag)).collect()
}

pub fn on_pool<R: Send>(threads: usize, work: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

#[track_caller]
pub fn panic_message<R>(work: impl FnOnce() -> R) -> String {
    let Err(payload) = catch_unwind(AssertUnwindSafe(work)) else { panic!("it did not panic") };
    match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload.downcast_ref::<&str>().expect("the panic is text").to_string(),
    }
}

#[track_caller]
pub fn assert_mentions(message: impl Display, parts: &[&str]) {
    let message = message.to_string();
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in: {message}");
    }
}

/// A record that closures and destructors can append to.
pub struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T> Clone for Log<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Log<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn push(&self, entry: T) {
        self.0.lock().unwrap().push(entry);
    }

    /// The entries since the last call.
    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    pub fn take_sorted(&self) -> Vec<T>
    where
        T: Ord,
    {
        let mut entries = self.take();
        entries.sort_unstable();
        entries
    }
}

/// Logs its number when it is dropped. It owns heap memory, so sanitizers see a slip too.
pub struct Dropper {
    pub number: Box<u32>,
    panics: bool,
    drops: Log<u32>,
}

impl Log<u32> {
    pub fn dropper(&self, number: u32) -> Dropper {
        Dropper { number: Box::new(number), panics: false, drops: self.clone() }
    }

    /// A dropper that panics after logging.
    pub fn bomb(&self, number: u32) -> Dropper {
        Dropper { number: Box::new(number), panics: true, drops: self.clone() }
    }
}

impl Drop for Dropper {
    fn drop(&mut self) {
        self.drops.push(*self.number);
        assert!(!self.panics, "bomb {}", self.number);
    }
}
