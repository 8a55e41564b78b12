//! Reaching chosen entities in parallel, each piece within its own range of slots.
//!
//! Invariant: the ranges of different pieces share no slot, and a piece lends only slots of its range,
//! each above the last. So no entity is lent twice.
#![allow(unsafe_code)]

use std::ops::Range;

use super::{Query, QueryData, QueryFilter, Sink, lookup::lend, threads::pieces::run_numbered};
use crate::Entity;

/// Cuts all 32-bit numbers into ranges of one width, but for the last, which takes all the rest.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct SlotRanges {
    shift: u32,
    last: usize,
}

impl SlotRanges {
    /// Each is `1 << shift` wide, and together they reach `count` without widening the last.
    pub fn covering(count: usize, shift: u32) -> Self {
        Self { shift, last: count.saturating_sub(1).min(u32::MAX as usize) >> shift }
    }

    #[inline]
    pub fn count(self) -> usize {
        self.last + 1
    }

    #[inline]
    pub fn width(self) -> usize {
        1 << self.shift
    }

    /// The range that holds `number`.
    #[inline(always)]
    pub fn of(self, number: u32) -> usize {
        ((number >> self.shift) as usize).min(self.last)
    }

    fn slots(self, range: usize) -> Range<u64> {
        let end = if range == self.last { u64::MAX } else { (range as u64 + 1) << self.shift };
        (range as u64) << self.shift..end
    }
}

/// Lends the items of one piece.
pub(crate) struct Lender<'q, D: QueryData, F: QueryFilter> {
    query: Query<'q, D, F>,
    /// Those that it may still lend.
    slots: Range<u64>,
}

impl<'q, D: QueryData, F: QueryFilter> Lender<'q, D, F> {
    /// `None` if the entity is dead or does not match, or if its slot is outside the piece's range or
    /// not above the last one lent.
    #[inline(always)]
    pub fn lend(&mut self, entity: Entity) -> Option<D::Item<'q>> {
        let slot = u64::from(entity.index());
        if !self.slots.contains(&slot) {
            return None;
        }
        // SAFETY: by the invariant, nothing else has this row while the query is borrowed.
        let item = self.query.with_span(
            entity,
            #[inline(always)]
            |span| unsafe { lend::<D>(span) },
        );
        let item = item.ok()?;
        self.slots.start = slot + 1;
        Some(item)
    }

    /// Starts to load the values of an entity that will be lent soon, and the slot of one after that.
    #[inline(always)]
    pub fn prefetch(&self, soon: Entity, later: Entity) {
        self.query.lookup.slots.prefetch(later);
        self.query.prefetch(soon);
    }
}

impl<D: QueryData, F: QueryFilter> Query<'_, D, F> {
    /// Calls `work` with each range's part of `sink`, its number and its lender. `visits` guesses how
    /// many entities will be lent in all.
    #[inline]
    pub(crate) fn par_by_slot<'q, S: Sink>(
        &'q mut self,
        (ranges, visits): (SlotRanges, usize),
        sink: S,
        work: impl Fn(&mut S::Part, usize, Lender<'q, D, F>) + Sync,
    ) {
        let query = &self.reborrow();
        run_numbered((ranges.count(), visits), query.world.inline_below(), sink, |part, range| {
            work(part, range, Lender { query: Query { ..*query }, slots: ranges.slots(range) });
        });
    }
}
