//! Handles in serde: text like `7v2` where people read them, and redirected while a scene loads.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};

use crate::Entity;

pub(super) type EntityMap = FxHashMap<Entity, Entity>;

thread_local! {
    /// Serde passes no context, and this reaches handles at any depth in any type. It is set only
    /// for the length of one `with_map` call.
    static MAP: RefCell<Option<EntityMap>> = const { RefCell::new(None) };
}

/// While `read` runs, each deserialised handle goes through `map` if there is one, and those that
/// it lacks become dead.
pub(super) fn with_map<R>(map: &mut Option<EntityMap>, read: impl FnOnce() -> R) -> R {
    struct SwapBack<'a>(&'a mut Option<EntityMap>);
    impl Drop for SwapBack<'_> {
        fn drop(&mut self) {
            MAP.with_borrow_mut(|active| std::mem::swap(active, self.0));
        }
    }
    MAP.with_borrow_mut(|active| std::mem::swap(active, map));
    let _swap_back = SwapBack(map);
    read()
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
        let (index, generation) = if deserializer.is_human_readable() {
            let text = String::deserialize(deserializer)?;
            let parts = text.split_once('v').and_then(|(index, generation)| {
                Some((index.parse().ok()?, generation.parse().ok()?))
            });
            parts.ok_or_else(|| {
                D::Error::custom(format_args!("`{text}` is not an entity such as \"7v1\""))
            })?
        } else {
            Deserialize::deserialize(deserializer)?
        };
        let saved = Entity::new(index, generation);
        Ok(MAP.with_borrow(|map| {
            map.as_ref().map_or(saved, |map| *map.get(&saved).unwrap_or(&Entity::DEAD))
        }))
    }
}
