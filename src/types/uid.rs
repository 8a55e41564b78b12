//! The name of an agent, apart from its handle.

use std::fmt;

/// An optional component that names an agent apart from its [`Entity`](crate::Entity) handle.
///
/// Handles and row order depend on the order of spawning. A model that keys its draws, breaks its
/// ties and addresses its mail by `Uid` gives one result however its rows are ordered.
///
/// It is immutable, and no two entities of a world may share one. Snapshots, hashes and saves know
/// it without a registration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "save", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
#[repr(transparent)]
pub struct Uid(pub u64);

impl fmt::Display for Uid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Uid {}", self.0)
    }
}
