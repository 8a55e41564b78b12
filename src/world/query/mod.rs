//! Queries: finding the entities that have some components, and borrowing those.
//!
//! Invariant: a `Query<'w, D, F>` has a current plan whose data is `D`. For all of `'w`, nothing
//! else writes what it reads or uses what it writes, and no row moves.
#![allow(unsafe_code)]

mod by_slot;
mod dynamic;
mod lookup;
mod loops;
#[cfg(feature = "random")]
mod numbered;
mod planning;
#[cfg(feature = "lab")]
mod probe;
#[cfg(feature = "space")]
mod reading;
mod several;
mod sort;
mod terms;
pub(crate) mod threads;

use std::{
    any::{TypeId, type_name},
    fmt,
    marker::PhantomData,
};

pub(crate) use by_slot::{Lender, SlotRanges};
pub use dynamic::{DynamicColumn, DynamicQuery};
pub use loops::iter::{Iter, IterMut};
pub(crate) use loops::sweep::{Array, Instructions, OpenSpan, SpanRows};
#[cfg(feature = "random")]
pub(crate) use numbered::Numbered;
pub(crate) use planning::{by_type::ShortcutsByType, cache::PlanCache, plan::Plan};
pub use several::Queries;
pub(crate) use terms::shape::{Shape, Test, Usage};
pub use terms::{
    data::{Has, QueryData, ReadOnlyData},
    filter::{Added, Changed, Disabled, Enabled, Or, QueryFilter, With, Without},
    handles::{Mut, Switch},
};
pub use threads::sink::Sink;

#[cfg(feature = "derive")]
pub(crate) mod for_derives {
    pub use super::{
        loops::span::Span,
        terms::{
            data::{Sealed as SealedData, SealedReadOnly},
            shape::{Predicate, Terms},
        },
    };
}

use self::{
    loops::{
        cursor::Cursor,
        pairs::RowPairs,
        span::{Span, View},
        sweep::{Items, Sweep},
    },
    planning::shortcuts::Lookup,
    threads::{
        pacer::Site,
        pieces::{Cuts, run_pieces},
    },
};
use crate::{
    Tick, World,
    storage::ArchetypeId,
    types::error::{Misuse, OrRaise},
    world::WorldCell,
};

/// The entities that have the data `D` and pass the filter `F`.
///
/// Take one as a system parameter, or make one with [`World::query`] or [`World::query_mut`].
/// It visits archetypes in the order that they were created and rows in stored order, which is
/// the same on every run of the same program.
///
/// [`for_each`](Self::for_each) and [`chunks`](Self::chunks) are the fast loops: they vectorise,
/// with AVX2 where the processor has it. The iterators are for early exits and adapters.
///
/// ```
/// use shoal_ecs::prelude::*;
///
/// struct Position(f32);
/// struct Velocity(f32);
///
/// let mut world = World::new();
/// let ball = world.spawn((Position(0.0), Velocity(2.0)));
/// let mut bodies = world.query_mut::<(&mut Position, &Velocity)>();
/// bodies.for_each(|(position, velocity)| position.0 += velocity.0);
/// assert_eq!(bodies.get(ball)?.0.0, 2.0);
/// # Ok::<(), shoal_ecs::Error>(())
/// ```
pub struct Query<'w, D: QueryData, F: QueryFilter = ()> {
    world: WorldCell<'w>,
    plan: &'w Plan,
    lookup: Lookup<'w>,
    since: u64,
    tick: u64,
    batch_size: Option<usize>,
    /// Its access was checked against that of other queries, so it must not come to read more.
    has_fixed_access: bool,
    /// Keeps `D` and `F` from being coerced to subtypes, which would be other components than the
    /// plan's.
    types: PhantomData<fn(D, F) -> (D, F)>,
}

pub(crate) fn shape_of<D: QueryData, F: QueryFilter>() -> Result<Shape, Misuse> {
    Shape::new(type_name::<Query<'_, D, F>>(), &D::describe, &F::describe)
}

impl World {
    /// A read-only query. Its matches are cached in the world, so making one again is O(1).
    ///
    /// # Panics
    /// If `D` names something that is no [`Component`](crate::Component).
    #[inline]
    #[track_caller]
    pub fn query<D: ReadOnlyData>(&self) -> Query<'_, D> {
        // SAFETY: it only reads, and nothing writes while users hold `&World`.
        unsafe { self.query_unchecked(self.as_cell().plan_of::<D, ()>()) }
    }

    /// A query that may write. It is cached as [`query`](Self::query) is.
    ///
    /// # Panics
    /// As `query` does, and if `D` borrows a component mutably and borrows it again.
    #[inline]
    #[track_caller]
    pub fn query_mut<D: QueryData>(&mut self) -> Query<'_, D> {
        let (world, plan) = self.unshared_plan(TypeId::of::<(D::Key, ())>(), shape_of::<D, ()>);
        // SAFETY: it has the world to itself.
        unsafe { world.query_unchecked(plan.or_raise()) }
    }

    /// # Safety
    /// The caller has the access of `D` for as long as it borrows the world, and `plan` is the
    /// current one of `D`.
    #[inline]
    unsafe fn query_unchecked<'w, D: QueryData>(&'w self, plan: &'w Plan) -> Query<'w, D> {
        // SAFETY: passed on to the caller.
        Query {
            has_fixed_access: false,
            ..unsafe { Query::new(self.as_cell(), plan, 0, self.storage.tick()) }
        }
    }
}

/// A world that is borrowed mutably, and is being shared out among queries.
struct Divided<'w> {
    world: &'w World,
    /// The plan of each query so far.
    lent: Vec<&'w Plan>,
}

impl<'w> Divided<'w> {
    fn new(world: &'w mut World) -> Self {
        Self { world, lent: Vec::new() }
    }

    #[inline]
    #[track_caller]
    fn query<D: QueryData, F: QueryFilter>(&mut self) -> Query<'w, D, F> {
        let plan = self.world.as_cell().plan_of::<D, F>();
        self.lend(plan).or_raise();
        // SAFETY: only these queries use the world, and `lend` saw that this one collides with none.
        unsafe { Query::new(self.world.as_cell(), plan, 0, self.world.storage.tick()) }
    }

    fn lend(&mut self, plan: &'w Plan) -> Result<(), Misuse> {
        for earlier in &self.lent {
            several::check_apart(earlier, plan, &self.world.catalog)?;
        }
        self.lent.push(plan);
        Ok(())
    }
}

impl<'w> WorldCell<'w> {
    #[inline]
    #[track_caller]
    fn plan_of<D: QueryData, F: QueryFilter>(self) -> &'w Plan {
        self.plan(TypeId::of::<(D::Key, F)>(), shape_of::<D, F>).or_raise()
    }
}

impl<'w, D: QueryData, F: QueryFilter> Query<'w, D, F> {
    /// A query that others may run beside, as in a system.
    ///
    /// # Safety
    /// The arguments meet this module's invariant.
    #[inline]
    pub(crate) unsafe fn new(world: WorldCell<'w>, plan: &'w Plan, since: u64, tick: u64) -> Self {
        let lookup = Lookup::new(world.storage().locations(), &plan.shortcuts);
        Self {
            world,
            plan,
            lookup,
            since,
            tick,
            batch_size: None,
            has_fixed_access: true,
            types: PhantomData,
        }
    }

    /// Narrows the query to the entities that also pass `G`.
    ///
    /// # Panics
    /// In a system, if `G` tests more than presence: the schedule must know of every read, so
    /// such a filter belongs in the parameter's type. The same goes for [`World::queries_mut`].
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn filtered<G: QueryFilter>(self) -> Query<'w, D, (F, G)> {
        let Self { world, since, tick, batch_size, has_fixed_access, .. } = self;
        assert!(
            !(has_fixed_access && G::READS),
            "in a system or after `queries_mut`, `filtered` takes only `With`, `Without` and `Or` of \
             them; put `{}` in the type of the `Query` parameter, so that what it reads is known \
             beforehand",
            crate::types::names::short(type_name::<G>())
        );
        let plan = world.plan_of::<D, (F, G)>();
        // SAFETY: it has the same data, and matches no more.
        Query { batch_size, has_fixed_access, ..unsafe { Query::new(world, plan, since, tick) } }
    }

    /// Makes [`Changed`] and [`Added`] match what happened after `tick`.
    ///
    /// Without it they match everything outside a system, and what happened since the system's
    /// last run inside one.
    ///
    /// ```
    /// # use shoal_ecs::prelude::*;
    /// struct Health(i32);
    ///
    /// let mut world = World::new();
    /// world.track_changes::<Health>();
    /// let [hurt, _unhurt] = [world.spawn((Health(9),)), world.spawn((Health(9),))];
    /// let before = world.checkpoint();
    /// world.get_mut::<Health>(hurt)?.0 -= 1;
    /// let changed = world.query::<Entity>().filtered::<Changed<Health>>().since(before);
    /// assert_eq!(changed.single()?, hurt);
    /// # Ok::<(), shoal_ecs::Error>(())
    /// ```
    #[inline]
    #[must_use]
    pub fn since(self, tick: Tick) -> Self {
        Self { since: tick.0, ..self }
    }

    /// The same query for a shorter time, to pass by value without giving it up.
    #[inline]
    #[must_use]
    pub fn reborrow(&mut self) -> Query<'_, D, F> {
        Query { ..*self }
    }

    /// Iterates without writing: `&mut T` terms yield `&T`.
    #[inline]
    pub fn iter(&self) -> Iter<'w, '_, D> {
        // SAFETY: nothing changes the components that it may write while it is shared, nor those
        // that it only reads during `'w`.
        unsafe { Iter::new(self.view()) }
    }

    /// Iterates. Only the items that are reached count as changed.
    #[inline]
    pub fn iter_mut(&mut self) -> IterMut<'_, D> {
        self.reborrow().into_iter()
    }

    /// How many entities match. It looks at rows only if a filter or sparse term needs it.
    pub fn count(&self) -> usize {
        match self.plan.by_row {
            true => {
                let mut cursor = Cursor::new(self.view());
                std::iter::from_fn(|| cursor.next_longest()).map(|span| span.len).sum()
            }
            false => self.view().candidates(),
        }
    }

    /// Whether no entity matches.
    pub fn is_empty(&self) -> bool {
        Cursor::new(self.view()).next().is_none()
    }

    /// Calls `visit` with every item, in a loop that the compiler can vectorise.
    ///
    /// Only code that is inlined into the loop gets AVX2. Put `#[inline(always)]` before a long
    /// closure, and on the large functions that it calls, to be sure of that: the loop is compiled
    /// twice, so the compiler does not inline them merely for having one caller.
    #[inline]
    pub fn for_each<'q>(&'q mut self, mut visit: impl FnMut(D::Item<'q>)) {
        self.items().fold(
            (),
            #[inline(always)]
            move |(), item| visit(item),
        );
    }

    /// Calls `visit` with the column slices of each span of adjacent matches.
    ///
    /// A span is at most a chunk, and row filters and sparse terms cut it shorter. See
    /// [`PodColumn`](crate::PodColumn) to view a slice as plain numbers.
    #[inline]
    pub fn chunks<'q>(&'q mut self, visit: impl FnMut(D::Slices<'q>)) {
        self.items().for_each_span(visit);
    }

    /// Iterates over every two different matches once, without writing. The first of a pair is the
    /// earlier in the query's order, and pairs come in order of their first, then of their second.
    ///
    /// For `n` matches that is `n (n - 1) / 2` pairs, after one pass that lists where the matches are.
    #[inline]
    pub fn pairs<'q>(
        &'q self,
    ) -> impl Iterator<Item = (D::ReadOnlyItem<'w, 'q>, D::ReadOnlyItem<'w, 'q>)> {
        // SAFETY: each row is within its span, and the lifetimes are those of `iter`.
        self.row_pairs(|_| ()).map(|((a, row_a), (b, row_b))| unsafe {
            (D::read_only_item(a, row_a), D::read_only_item(b, row_b))
        })
    }

    /// Calls `visit` with the items of each of the [`pairs`](Self::pairs), in the same order and at the
    /// same cost. If there is any pair, every match counts as changed, as in `for_each`.
    ///
    /// ```
    /// # use shoal_ecs::prelude::*;
    /// struct Handshakes(u32);
    ///
    /// let mut world = World::new();
    /// world.spawn_batch((0..4).map(|_| (Handshakes(0),)));
    /// let mut guests = world.query_mut::<&mut Handshakes>();
    /// guests.for_each_pair(|a, b| (a.0, b.0) = (a.0 + 1, b.0 + 1));
    /// assert!(guests.iter().all(|guest| guest.0 == 3) && guests.pairs().count() == 6);
    /// ```
    #[inline]
    pub fn for_each_pair(&mut self, mut visit: impl for<'a> FnMut(D::Item<'a>, D::Item<'a>)) {
        if self.iter().nth(1).is_none() {
            return;
        }
        // SAFETY: a span matches its query.
        let pairs = self.row_pairs(|span| unsafe { D::note_writes(span, 0) });
        pairs.for_each(|((a, row_a), (b, row_b))| {
            // SAFETY: the rows differ, the query is borrowed mutably, and no item outlives its call.
            let (a, b) = unsafe { (D::item(a, row_a), D::item(b, row_b)) };
            visit(a, b);
        });
    }

    /// `enter` sees each span of matches once.
    fn row_pairs(&self, enter: fn(&Span<'w>)) -> RowPairs<D::Fetch> {
        let mut cursor = Cursor::new(self.view());
        let spans = std::iter::from_fn(|| cursor.next_longest()).inspect(enter);
        // SAFETY: a span matches its query.
        RowPairs::new(spans.map(|span| (unsafe { D::fetch(&span, 0) }, span.len)).collect())
    }

    #[inline(always)]
    fn items(&mut self) -> Items<'_, D> {
        #[cfg(feature = "lab")]
        self.view().note_loop();
        // SAFETY: the query stays borrowed while its items live.
        unsafe { Items::new(Sweep::whole(self.view()), self.world.instructions()) }
    }

    /// Calls `work` with the items of each piece of a parallel loop, and that piece's part of
    /// `sink`.
    #[inline]
    #[track_caller]
    fn in_pieces<'q, S: Sink, W: Fn(&mut S::Part, Items<'q, D>) + Sync>(
        &'q mut self,
        cuts: Cuts,
        sink: S,
        work: W,
    ) {
        #[cfg(feature = "lab")]
        self.view().note_loop();
        let instructions = self.world.instructions();
        let pacing = (Site::of_caller::<W>(), self.world.inline_below());
        run_pieces(self.view(), (self.batch_size, cuts), pacing, sink, move |part, rows| {
            // SAFETY: the query stays borrowed for `'q`, and pieces share no row. Components are
            // `Send + Sync`, so any thread may borrow them.
            work(part, unsafe { Items::new(rows.into(), instructions) });
        });
    }

    /// Panics at `Changed` or `Added`. It is for calls that have no tick to compare with, where
    /// those would match everything.
    #[track_caller]
    pub(crate) fn refuse_change_filters(self) -> Self {
        assert!(
            !self.plan.shape.terms.iter().any(|term| term.usage == Usage::ReadTicks),
            "a `_where` call has no tick for `Changed` or `Added` to compare with; list the entities \
             with `query().filtered().since(tick)`, and change those"
        );
        self
    }

    /// The matched archetypes, if every row of each matches.
    pub(crate) fn whole_archetypes(&self) -> Option<Vec<ArchetypeId>> {
        let occupied = self.plan.occupied.iter();
        (!self.plan.by_row).then(|| occupied.map(|found| found.archetype).collect())
    }

    #[inline(always)]
    fn view(&self) -> View<'w> {
        View { storage: self.world.storage(), plan: self.plan, since: self.since, tick: self.tick }
    }
}

impl<'w, D: QueryData, F: QueryFilter> IntoIterator for Query<'w, D, F> {
    type Item = D::Item<'w>;
    type IntoIter = IterMut<'w, D>;

    #[inline]
    fn into_iter(self) -> IterMut<'w, D> {
        // SAFETY: the query is used up, and the iterator inherits its access.
        unsafe { IterMut::new(self.view()) }
    }
}

impl<'w, 'q, D: QueryData, F: QueryFilter> IntoIterator for &'q Query<'w, D, F> {
    type Item = D::ReadOnlyItem<'w, 'q>;
    type IntoIter = Iter<'w, 'q, D>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'q, D: QueryData, F: QueryFilter> IntoIterator for &'q mut Query<'_, D, F> {
    type Item = D::Item<'q>;
    type IntoIter = IterMut<'q, D>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

impl<D: QueryData, F: QueryFilter> fmt::Debug for Query<'_, D, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::types::names::short(self.plan.shape.name))
    }
}
