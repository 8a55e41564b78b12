//! Entities and schedules that are defined in RON or YAML, and reloaded while the program runs.
//!
//! ```
//! use serde::{Deserialize, Serialize};
//! use shoal_ecs::{prefab::{Instance, Source}, prelude::*};
//!
//! #[derive(Clone, Default, Serialize, Deserialize)]
//! struct Health { current: u32, max: u32 }
//!
//! let mut world = World::new();
//! world.register::<Health>("Health").prefab();
//! world.load_prefabs(&Source::ron(r#"{"Kobold": (components: [Health(current: 35, max: 35)])}"#))?;
//! let wounded = world.spawn_prefab(Instance::of("Kobold").set("Health.current", 9).following(), ())?;
//!
//! world.load_prefabs(&Source::ron(r#"{"Kobold": (components: [Health(current: 35, max: 50)])}"#))?;
//! let health = world.get::<Health>(wounded)?;
//! assert_eq!((health.current, health.max), (9, 50));
//! # Ok::<(), shoal_ecs::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | let files name a component or a system | [`Registration::prefab`](crate::Registration::prefab), [`World::register_system`](crate::World::register_system) |
//! | load | [`World::load_prefabs`](crate::World::load_prefabs), [`Source`] |
//! | spawn | [`World::spawn_prefab`](crate::World::spawn_prefab), [`Instance`] |
//! | run the systems that a file lists | [`run_schedule`] |
//! | reload as files change (feature `watch`) | `Runner::watch_prefabs` |
//!
//! `docs/prefabs.md` describes the files.

mod component;
mod error;
mod fault;
mod instance;
mod library;
mod overlay;
mod parse_ron;
#[cfg(feature = "yaml")]
mod parse_yaml;
mod patch;
mod read;
mod reload;
mod review;
mod scalar;
mod source;
mod spawn;
#[cfg(feature = "watch")]
mod subscription;
mod systems;
mod template;
mod tree;
mod unwritten;
#[cfg(feature = "watch")]
mod watch;
mod write;

pub use error::PrefabError;
pub use instance::Instance;
pub use library::Prefabs;
pub use reload::{Changes, Follows};
pub use source::Source;
pub use systems::run_schedule;
#[cfg(feature = "watch")]
pub use watch::Reload;
