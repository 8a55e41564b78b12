//! Shoal is an archetype and chunk based entity-component-system engine whose results repeat bit
//! for bit: at any thread count, after a rollback, and after a reload.
//!
//! | To | Start at |
//! |---|---|
//! | hold entities, components and resources | [`World`], [`Bundle`], [`ComponentConfig`] |
//! | read and write components | [`Query`], [`QueryData`], [`QueryFilter`] |
//! | change structure from a system | [`Commands`], [`CommandBuffer`] |
//! | run systems | [`Schedule`], [`IntoSystem`], [`Runner`] |
//! | pass messages, or link entities | [`EventReader`], [`Relation`] |
//! | roll back, hash and save | [`World::register`], [`Snapshot`] |
//! | find neighbours, draw random numbers, or define entities in files | the modules below |
//!
//! | Cargo feature | Adds |
//! |---|---|
//! | `save` (default) | saves and scenes through serde, as RON or binary |
//! | `space` (default) | the module `space`: neighbour search and grids |
//! | `random` (default) | the module `random`: streams that repeat, with the `rand` traits |
//! | `prefab` | the module `prefab`: entities and schedules defined in RON |
//! | `yaml` | prefabs in YAML |
//! | `watch` | reloading prefab files as they are edited |
//! | `tracing` | a span around each system |
//!
//! Items that the documentation hides are not part of the API, and neither is the text of an error.

mod bundle;
mod commands;
mod component;
mod entity;
mod error;
mod events;
mod guarded;
#[cfg(feature = "save")]
mod memory;
mod names;
mod options;
mod panic;
mod pod;
#[cfg(feature = "prefab")]
pub mod prefab;
mod query;
#[cfg(feature = "random")]
pub mod random;
mod registry;
mod relations;
mod runner;
#[cfg(feature = "save")]
mod save;
mod schedule;
#[cfg(feature = "save")]
mod serial;
mod snapshot;
mod sorting;
#[cfg(feature = "space")]
pub mod space;
mod storage;
mod system;
mod tick;
mod tuples;
mod world;

pub use bundle::{Bundle, Joined};
pub use commands::{Applied, CommandBuffer, CommandTarget, Pending};
pub use component::{Component, ComponentId};
pub use entity::Entity;
pub use error::{Error, SystemFailure};
pub use events::{EventBatch, EventReader, EventWriter, Removed};
pub use options::WorldOptions;
pub use pod::PodColumn;
pub use query::{
    Added, Changed, Disabled, DynamicColumn, DynamicQuery, Enabled, Has, Iter, IterMut, Mut, Or,
    Query, QueryData, QueryFilter, ReadOnlyData, Sink, Switch, With, Without,
};
pub use registry::Registration;
pub use relations::{ChildOf, OnTargetDespawn, Relation, Relations};
pub use runner::{Inbox, Pacing, Runner, Time};
#[cfg(feature = "save")]
pub use save::{LoadLimits, SaveError, SaveFormat};
pub use schedule::{Ambiguity, Schedule, SchedulePlan, SystemStats};
pub use snapshot::{Difference, DifferenceKind, Snapshot};
pub use system::{
    Commands, Condition, EntityIds, IntoSystem, Local, Res, ResMut, Scratch, System, SystemLabel,
    SystemParam,
};
pub use tick::Tick;
pub use world::{ArchetypeStats, ComponentConfig, Spawned, World, WorldStats};

/// The names that most programs use.
pub mod prelude {
    pub use crate::{
        Added, Bundle, Changed, ChildOf, CommandBuffer, Commands, Disabled, Enabled, Entity,
        EntityIds, EventReader, EventWriter, Has, IntoSystem, Local, Mut, Or, Pending, PodColumn,
        Query, Relations, Removed, Res, ResMut, Schedule, Scratch, Switch, With, Without, World,
    };
}

/// Compiles and runs the manual's examples.
#[cfg(all(doctest, feature = "random", feature = "space", feature = "watch", feature = "yaml"))]
mod manual {
    macro_rules! pages {
        ($($name:ident $path:literal)*) => {$(
            #[doc = include_str!($path)]
            mod $name {}
        )*};
    }
    pages! {
        readme "../README.md"
        other_engines "../docs/other-engines.md"
        queries "../docs/queries.md"
        commands "../docs/commands.md"
        scheduling "../docs/scheduling.md"
        changes_and_events "../docs/changes-and-events.md"
        relations "../docs/relations.md"
        run_time_components "../docs/run-time-components.md"
        runner "../docs/runner.md"
        snapshots "../docs/snapshots.md"
        saves "../docs/saves.md"
        prefabs "../docs/prefabs.md"
        space "../docs/space.md"
        random "../docs/random.md"
    }
}
