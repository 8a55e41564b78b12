//! Walking the spans of a query in iteration order.
//!
//! Invariant: a cursor yields each matching row of its range once, and no other row.
#![allow(unsafe_code)]

use std::ops::Range;

use super::span::{Rows, Span, View};
use crate::{
    Entity,
    storage::{ArchetypeId, Table, WORD_ROWS},
    types::prefetch::prefetch,
    world::query::planning::{
        plan::{Match, Verdict},
        small::Convoy,
    },
};

/// How many holders ahead the walk of a sparse set starts to load table values. It asks for their slots
/// twice as far ahead.
const HOLDERS_AHEAD: usize = 8;

/// Walks a range of *candidate* rows, and yields those that match. The candidates are the rows of
/// the matched archetypes or, if the plan has a driver, the rows of that sparse set.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'w> {
    view: View<'w>,
    /// The archetypes still to come.
    later: &'w [Match],
    /// How many rows of those archetypes belong to this cursor. A piece of a parallel loop may end
    /// partway through one.
    budget: usize,
    current: Rows<'w>,
    verdict: Verdict,
    /// What is left of the current archetype, or of the driving sparse set.
    row: usize,
    end: usize,
    /// Bit `i` says whether `row + i` matches, for rows below `mask_end`.
    mask: u64,
    mask_end: usize,
}

impl<'w> Cursor<'w> {
    #[inline(always)]
    pub fn new(view: View<'w>) -> Self {
        let (later, end) = match view.plan.driver {
            Some(set) => (&[][..], view.storage.sparse_sets()[set].table().len()),
            None => (&view.plan.occupied[..], 0),
        };
        let table = view.storage.table(ArchetypeId::EMPTY);
        Self {
            view,
            later,
            budget: usize::MAX,
            current: Rows { table, sources: &[] },
            verdict: Verdict::NoRow,
            row: 0,
            end,
            mask: 0,
            mask_end: 0,
        }
    }

    /// A cursor over some rows of one archetype.
    ///
    /// # Safety
    /// The plan has no driver, `found` is one of its matches, and the rows are live.
    #[inline]
    pub unsafe fn over(view: View<'w>, found: Match, rows: Range<usize>) -> Self {
        let (current, verdict) = (view.rows_of(found), found.verdict);
        let (row, end) = (rows.start, rows.end);
        Self { view, later: &[], budget: 0, current, verdict, row, end, mask: 0, mask_end: 0 }
    }

    #[inline(always)]
    pub fn view(&self) -> &View<'w> {
        &self.view
    }

    /// Passes over the next `count` candidate rows, and returns a cursor over just those.
    pub fn split_off(&mut self, mut count: usize) -> Self {
        let mut front = *self;
        front.end = self.end.min(self.row.saturating_add(count));
        front.budget = count - (front.end - front.row);
        loop {
            let step = count.min(self.end - self.row);
            self.row += step;
            count -= step;
            if count == 0 || !self.next_archetype() {
                return front;
            }
        }
    }

    /// Candidate rows not yet yielded or passed over.
    pub fn candidates_left(&self) -> usize {
        let later = self.later.iter().map(|&found| self.view.rows_of(found).table.len());
        self.end - self.row + later.sum::<usize>().min(self.budget)
    }

    #[inline(always)]
    fn next_archetype(&mut self) -> bool {
        let Some((&found, later)) = self.later.split_first().filter(|_| self.budget > 0) else {
            return false;
        };
        self.later = later;
        self.current = self.view.rows_of(found);
        self.verdict = found.verdict;
        self.row = 0;
        self.end = self.current.table.len().min(self.budget);
        self.budget -= self.end;
        self.mask_end = 0;
        true
    }

    #[inline(always)]
    fn chunk_stop(&self) -> usize {
        self.end.min(self.current.table.chunk_end(self.row))
    }

    /// The next span of a plan that is not `by_row`: the rest of a chunk.
    #[inline(always)]
    pub fn next_chunk(&mut self) -> Option<Span<'w>> {
        if self.row == self.end && !self.next_archetype() {
            return None;
        }
        let first = self.row;
        self.row = self.chunk_stop();
        // SAFETY: every row matches, none is sparse, and an occupied archetype has at least one.
        Some(unsafe {
            self.view.plain_span(
                self.current,
                first,
                self.current.table.position(first),
                self.row - first,
            )
        })
    }

    /// Passes over any whole small tables that come next, and gives them. For a plan that is not
    /// `by_row`.
    #[inline]
    pub fn take_small(&mut self) -> Convoy<'w> {
        if self.row < self.end {
            return Convoy::default();
        }
        let plan = self.view.plan;
        let first = plan.occupied.len() - self.later.len();
        let takes = |rows: usize| {
            let fits = rows <= self.budget;
            if fits {
                self.budget -= rows;
                self.later = &self.later[1..];
            }
            fits
        };
        // SAFETY: a view's plan is current.
        unsafe { plan.small.convoy(first, plan.shape.data_terms, takes) }
    }

    /// The next span of a plan that is `by_row`. If the query names only one sparse component, the
    /// span is of that set's own table, and its entities may be anywhere in the archetypes.
    #[inline(never)]
    pub fn next_by_row(&mut self) -> Option<Span<'w>> {
        let plan = self.view.plan;
        let (Some(set), Some((verdict, sources))) = (plan.driver, &plan.within_driver) else {
            return self.next_in_one_archetype();
        };
        self.current = Rows { table: self.view.storage.sparse_sets()[set].table(), sources };
        self.verdict = *verdict;
        while self.row < self.end {
            if let Some(rows) = self.next_matching_rows(false) {
                // SAFETY: they match and lie in one chunk, and every term is a column of this table.
                return Some(unsafe { self.view.span(self.current, rows.start, rows.len()) });
            }
        }
        None
    }

    /// [`Iterator::next`], or [`next_by_row`](Self::next_by_row) where that gives longer spans.
    #[inline(always)]
    pub fn next_longest(&mut self) -> Option<Span<'w>> {
        self.next_with(Self::next_by_row)
    }

    #[inline(always)]
    fn next_with(
        &mut self,
        by_row: impl FnOnce(&mut Self) -> Option<Span<'w>>,
    ) -> Option<Span<'w>> {
        if !self.view.plan.by_row {
            return self.next_chunk();
        }
        // The call is not inlined and takes an address. Giving it a copy lets the caller keep the
        // cursor itself in registers.
        let mut copy = *self;
        let span = by_row(&mut copy);
        *self = copy;
        span
    }

    #[inline(never)]
    fn next_in_one_archetype(&mut self) -> Option<Span<'w>> {
        if let Some(set) = self.view.plan.driver {
            return self.next_in_set(self.view.storage.sparse_sets()[set].table());
        }
        loop {
            if self.row == self.end && !self.next_archetype() {
                return None;
            }
            if let Some(rows) = self.next_matching_rows(self.view.plan.single_rows) {
                // SAFETY: they match, lie in one chunk, and are one row if any data is sparse.
                return Some(unsafe { self.view.span(self.current, rows.start, rows.len()) });
            }
        }
    }

    /// Entities that follow each other both in the driving set and in their archetype share a span.
    #[inline(always)]
    fn next_in_set(&mut self, set: &'w Table) -> Option<Span<'w>> {
        let storage = self.view.storage;
        while self.row < self.end {
            let first = self.row;
            let holders = set.entities(first..self.end.min(set.chunk_end(first)));
            self.row += 1;
            if let Some(&later) = holders.get(2 * HOLDERS_AHEAD) {
                storage.locations().slots().prefetch(later);
                self.prefetch_values(holders[HOLDERS_AHEAD]);
            }
            let at = storage.locate(holders[0])?;
            let found = self.view.plan.by_archetype[at.archetype.index()];
            if found.takes_all_driven {
                let rows = self.view.rows_of(found);
                // The next holder's slot is needed anyway, while the table's entities would be one
                // more cache miss for each scattered row.
                let next = holders.get(1).and_then(|&next| storage.locate(next));
                let mut len = 1;
                if next.is_some_and(|next| (next.archetype, next.row) == (at.archetype, at.row + 1))
                {
                    let end = rows.table.len().min(rows.table.chunk_end(at.row));
                    len = common_start(holders, rows.table.entities(at.row..end));
                }
                self.row = first + len;
                // SAFETY: they match, and are adjacent in a chunk of the table and of the only set.
                return Some(unsafe { self.view.driven_span(rows, at, len, (set, first)) });
            }
            // SAFETY: the holder was just located.
            if let Some(span) = unsafe { self.view.span_at(at) } {
                return Some(span);
            }
        }
        None
    }

    #[inline(always)]
    fn prefetch_values(&self, holder: Entity) {
        let Some(at) = self.view.storage.locate(holder) else { return };
        let found = self.view.plan.by_archetype[at.archetype.index()];
        if found.takes_all_driven {
            let Rows { table, sources } = self.view.rows_of(found);
            let data = &sources[..self.view.plan.shape.data_terms];
            for column in data.iter().filter_map(|source| source.column()) {
                // SAFETY: the row is live, and the size is the column's.
                prefetch(
                    unsafe { table.address(at.position, column, table.value_size(column)) }
                        .as_ptr(),
                );
            }
        }
    }

    /// The next matching rows of the current archetype. It gives `None` after passing over some
    /// rows that do not match, and must then be called again if any are left.
    fn next_matching_rows(&mut self, single_rows: bool) -> Option<Range<usize>> {
        if self.verdict == Verdict::SomeRows {
            if self.row >= self.mask_end {
                self.row = self.view.filter(self.current).skip(self.row..self.end);
                if self.row == self.end {
                    return None;
                }
                self.load_mask();
            }
            if self.mask == 0 {
                self.row = self.mask_end;
                return None;
            }
            self.consume(self.mask.trailing_zeros());
        }
        let (first, stop) = (self.row, self.chunk_stop());
        if single_rows {
            self.consume(1);
        } else if self.verdict == Verdict::EveryRow {
            self.row = stop;
        } else {
            self.consume(self.mask.trailing_ones());
            while self.row == self.mask_end && self.row < stop {
                self.load_mask();
                self.consume(self.mask.trailing_ones());
            }
        }
        Some(first..self.row)
    }

    fn load_mask(&mut self) {
        self.mask_end = self.chunk_stop().min((self.row + 1).next_multiple_of(WORD_ROWS));
        self.mask = self.view.filter(self.current).mask(self.row..self.mask_end);
    }

    fn consume(&mut self, rows: u32) {
        self.row += rows as usize;
        self.mask = self.mask.checked_shr(rows).unwrap_or(0);
    }
}

/// How many leading entities the two lists share.
fn common_start(left: &[Entity], right: &[Entity]) -> usize {
    const BLOCK: usize = 16;
    // A block is compared without a branch, so that the comparison vectorises.
    let is_same = |(left, right): &(&[Entity; BLOCK], &[Entity; BLOCK])| {
        left.iter().zip(*right).fold(0, |bits, (a, b)| bits | a.to_bits() ^ b.to_bits()) == 0
    };
    let blocks = left.as_chunks().0.iter().zip(right.as_chunks().0);
    let same = blocks.take_while(is_same).count() * BLOCK;
    same + left[same..].iter().zip(&right[same..]).take_while(|(a, b)| a == b).count()
}

/// Each span's rows are adjacent in one archetype.
impl<'w> Iterator for Cursor<'w> {
    type Item = Span<'w>;

    #[inline(always)]
    fn next(&mut self) -> Option<Span<'w>> {
        self.next_with(Self::next_in_one_archetype)
    }
}
