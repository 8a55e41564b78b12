//! Handles in serde: text like `7v2` where people read them, and redirected while a scene loads.

use std::{any::type_name, cell::RefCell, io, panic::resume_unwind, sync::Arc, thread};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};

use crate::Entity;

/// From saved handles to new ones. Those that it lacks become dead.
pub(crate) type EntityMap = Arc<FxHashMap<Entity, Entity>>;

struct Redirection {
    map: EntityMap,
    /// A pool's thread runs other jobs whenever a `Deserialize` impl waits for parallel work. A
    /// handle that is read then may be none of the scene's.
    shares_its_thread: bool,
    /// Whether a handle was left unmapped because it may have belonged to such a job.
    met_a_stranger: bool,
}

thread_local! {
    /// Serde passes no context, and this reaches handles at any depth in any type. It is set only
    /// for the length of one `while_set` call.
    static ACTIVE: RefCell<Option<Redirection>> = const { RefCell::new(None) };
}

fn while_set<R>(redirection: &mut Option<Redirection>, read: impl FnOnce() -> R) -> R {
    struct SwapBack<'a>(&'a mut Option<Redirection>);
    impl Drop for SwapBack<'_> {
        fn drop(&mut self) {
            ACTIVE.with_borrow_mut(|active| std::mem::swap(active, self.0));
        }
    }
    ACTIVE.with_borrow_mut(|active| std::mem::swap(active, redirection));
    let _swap_back = SwapBack(redirection);
    read()
}

/// Calls `read` with no handle redirected. Every read that is not a merge goes through here, since
/// its thread may be in the middle of another job's merge.
pub(crate) fn without_map<R>(read: impl FnOnce() -> R) -> R {
    while_set(&mut None, read)
}

/// Each handle that `read` deserialises goes through `map`, and no other does. It may run twice.
pub(crate) fn with_map<R: Send, E: Send + From<io::Error>>(
    map: &EntityMap,
    read: &(dyn Fn() -> Result<R, E> + Sync),
) -> Result<R, E> {
    let attempt = |shares_its_thread| {
        let mut redirection =
            Some(Redirection { map: map.clone(), shares_its_thread, met_a_stranger: false });
        let outcome = while_set(&mut redirection, read);
        redirection.is_some_and(|it| !it.met_a_stranger).then_some(outcome)
    };
    if let Some(outcome) = attempt(rayon_core::current_thread_index().is_some()) {
        return outcome;
    }
    // Read again on a private pool, which has no other jobs. A plain thread waits for the result,
    // because a pool's thread would run other jobs while it waited.
    let pool = rayon_core::ThreadPoolBuilder::new().num_threads(1).stack_size(64 << 20);
    let pool = pool.build().map_err(io::Error::other)?;
    thread::scope(|scope| {
        let alone = || pool.install(|| attempt(false)).expect("no handle is a stranger there");
        thread::Builder::new()
            .spawn_scoped(scope, alone)?
            .join()
            .unwrap_or_else(|p| resume_unwind(p))
    })
}

/// `deserializer` is the Rust name of what read it.
fn redirected(saved: Entity, deserializer: &str) -> Entity {
    ACTIVE.with_borrow_mut(|active| {
        let Some(redirection) = active else { return saved };
        let is_the_scene_s = || {
            ["shoal_ecs::state::save::", "shoal_ecs::types::serial::"]
                .iter()
                .any(|it| deserializer.contains(it))
        };
        if redirection.shares_its_thread && !is_the_scene_s() {
            redirection.met_a_stranger = true;
            return saved;
        }
        *redirection.map.get(&saved).unwrap_or(&Entity::DEAD)
    })
}

impl Serialize for Entity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match serializer.is_human_readable() {
            true => serializer.collect_str(self),
            false => (self.index(), self.generation()).serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Entity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let saved = if deserializer.is_human_readable() {
            let text = String::deserialize(deserializer)?;
            parse(&text).ok_or_else(|| {
                D::Error::custom(format_args!("`{text}` is not an entity such as \"7v1\""))
            })?
        } else {
            let (index, generation) = Deserialize::deserialize(deserializer)?;
            Entity::new(index, generation)
        };
        Ok(redirected(saved, type_name::<D>()))
    }
}

pub(crate) fn parse(text: &str) -> Option<Entity> {
    let (index, generation) = text.split_once('v')?;
    Some(Entity::new(index.parse().ok()?, generation.parse().ok()?))
}
