//! Random matches of a query.

use std::fmt;

use super::{Roll, Stream};
use crate::{Query, QueryData, QueryFilter, world::query::Numbered};

/// Draws among the matches of a query without walking them, from [`Query::sampler`]. A parallel loop
/// can share it.
///
/// What it draws depends on the order of rows. To avoid that, draw a [`Uid`](crate::Uid) or
/// [`pick`](Roll::pick) from a [group](crate::Groups).
///
/// ```
/// use shoal_ecs::{prelude::*, random::Random};
///
/// struct Shop;
///
/// let mut world = World::new();
/// world.spawn_batch((0..100).map(|_| (Shop,)));
/// let (random, shops) = (Random::new(1), world.query::<Entity>().filtered::<With<Shop>>());
/// let shops = shops.sampler();
/// assert!(shops.choose(random.dice("visit").roll(7)).is_some());
/// assert_eq!(shops.sample(&mut random.stream("audit", ()), 5).len(), 5);
/// ```
pub struct Sampler<'w, 'q, D: QueryData, F: QueryFilter = ()>(Numbered<'w, 'q, D, F>);

impl<'w, D: QueryData, F: QueryFilter> Query<'w, D, F> {
    /// Readies random draws among the matches. O(matched archetypes), but if a filter or a sparse term
    /// has to look at rows, it costs what [`count`](Self::count) does.
    pub fn sampler(&self) -> Sampler<'w, '_, D, F> {
        Sampler(Numbered::new(self))
    }
}

impl<'w, 'q, D: QueryData, F: QueryFilter> Sampler<'w, 'q, D, F> {
    /// The read-only item of one match, each as likely as another. `None` if nothing matches. It costs
    /// a binary search among the archetypes, or among the spans if the query looks at rows.
    #[inline]
    pub fn choose(&self, roll: Roll) -> Option<D::ReadOnlyItem<'w, 'q>> {
        self.0.get(roll.below(self.0.len().max(1) as u64) as usize)
    }

    /// `amount` different matches in a random order, or all of them if there are fewer. O(amount).
    pub fn sample(&self, stream: &mut Stream, amount: usize) -> Vec<D::ReadOnlyItem<'w, 'q>> {
        let numbers = rand::seq::index::sample(stream, self.0.len(), amount.min(self.0.len()));
        numbers.into_iter().filter_map(|number| self.0.get(number)).collect()
    }
}

impl<D: QueryData, F: QueryFilter> fmt::Debug for Sampler<'_, '_, D, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sampler").field("matches", &self.0.len()).finish()
    }
}
