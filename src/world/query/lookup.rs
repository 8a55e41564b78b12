//! Reaching single entities through a query.
//!
//! Invariant: an item is made only from a span that the query matched, and a mutable one keeps the
//! query borrowed, so no two live items write the same row.
#![allow(unsafe_code)]

use super::{
    Query, QueryData, QueryFilter,
    loops::{
        cursor::Cursor,
        span::{Span, View},
    },
};
use crate::{Entity, Error, world::WorldCell};

impl<'w, D: QueryData, F: QueryFilter> Query<'w, D, F> {
    /// One entity's read-only item. O(1).
    #[inline]
    pub fn get(&self, entity: Entity) -> Result<D::ReadOnlyItem<'w, '_>, Error> {
        #[cfg(feature = "lab")]
        crate::types::probe::lookups::by_handle(entity.index());
        // SAFETY: the span matches, and the lifetimes are those of `iter`.
        self.with_span(
            entity,
            #[inline(always)]
            |span| unsafe { D::read_only_item(D::fetch(&span, 0), 0) },
        )
    }

    /// [`get`](Self::get) for each of `entities`, in their order. O(1) each.
    ///
    /// It starts to load the data of later handles while earlier ones are used. That is faster than
    /// a loop of `get` once the entities are scattered over more memory than the cache holds.
    ///
    /// ```
    /// # use shoal_ecs::prelude::*;
    /// struct Wealth(u32);
    ///
    /// let mut world = World::new();
    /// let friends = [world.spawn((Wealth(3),)), world.spawn(()), world.spawn((Wealth(4),))];
    /// let wealth = world.query::<&Wealth>();
    /// assert_eq!(wealth.get_batch(&friends).flatten().map(|it| it.0).sum::<u32>(), 7);
    /// ```
    #[inline]
    pub fn get_batch<'q>(
        &'q self,
        entities: &[Entity],
    ) -> impl ExactSizeIterator<Item = Result<D::ReadOnlyItem<'w, 'q>, Error>> {
        /// How many handles ahead a value is asked for. Its slot, which says where the value is, is
        /// asked for twice as far ahead.
        const AHEAD: usize = 32;
        let lookup = self.lookup;
        entities.iter().take(2 * AHEAD).for_each(|&entity| lookup.slots.prefetch(entity));
        entities.iter().take(AHEAD).for_each(|&entity| self.prefetch(entity));
        (0..entities.len()).map(
            #[inline(always)]
            move |index| {
                if let Some(&entity) = entities.get(index + 2 * AHEAD) {
                    lookup.slots.prefetch(entity);
                }
                if let Some(&entity) = entities.get(index + AHEAD) {
                    self.prefetch(entity);
                }
                self.get(entities[index])
            },
        )
    }

    /// Starts to load the entity's values, if there is a shortcut to them.
    #[inline(always)]
    pub(super) fn prefetch(&self, entity: Entity) {
        // SAFETY: the plan's data is `D`, and a span that is found has it.
        unsafe {
            if let Some(span) = self.view().find_by_shortcut(self.lookup, entity, D::TERMS) {
                D::prefetch(D::fetch(&span, 0));
            }
        }
    }

    /// One entity's item. O(1).
    #[inline]
    pub fn get_mut(&mut self, entity: Entity) -> Result<D::Item<'_>, Error> {
        #[cfg(feature = "lab")]
        crate::types::probe::lookups::by_handle(entity.index());
        // SAFETY: the query stays borrowed while the item lives.
        self.with_span(
            entity,
            #[inline(always)]
            |span| unsafe { lend::<D>(span) },
        )
    }

    /// [`get_mut`](Self::get_mut) by value, so that the item can outlive the query.
    ///
    /// ```
    /// # use shoal_ecs::prelude::*;
    /// struct Health(i32);
    /// struct Shield(i32);
    ///
    /// let mut world = World::new();
    /// let hero = world.spawn((Health(3), Shield(2)));
    /// let (health, shield) = world.query_mut::<(&mut Health, &mut Shield)>().into_item(hero)?;
    /// health.0 += std::mem::take(&mut shield.0);
    /// assert_eq!(world.get::<Health>(hero)?.0, 5);
    /// # Ok::<(), shoal_ecs::Error>(())
    /// ```
    #[inline]
    pub fn into_item(self, entity: Entity) -> Result<D::Item<'w>, Error> {
        #[cfg(feature = "lab")]
        crate::types::probe::lookups::by_handle(entity.index());
        // SAFETY: the query is used up, and the item inherits its access.
        self.with_span(entity, |span| unsafe { lend::<D>(span) })
    }

    /// The items of several distinct entities at once.
    pub fn get_many_mut<const N: usize>(
        &mut self,
        entities: [Entity; N],
    ) -> Result<[D::Item<'_>; N], Error> {
        let mut spans = [None; N];
        for (index, &entity) in entities.iter().enumerate() {
            if entities[..index].contains(&entity) {
                return Err(Error::RepeatedEntity(entity));
            }
            #[cfg(feature = "lab")]
            crate::types::probe::lookups::by_handle(entity.index());
            spans[index] = Some(self.with_span(entity, |span| span)?);
        }
        // SAFETY: each was found, distinct live entities have distinct rows, and the query stays
        // borrowed while the items live.
        Ok(spans.map(|span| unsafe { lend::<D>(span.unwrap_unchecked()) }))
    }

    /// The read-only item of the only match.
    pub fn single(&self) -> Result<D::ReadOnlyItem<'w, '_>, Error> {
        let span = self.only_span()?;
        // SAFETY: as in `get`.
        Ok(unsafe { D::read_only_item(D::fetch(&span, 0), 0) })
    }

    /// The item of the only match.
    pub fn single_mut(&mut self) -> Result<D::Item<'_>, Error> {
        // SAFETY: as in `get_mut`.
        Ok(unsafe { lend::<D>(self.only_span()?) })
    }

    /// Whether `entity` is alive and matches. O(1).
    #[inline]
    pub fn contains(&self, entity: Entity) -> bool {
        self.view().find(entity).is_some()
    }

    /// Calls `visit` with the read-only item of `read` and the item of `written`, if both match.
    ///
    /// # Safety
    /// The caller has the query to itself. During the call nothing else uses the item of `written`
    /// or writes that of `read`, and the two entities differ.
    #[inline(always)]
    pub(crate) unsafe fn visit_pair(
        &self,
        [read, written]: [Entity; 2],
        visit: impl for<'a> FnOnce(D::ReadOnlyItem<'w, 'a>, D::Item<'a>),
    ) {
        let Ok(read) = self.get(read) else { return };
        // SAFETY: passed on to the caller. The item cannot outlive `visit`.
        let written = self.with_span(
            written,
            #[inline(always)]
            |span| unsafe { lend::<D>(span) },
        );
        if let Ok(written) = written {
            visit(read, written);
        }
    }

    #[inline(always)]
    pub(crate) fn world(&self) -> WorldCell<'w> {
        self.world
    }

    #[inline(always)]
    pub(super) fn with_span<R>(
        &self,
        entity: Entity,
        open: impl FnOnce(Span<'w>) -> R,
    ) -> Result<R, Error> {
        // SAFETY: the plan's data is `D`.
        match unsafe { self.view().find_by_shortcut(self.lookup, entity, D::TERMS) } {
            Some(span) => Ok(open(span)),
            None => open_found(&self.view(), entity, open),
        }
    }

    fn only_span(&self) -> Result<Span<'w>, Error> {
        let mut spans = Cursor::new(self.view());
        match (spans.next(), spans.next()) {
            (Some(span), None) if span.len == 1 => Ok(span),
            _ => {
                Err(Error::NotSingle { matches: self.count(), query: self.plan.shape.name.into() })
            }
        }
    }
}

/// Out of line and with few arguments, so that it takes no registers from a loop of lookups.
#[cold]
#[inline(never)]
fn open_found<'w, R>(
    view: &View<'w>,
    entity: Entity,
    open: impl FnOnce(Span<'w>) -> R,
) -> Result<R, Error> {
    let Some(at) = view.storage.locate(entity) else { return Err(Error::DeadEntity(entity)) };
    // SAFETY: the entity was just located.
    let Some(span) = (unsafe { view.span_at(at) }) else {
        return Err(Error::NoMatch { entity, query: view.plan.shape.name.into() });
    };
    if view.plan.by_archetype[at.archetype.index()].plain {
        view.learn(entity);
    }
    Ok(open(span))
}

/// # Safety
/// `span` is one row of a query with the data `D`, which the caller alone may use for `'a`.
#[inline(always)]
pub(super) unsafe fn lend<'a, D: QueryData>(span: Span<'_>) -> D::Item<'a> {
    // SAFETY: passed on to the caller.
    unsafe {
        D::note_writes(&span, 0);
        D::item(D::fetch(&span, 0), 0)
    }
}
