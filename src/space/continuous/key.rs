//! The two ways to say whose a point is.

use std::{fmt::Debug, hash::Hash};

use crate::{Entity, Uid, space::SpaceError};

/// What names the points of a [`Space`](super::Space) and breaks ties between them: [`Entity`] or
/// [`Uid`]. The trait is sealed.
pub trait SpaceKey: Sealed {}

pub trait Sealed: Copy + Debug + Ord + Hash + Send + Sync + 'static {
    /// Whether a key has at most one point, so that nothing depends on the order they were given in.
    const IS_UID: bool;

    fn uid(self) -> Option<Uid>;
    fn bad_position(self, position: Vec<f64>) -> SpaceError;
}

impl SpaceKey for Entity {}

impl Sealed for Entity {
    const IS_UID: bool = false;

    #[inline]
    fn uid(self) -> Option<Uid> {
        None
    }

    fn bad_position(self, position: Vec<f64>) -> SpaceError {
        SpaceError::BadPosition { entity: self, position }
    }
}

impl SpaceKey for Uid {}

impl Sealed for Uid {
    const IS_UID: bool = true;

    #[inline]
    fn uid(self) -> Option<Uid> {
        Some(self)
    }

    fn bad_position(self, position: Vec<f64>) -> SpaceError {
        SpaceError::BadUidPosition { uid: self, position }
    }
}
