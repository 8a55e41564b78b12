//! Callbacks in an order that does not depend on when each was added.

use std::sync::Arc;

use crate::types::{error::Misuse, names::short};

/// A callback's place in a [`Lineup`]: by priority, and then by name.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    priority: i32,
    name: Arc<str>,
}

impl Rank {
    pub fn new(name: &str, priority: i32) -> Self {
        Self { priority, name: name.into() }
    }
}

/// Callbacks in the order of their ranks. No two have one name, so there are no ties.
#[derive(Clone)]
pub(super) struct Lineup<T>(Vec<(Rank, T)>);

impl<T> Default for Lineup<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Lineup<T> {
    /// `role` and `type_name` say what the callback is and what it is for, in case of an error.
    pub fn add(
        &mut self,
        rank: Rank,
        callback: T,
        role: &str,
        type_name: &str,
    ) -> Result<(), Misuse> {
        if self.0.iter().any(|(other, _)| other.name == rank.name) {
            return Err(Misuse(format!(
                "`{}` already has an {role} named `{}`; give each its own name, since names decide \
                 their order",
                short(type_name),
                rank.name
            )));
        }
        let place = self.0.partition_point(|(other, _)| *other < rank);
        self.0.insert(place, (rank, callback));
        Ok(())
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|(_, callback)| callback)
    }
}
