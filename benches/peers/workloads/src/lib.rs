//! What every library is asked to do: the data, the arithmetic and the right answers.

mod components;
mod data;
mod expected;
pub mod frame;
pub mod gifts;
#[path = "../../../../examples/swarm/rules/mod.rs"]
pub mod rules;
mod trial;

pub use components::Scalar;
pub use data::*;
pub use trial::{Contender, Trial};

/// A piece of work and its size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// Moves this many bodies.
    Iterate(usize),
    Fragmented,
    /// Makes a world of this many bodies, and drops it.
    Spawn(usize),
    Churn,
    AddRemove(Edit),
    /// Edits [`DEFERRED`] of this many bodies through a command buffer.
    Deferred(usize),
    RandomGet(Lookup),
    Changed,
    ScheduleTiny,
    Schedule,
    HeavyCompute,
    Scaling,
    Frame,
    Mail,
    /// Fills an empty world in one step.
    Memory,
}

/// How much freedom a library has in adding and removing a component.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    /// One call for each entity, in archetype storage.
    Table,
    /// One call for each entity, in any storage.
    Sparse,
    /// Any calls, in any storage.
    Bulk,
}

/// Which calls a library may use to find entities by handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup {
    /// A query or a view that is made once. Shoal makes one call for each entity.
    Query,
    /// The same, and Shoal too may use a call that takes all the handles.
    Batch,
    /// One call on the world for each entity.
    World,
}
