//! Several queries of one world at once.

use super::{Divided, Plan, Query, QueryData, QueryFilter, Test, Usage};
use crate::{
    World,
    types::{component::Catalog, error::Misuse, names::short},
};

pub trait Sealed {}

/// A tuple of two to eight [`Query`] types, for [`World::queries_mut`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple of queries",
    label = "expected two to eight queries, as in `(Query<&mut A>, Query<&B, With<C>>)`"
)]
pub trait Queries: Sealed {
    /// The same queries, borrowing a world for `'w`.
    type Borrowed<'w>;

    #[doc(hidden)]
    #[track_caller]
    fn of(world: &mut World) -> Self::Borrowed<'_>;
}

macro_rules! queries {
    ($($data:ident $filter:ident),*) => {
        impl<$($data: QueryData, $filter: QueryFilter),*> Sealed for ($(Query<'_, $data, $filter>,)*) {}

        impl<$($data: QueryData, $filter: QueryFilter),*> Queries for ($(Query<'_, $data, $filter>,)*) {
            type Borrowed<'w> = ($(Query<'w, $data, $filter>,)*);

            fn of(world: &mut World) -> Self::Borrowed<'_> {
                let mut world = Divided::new(world);
                ($(world.query::<$data, $filter>(),)*)
            }
        }
    };
}

queries!(D0 F0, D1 F1);
queries!(D0 F0, D1 F1, D2 F2);
queries!(D0 F0, D1 F1, D2 F2, D3 F3);
queries!(D0 F0, D1 F1, D2 F2, D3 F3, D4 F4);
queries!(D0 F0, D1 F1, D2 F2, D3 F3, D4 F4, D5 F5);
queries!(D0 F0, D1 F1, D2 F2, D3 F3, D4 F4, D5 F5, D6 F6);
queries!(D0 F0, D1 F1, D2 F2, D3 F3, D4 F4, D5 F5, D6 F6, D7 F7);

impl World {
    /// Several queries at once, any of which may write. Each is cached as [`query`](Self::query) is,
    /// and the call compares their terms pair by pair.
    ///
    /// ```
    /// # use shoal_ecs::prelude::*;
    /// struct Position(f32);
    /// struct Chases(Entity);
    ///
    /// let mut world = World::new();
    /// let hare = world.spawn((Position(5.0),));
    /// let fox = world.spawn((Position(0.0), Chases(hare)));
    /// let (mut hunters, prey) = world
    ///     .queries_mut::<(Query<(&mut Position, &Chases)>, Query<&Position, Without<Chases>>)>();
    /// hunters.for_each(|(position, chases)| position.0 = prey.get(chases.0).unwrap().0);
    /// assert_eq!(world.get::<Position>(fox)?.0, 5.0);
    /// # Ok::<(), shoal_ecs::Error>(())
    /// ```
    ///
    /// # Panics
    /// As [`query_mut`](Self::query_mut) does, and if one system could not take the queries: one writes a
    /// component that another uses, and no table component is required by one and excluded by the other.
    #[inline]
    #[track_caller]
    pub fn queries_mut<Q: Queries>(&mut self) -> Q::Borrowed<'_> {
        Q::of(self)
    }
}

/// The rule for the queries of one system. It goes by types, since the world may not have met them, and
/// meeting them here would keep them from being configured.
pub(super) fn check_apart(a: &Plan, b: &Plan, catalog: &Catalog) -> Result<(), Misuse> {
    let [ours, theirs] =
        [a, b].map(|plan| plan.shape.terms.iter().filter(|term| term.usage != Usage::Presence));
    let shared = { ours }.find(|own| {
        theirs.clone().any(|other| {
            own.value.id == other.value.id && (own.usage.writes() || other.usage.writes())
        })
    });
    match shared {
        Some(term) if !excludes(a, b, catalog) && !excludes(b, a, catalog) => Err(Misuse(format!(
            "the queries `{}` and `{}` both use `{}`, and one writes it; make them one after the \
             other, or keep them apart with `With<X>` on one and `Without<X>` on the other, where `X` \
             is a table component",
            short(a.shape.name),
            short(b.shape.name),
            term.value.short_name()
        ))),
        _ => Ok(()),
    }
}

/// Whether every match of `with` has a table component that every match of `without` lacks.
fn excludes(with: &Plan, without: &Plan, catalog: &Catalog) -> bool {
    let is_excluded = |term: usize| {
        without.shape.required().any(|(test, other)| {
            test == Test::Absent
                && without.shape.terms[other].value.id == with.shape.terms[term].value.id
        })
    };
    with.shape.required().any(|(test, term)| {
        let is_in_tables = with.components[term].is_none_or(|id| catalog[id].sparse_set.is_none());
        test != Test::Absent && is_in_tables && is_excluded(term)
    })
}
