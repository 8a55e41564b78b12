//! Row systems: functions of one row, which the schedule can fuse into chains.

pub(crate) mod chain;
mod function;
mod member;
pub(crate) mod param;

use std::{fmt, marker::PhantomData};

pub(super) use function::RowFunction;
pub(super) use member::erase;

use crate::{QueryData, QueryFilter};

/// The first parameter of a *row system*: one match of the query `D` with the filter `F`.
///
/// The schedule calls such a function once for each match, in parallel as
/// [`par_for_each_with`](crate::Query::par_for_each_with) would, and can
/// [fuse](crate::Schedule::add_fused) it with others. Up to eight [`RowParam`](crate::RowParam)s may follow.
///
/// ```
/// use shoal_ecs::{Row, prelude::*};
///
/// struct Heat(f32);
/// struct Weather { cooling: f32 }
/// struct Insulated;
///
/// fn cool(Row(heat, _): Row<&mut Heat, Without<Insulated>>, weather: Res<Weather>) {
///     heat.0 -= weather.cooling;
/// }
///
/// let mut world = World::new();
/// world.insert_resource(Weather { cooling: 2.0 });
/// let pot = world.spawn((Heat(90.0),));
/// Schedule::new().add(cool).run(&mut world)?;
/// assert_eq!(world.get::<Heat>(pot)?.0, 88.0);
/// # Ok::<(), shoal_ecs::Error>(())
/// ```
pub struct Row<'w, D: QueryData, F: QueryFilter = ()>(
    /// The query's item.
    pub D::Item<'w>,
    /// Holds nothing. Match it with `_`.
    pub PhantomData<fn() -> F>,
);

impl<D: QueryData, F: QueryFilter> fmt::Debug for Row<'_, D, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Row").finish_non_exhaustive()
    }
}
