//! The outline of a save, version 1. Both formats write it as RON; they differ in `A`, which
//! stands for an array of values.
//!
//! Its field names are the file format: any change but a new optional field or role needs a new
//! version.

use serde::{Deserialize, Serialize, Serializer};

pub(super) const VERSION: u32 = 1;

/// `ron` spells out `Some(..)` around a raw value, even where it is implicit.
fn without_some<A: Serialize, S: Serializer>(array: &Option<A>, out: S) -> Result<S::Ok, S::Error> {
    match array {
        Some(array) => array.serialize(out),
        None => out.serialize_none(),
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound(deserialize = "A: Deserialize<'de>"))]
pub(super) struct Manifest<A> {
    /// The format's version.
    pub shoal: u32,
    /// In iteration order.
    #[serde(default)]
    pub archetypes: Vec<Table<A>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sparse: Vec<Table<A>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub relations: Vec<Links<A>>,
    /// Absent from a scene.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<State<A>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound(deserialize = "A: Deserialize<'de>"))]
pub(super) struct Table<A> {
    pub entities: A,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<Column<A>>,
}

#[derive(Serialize, Deserialize)]
#[serde(
    deny_unknown_fields,
    bound(serialize = "A: Serialize", deserialize = "A: Deserialize<'de>")
)]
pub(super) struct Column<A> {
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub version: u32,
    pub values: A,
    /// The rows that are switched off.
    #[serde(default, skip_serializing_if = "Option::is_none", serialize_with = "without_some")]
    pub disabled: Option<A>,
    /// Each row's added tick, then its changed tick.
    #[serde(default, skip_serializing_if = "Option::is_none", serialize_with = "without_some")]
    pub ticks: Option<A>,
}

/// In an order of linking that reproduces the order at both ends.
#[derive(Serialize, Deserialize)]
#[serde(
    deny_unknown_fields,
    bound(serialize = "A: Serialize", deserialize = "A: Deserialize<'de>")
)]
pub(super) struct Links<A> {
    pub name: String,
    pub sources: A,
    pub targets: A,
    /// Absent if all are 1.
    #[serde(default, skip_serializing_if = "Option::is_none", serialize_with = "without_some")]
    pub weights: Option<A>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound(deserialize = "A: Deserialize<'de>"))]
pub(super) struct State<A> {
    pub tick: u64,
    /// The ids that freed slots will have; the last is given out first.
    pub free: A,
    /// The indices of slots whose generations ran out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub retired: Vec<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tracked: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub switched_off: Vec<String>,
    /// The systems that the world knows by name, but for those that [`implied_systems`] gives.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub systems: Vec<String>,
    #[serde(default)]
    pub held: Vec<Held<A>>,
}

/// The systems that are disabled or keep state, some more than once.
pub(super) fn implied_systems<'m, A>(
    disabled: &'m [String],
    held: &'m [Held<A>],
) -> impl Iterator<Item = &'m str> {
    let parameters = held.iter().flat_map(|held| {
        let (local, readers) = match &held.role {
            Role::Resource => (None, &[][..]),
            Role::Local(parameter) => (Some(parameter), &[][..]),
            Role::Events(queue) | Role::Removals(queue) | Role::LinkChanges(queue) => {
                (None, &queue.readers[..])
            }
        };
        local.into_iter().chain(readers.iter().map(|(reader, _)| reader))
    });
    // A reader with no schedule is outside any system.
    let stateful = parameters.filter(|one| !one.schedule.is_empty()).map(|one| &one.system);
    disabled.iter().chain(stateful).map(String::as_str)
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Held<A> {
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub version: u32,
    pub role: Role,
    /// When a resource was last written, if a system has asked. Otherwise it is 0.
    #[serde(default, skip_serializing_if = "is_default")]
    pub changed: u64,
    pub values: A,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) enum Role {
    Resource,
    Local(Parameter),
    Events(Queue),
    /// The name is a component's, and the values are entities.
    Removals(Queue),
    /// The name is a relation's, and the values are three numbers for each change.
    LinkChanges(Queue),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Queue {
    pub capacity: u64,
    /// The user set the capacity, though it equals the default. Any other was set too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub capacity_is_set: bool,
    /// How many of the values were sent since the last step ended.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fresh: u64,
    /// How many events were pushed out before there was a reader.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lost: u64,
    /// Each reader, and how many events it is behind.
    pub readers: Vec<(Parameter, u64)>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Parameter {
    pub schedule: String,
    pub system: String,
    /// Among the system's parameters of the same type.
    #[serde(default, skip_serializing_if = "is_default")]
    pub index: u32,
}
