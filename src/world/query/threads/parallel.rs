//! The parallel loops of a query.

use super::{
    pieces::Cuts,
    sink::{Reduction, Sink},
};
use crate::{
    types::guarded::Guarded,
    world::query::{Query, QueryData, QueryFilter},
};

impl<D: QueryData, F: QueryFilter> Query<'_, D, F> {
    /// Sets how many rows make one piece of this query's parallel loops.
    ///
    /// The pieces decide how [`par_fold`](Self::par_fold) groups its items. By default it has 33 to 128,
    /// or more if they would be over 8,192 rows, and other loops are cut finer. Rows that a filter
    /// rejects one by one count too.
    ///
    /// # Panics
    /// If `rows` is zero.
    #[track_caller]
    pub fn set_batch_size(&mut self, rows: usize) -> &mut Self {
        assert!(rows > 0, "a batch size must be at least 1");
        self.batch_size = Some(rows);
        self
    }

    /// [`for_each`](Self::for_each) on the current rayon pool. A cheap loop stays on this thread.
    #[inline]
    #[track_caller]
    pub fn par_for_each<'q>(&'q mut self, visit: impl Fn(D::Item<'q>) + Sync) {
        self.par_for_each_with(
            (),
            #[inline(always)]
            move |(), item| visit(item),
        );
    }

    /// [`par_for_each`](Self::par_for_each) with somewhere to put output. The [`Sink`] ends up
    /// as a serial loop would have left it.
    ///
    /// ```
    /// # use shoal_ecs::prelude::*;
    /// struct Health(i32);
    ///
    /// let mut world = World::new();
    /// world.spawn_batch((0..100).map(|i| (Health(i % 10),)));
    /// let (mut commands, mut dead) = (CommandBuffer::new(), Vec::new());
    /// world.query::<(Entity, &Health)>().par_for_each_with(
    ///     (&mut commands, &mut dead),
    ///     |(commands, dead), (entity, health)| {
    ///         if health.0 == 0 {
    ///             commands.despawn(entity);
    ///             dead.push(entity.index());
    ///         }
    ///     },
    /// );
    /// commands.apply(&mut world);
    /// assert_eq!((world.len(), &dead[..3]), (90, &[0, 10, 20][..]));
    /// ```
    #[inline]
    #[track_caller]
    pub fn par_for_each_with<'q, S: Sink>(
        &'q mut self,
        sink: S,
        visit: impl Fn(&mut S::Part, D::Item<'q>) + Sync,
    ) {
        let visit = &visit;
        let cuts = if size_of::<S::Part>() == 0 { Cuts::Invisible } else { Cuts::Visible };
        self.in_pieces(cuts, sink, |part, items| {
            items.fold(
                (),
                #[inline(always)]
                move |(), item| visit(part, item),
            );
        });
    }

    /// [`chunks`](Self::chunks) on the current rayon pool. Slices also end where pieces do.
    #[inline]
    #[expect(clippy::redundant_closure, reason = "it carries the inlining attribute")]
    #[track_caller]
    pub fn par_chunks<'q>(&'q mut self, visit: impl Fn(D::Slices<'q>) + Sync) {
        let visit = &visit;
        self.in_pieces(Cuts::Visible, (), |(), items| {
            items.for_each_span(
                #[inline(always)]
                move |slices| visit(slices),
            );
        });
    }

    /// Folds each piece from `identity()`, then combines the results from left to right.
    ///
    /// The grouping is the same at any thread count, so even a float sum repeats bit for bit.
    /// Accumulators that own memory are made a few at a time for each thread.
    ///
    /// ```
    /// # use shoal_ecs::prelude::*;
    /// struct Mass(f64);
    ///
    /// let mut world = World::new();
    /// world.spawn_batch((1..=100).map(|i| (Mass(f64::from(i)),)));
    /// let total = world.query::<&Mass>().par_fold(|| 0.0, |sum, mass| sum + mass.0, |a, b| a + b);
    /// assert_eq!(total, 5050.0);
    /// ```
    #[inline]
    #[expect(clippy::redundant_closure, reason = "it carries the inlining attribute")]
    #[track_caller]
    pub fn par_fold<'q, A: Send>(
        &'q mut self,
        identity: impl Fn() -> A,
        fold: impl Fn(A, D::Item<'q>) -> A + Sync,
        combine: impl Fn(A, A) -> A,
    ) -> A {
        let fold = &fold;
        let mut reduction = Reduction { identity, combine, result: Guarded::new(None) };
        self.in_pieces(Cuts::Promised, &mut reduction, |part, items| {
            *part = part.take().map(|init| {
                items.fold(
                    init,
                    #[inline(always)]
                    move |folded, item| fold(folded, item),
                )
            });
        });
        reduction.result.take().unwrap_or_else(reduction.identity)
    }
}
