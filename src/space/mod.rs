//! Who is near whom: a continuous [`Space`] and a [`Grid`] of cells.
//!
//! Both are plain values, usually resources, that hold entity handles with a little data beside
//! each. They know nothing of the world, so remove an entity from them when it is despawned. A
//! space can hold [`Uid`](crate::Uid)s in place of handles.

mod continuous;
mod error;
mod grid;
#[cfg(feature = "save")]
mod saved;
mod wrapping;

pub use continuous::{Neighbour, Point, Scalar, Space, SpaceKey};
pub use error::SpaceError;
pub use grid::{Grid, Neighbourhood, Occupant};

/// A bad shape is a fault of the program when it is made, and of the file when it is loaded.
#[track_caller]
fn or_panic<T>(made: Result<T, String>) -> T {
    match made {
        Ok(value) => value,
        Err(message) => panic!("{message}"),
    }
}
