//! Why an entity was not placed.

use std::fmt;

use crate::Entity;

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
    /// The cell is outside a bounded grid.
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
}

impl fmt::Display for SpaceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BadPosition { entity, position } => write!(
                f,
                "cannot put {entity} at {position:?}: a coordinate is NaN, infinite or too large"
            ),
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
