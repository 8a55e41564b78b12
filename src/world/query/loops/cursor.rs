//! Walking the spans of a query in iteration order.
//!
//! Invariant: a cursor yields each matching row of its range once, and no other row.
#![allow(unsafe_code)]

use std::ops::Range;

use super::span::{Rows, Span, View};
use crate::{
    storage::{ArchetypeId, Table, WORD_ROWS},
    world::query::planning::{
        plan::{Match, Verdict},
        small::Convoy,
    },
};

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

    /// The next span of a plan that is `by_row`.
    #[inline(never)]
    pub fn next_by_row(&mut self) -> Option<Span<'w>> {
        if let Some(set) = self.view.plan.driver {
            return self.next_in_set(self.view.storage.sparse_sets()[set].table());
        }
        loop {
            if self.row == self.end && !self.next_archetype() {
                return None;
            }
            if let Some(rows) = self.next_matching_rows() {
                // SAFETY: they match, lie in one chunk, and are one row if any data is sparse.
                return Some(unsafe { self.view.span(self.current, rows.start, rows.len()) });
            }
        }
    }

    /// Entities that follow each other both in the driving set and in their archetype share a span.
    #[inline(always)]
    fn next_in_set(&mut self, set: &Table) -> Option<Span<'w>> {
        while self.row < self.end {
            let holders = set.entities(self.row..self.end.min(set.chunk_end(self.row)));
            self.row += 1;
            let at = self.view.storage.locate(holders[0])?;
            let found = self.view.plan.by_archetype[at.archetype.index()];
            if found.takes_all_driven {
                let rows = self.view.rows_of(found);
                let neighbours =
                    rows.table.entities(at.row..rows.table.len().min(rows.table.chunk_end(at.row)));
                let more =
                    holders.iter().zip(neighbours).skip(1).take_while(|(a, b)| a == b).count();
                self.row += more;
                // SAFETY: they match, and are adjacent in a chunk of the table and of the only set.
                return Some(unsafe { self.view.span(rows, at.row, 1 + more) });
            } else if found.verdict != Verdict::NoRow
                && let Some(span) = self.view.find(holders[0])
            {
                return Some(span);
            }
        }
        None
    }

    /// The next matching rows of the current archetype. It gives `None` after passing over some
    /// rows that do not match, and must then be called again if any are left.
    fn next_matching_rows(&mut self) -> Option<Range<usize>> {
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
        if self.view.plan.single_rows {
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

impl<'w> Iterator for Cursor<'w> {
    type Item = Span<'w>;

    #[inline(always)]
    fn next(&mut self) -> Option<Span<'w>> {
        if !self.view.plan.by_row {
            return self.next_chunk();
        }
        // The call is not inlined and takes an address. Giving it a copy lets the caller keep the
        // cursor itself in registers.
        let mut copy = *self;
        let span = copy.next_by_row();
        *self = copy;
        span
    }
}
