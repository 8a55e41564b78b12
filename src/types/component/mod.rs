//! Component types: what the engine knows about each, and which types it refuses.

mod catalog;
mod value_type;
mod values;

pub(crate) use catalog::{Catalog, Descriptor, TYPE_LINES};
pub(crate) use value_type::{DropValues, ValueType, refuse_misspelt};
pub(crate) use values::{Owned, Slice, Values};

/// Any `Send + Sync + 'static` type: there is nothing to derive or register.
///
/// Tuples, references and [`Entity`](crate::Entity) meet the bound, but as components they are
/// almost always a slip, such as `With<(A, B)>`. The first use of one panics with the right
/// spelling, as does that of [`ChildOf`](crate::ChildOf), which is a relation, or of a struct that derives
/// [`Bundle`](trait@crate::Bundle). Wrap it in a struct if you do mean to store it.
pub trait Component: Send + Sync + 'static {}

impl<T: Send + Sync + 'static> Component for T {}

/// Names a component type within one world, and within that world's forks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ComponentId(u32);

impl ComponentId {
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}
