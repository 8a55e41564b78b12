//! What a query's filter means.

use super::{
    components::Kind,
    parts::KindSet,
    population::{Moment, Record},
};

#[derive(Clone, Copy, Debug)]
pub enum Test {
    With(Kind),
    Without(Kind),
    Changed(Kind),
    Added(Kind),
    Enabled(Kind),
    Disabled(Kind),
    All(&'static [Test]),
    Any(&'static [Test]),
}

impl Test {
    /// The first kind among `kinds` that every match has.
    pub fn first_required(&self, kinds: KindSet) -> Option<Kind> {
        match *self {
            Self::Without(_) | Self::Any(_) => None,
            Self::All(parts) => parts.iter().find_map(|part| part.first_required(kinds)),
            Self::With(kind)
            | Self::Changed(kind)
            | Self::Added(kind)
            | Self::Enabled(kind)
            | Self::Disabled(kind) => kinds.contains(kind).then_some(kind),
        }
    }

    /// The kinds whose ticks it reads.
    pub fn tracked(self) -> Vec<Kind> {
        match self {
            Self::Changed(kind) | Self::Added(kind) => vec![kind],
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(|p| p.tracked()).collect(),
            _ => Vec::new(),
        }
    }

    pub fn passes(&self, record: &Record, since: Moment) -> bool {
        match *self {
            Self::With(kind) => record.kinds.contains(kind),
            Self::Without(kind) => !record.kinds.contains(kind),
            Self::Changed(kind) => record.get(kind).is_some_and(|value| value.changed > since),
            Self::Added(kind) => record.get(kind).is_some_and(|value| value.added > since),
            Self::Enabled(kind) => record.get(kind).is_some_and(|value| value.enabled),
            Self::Disabled(kind) => record.get(kind).is_some_and(|value| !value.enabled),
            Self::All(parts) => parts.iter().all(|part| part.passes(record, since)),
            Self::Any(parts) => parts.iter().any(|part| part.passes(record, since)),
        }
    }
}
