//! Filters: they choose entities and yield nothing.

use std::marker::PhantomData;

use super::shape::{Predicate, Terms, Test, Usage};
use crate::{Component, types::tuples::for_each_tuple};

pub trait Sealed {}

/// A condition on entities: [`With`], [`Without`], [`Changed`], [`Added`], [`Enabled`],
/// [`Disabled`], [`Or`], or a tuple of filters that must all hold.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a query filter",
    label = "expected a filter such as `With<T>` or `Without<T>`",
    note = "data goes in the first parameter, as one tuple: `Query<(&A, &B), With<C>>`"
)]
pub trait QueryFilter: Sealed + 'static {
    /// Whether it looks at more than presence.
    #[doc(hidden)]
    const READS: bool;

    #[doc(hidden)]
    fn describe(terms: &mut Terms) -> Predicate;
}

macro_rules! component_filter {
    ($(#[$doc:meta])* $name:ident, $usage:ident, $test:ident) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name<T>(PhantomData<fn() -> T>);

        impl<T: Component> Sealed for $name<T> {}

        impl<T: Component> QueryFilter for $name<T> {
            const READS: bool = !matches!(Usage::$usage, Usage::Presence);

            fn describe(terms: &mut Terms) -> Predicate {
                terms.test::<T>(Usage::$usage, Test::$test)
            }
        }
    };
}

component_filter! {
    /// Matches entities that have a `T`, enabled or not. It reads nothing, so it never conflicts.
    With, Presence, Present
}
component_filter! {
    /// Matches entities that have no `T`. It reads nothing, so it never conflicts.
    Without, Presence, Absent
}
component_filter! {
    /// Matches entities whose `T` was added, replaced or borrowed mutably since this system last
    /// ran. A system's first run sees every `T`, and it never sees its own writes.
    ///
    /// It is exact per entity, skips unchanged chunks, and counts as a read of `T`. Outside a
    /// system, see [`Query::since`](crate::Query::since).
    Changed, ReadTicks, Changed
}
component_filter! {
    /// Like [`Changed`], but only for a `T` that the entity gained: replacing one does not count.
    Added, ReadTicks, Added
}
component_filter! {
    /// Matches entities that have a `T` which is switched on. It counts as a read of `T`.
    Enabled, ReadEnableBit, Enabled
}
component_filter! {
    /// Matches entities that have a `T` which is switched off. It counts as a read of `T`.
    Disabled, ReadEnableBit, Disabled
}

/// Matches entities that pass any filter of the tuple `T`, as in `Or<(With<A>, With<B>)>`.
#[derive(Debug)]
pub struct Or<T>(PhantomData<fn() -> T>);

macro_rules! tuple_filter {
    ($($name:ident $index:tt),*) => {
        impl<$($name: QueryFilter),*> Sealed for ($($name,)*) {}

        #[allow(unused_variables)]
        impl<$($name: QueryFilter),*> QueryFilter for ($($name,)*) {
            const READS: bool = false $(|| $name::READS)*;

            fn describe(terms: &mut Terms) -> Predicate {
                Predicate::all(vec![$($name::describe(terms)),*])
            }
        }

        impl<$($name: QueryFilter),*> Sealed for Or<($($name,)*)> {}

        #[allow(unused_variables)]
        impl<$($name: QueryFilter),*> QueryFilter for Or<($($name,)*)> {
            const READS: bool = <($($name,)*)>::READS;

            fn describe(terms: &mut Terms) -> Predicate {
                Predicate::any(vec![$($name::describe(terms)),*])
            }
        }
    };
}

for_each_tuple!(tuple_filter);
