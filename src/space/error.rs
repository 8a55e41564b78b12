//! Why an entity was not placed.

use std::fmt;

use crate::{Entity, Uid};

/// Why an entity was not put in a [`Space`](super::Space) or a [`Grid`](super::Grid).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum SpaceError {
    /// A coordinate is NaN, infinite, or beyond what the [`Scalar`](super::Scalar) allows.
    #[non_exhaustive]
    BadPosition {
        /// The entity that was refused.
        entity: Entity,
        /// Its position.
        position: Vec<f64>,
    },
    /// The cell is outside the grid, along an axis that does not wrap.
    #[non_exhaustive]
    OutsideGrid {
        /// The entity that was refused.
        entity: Entity,
        /// The cell that was asked for.
        cell: Vec<i32>,
    },
    /// The cell of an exclusive grid is taken.
    #[non_exhaustive]
    Occupied {
        /// The entity that was refused.
        entity: Entity,
        /// The cell that was asked for.
        cell: Vec<i32>,
        /// The entity that is there.
        occupant: Entity,
    },
    /// [`BadPosition`](Self::BadPosition), in a space keyed by `Uid`.
    #[non_exhaustive]
    BadUidPosition {
        /// The `Uid` that was refused.
        uid: Uid,
        /// Its position.
        position: Vec<f64>,
    },
    /// A `Uid` was given more than one point.
    #[non_exhaustive]
    RepeatedUid {
        /// The `Uid` that was refused.
        uid: Uid,
    },
}

impl fmt::Display for SpaceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const BAD: &str = "a coordinate is NaN, infinite or too large";
        match self {
            Self::BadPosition { entity, position } => {
                write!(f, "cannot put {entity} at {position:?}: {BAD}")
            }
            Self::BadUidPosition { uid, position } => {
                write!(f, "cannot put {uid} at {position:?}: {BAD}")
            }
            Self::RepeatedUid { uid } => {
                write!(f, "cannot put {uid} in a space twice: each agent needs a `Uid` of its own")
            }
            Self::OutsideGrid { entity, cell } => {
                write!(f, "cannot put {entity} in cell {cell:?}: it is outside the grid")
            }
            Self::Occupied { entity, cell, occupant } => write!(
                f,
                "cannot put {entity} in cell {cell:?}: {occupant} is there, and the grid is exclusive"
            ),
        }
    }
}

impl std::error::Error for SpaceError {}
