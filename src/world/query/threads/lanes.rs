//! Taking several queries through their rows together, a chunk at a time.
//!
//! Invariant: each candidate row of each lane is in exactly one stretch, and a lane meets its stretches in
//! its own order of iteration. All lanes meet one entity in the same stretch.
#![allow(unsafe_code)]

use std::ops::Range;

use crate::{
    storage::ArchetypeId,
    types::sorting,
    world::query::{
        Query, QueryData, QueryFilter,
        loops::{cursor::Cursor, span::View, sweep::OpenSpan},
        planning::plan::Verdict,
    },
};

/// A query without its types.
#[derive(Clone, Copy)]
pub struct Lane<'w>(View<'w>);

/// Some rows of one chunk, or of the sparse set that drives the only lane.
#[derive(Clone, Debug)]
pub struct Stretch {
    archetype: Option<ArchetypeId>,
    rows: Range<usize>,
}

impl<'w, D: QueryData, F: QueryFilter> Query<'w, D, F> {
    pub(crate) fn into_lane(self) -> Lane<'w> {
        Lane(self.view())
    }
}

impl Lane<'_> {
    /// Calls `visit` with each span of the lane's matches in `stretch`.
    ///
    /// # Safety
    /// The lane's query has the data `D`, and the stretch is from a route that was made with the lane.
    /// During the call nothing else writes what the query reads of these rows, or uses what it writes.
    #[inline]
    pub(crate) unsafe fn for_each_span<D: QueryData>(
        self,
        stretch: &Stretch,
        mut visit: impl FnMut(OpenSpan<'_, D>),
    ) {
        for span in self.cursor(stretch).into_iter().flatten() {
            #[cfg(feature = "lab")]
            self.0.note_rows(span.len);
            // SAFETY: passed on to the caller. A cursor yields each row once.
            visit(unsafe { OpenSpan::new(span) });
        }
    }
}

impl<'w> Lane<'w> {
    fn cursor(self, Stretch { archetype, rows }: &Stretch) -> Option<Cursor<'w>> {
        let Some(archetype) = archetype else {
            let mut cursor = Cursor::new(self.0);
            cursor.split_off(rows.start);
            return Some(cursor.split_off(rows.len()));
        };
        let found = self.0.plan.by_archetype[archetype.index()];
        // SAFETY: stretches are of live rows, and a route has them only for lanes with no driver.
        (found.verdict != Verdict::NoRow)
            .then(|| unsafe { Cursor::over(self.0, found, rows.clone()) })
    }
}

/// The candidate rows of some lanes together, numbered in the order of iteration.
pub(crate) struct Route<'w> {
    any_lane: Lane<'w>,
    /// Each archetype that some lane matches, with the number after that of its last row.
    ends: Vec<(ArchetypeId, usize)>,
}

impl<'w> Route<'w> {
    /// The lanes are of one world.
    ///
    /// # Panics
    /// If there is none, or if one of several is driven by a sparse set.
    pub fn new(lanes: &[Lane<'w>]) -> Self {
        let is_driven = lanes.iter().any(|lane| lane.0.plan.driver.is_some());
        assert!(lanes.len() == 1 || !is_driven, "a sparse set has an order of its own");
        let occupied = lanes.iter().flat_map(|lane| &lane.0.plan.occupied).filter(|_| !is_driven);
        let mut ends = Vec::from_iter(occupied.map(|found| (found.archetype, 0)));
        sorting::sort(&mut ends);
        ends.dedup();
        ends.iter_mut().fold(0, |start, (archetype, end)| {
            *end = start + lanes[0].0.storage.table(*archetype).len();
            *end
        });
        Self { any_lane: lanes[0], ends }
    }

    pub fn len(&self) -> usize {
        self.ends.last().map_or_else(|| self.any_lane.0.candidates(), |&(_, end)| end)
    }

    /// Calls `visit` with the stretches that make up some of the numbered rows.
    pub fn for_each_stretch(&self, rows: Range<usize>, visit: &mut dyn FnMut(&Stretch)) {
        assert!(rows.start < rows.end && rows.end <= self.len());
        if self.ends.is_empty() {
            return visit(&Stretch { archetype: None, rows });
        }
        let first = self.ends.partition_point(|&(_, end)| end <= rows.start);
        for &(archetype, end) in &self.ends[first..] {
            let table = self.any_lane.0.storage.table(archetype);
            let start = end - table.len();
            if start >= rows.end {
                break;
            }
            for rows in table.spans(rows.start.saturating_sub(start)..rows.end.min(end) - start) {
                visit(&Stretch { archetype: Some(archetype), rows });
            }
        }
    }
}

impl std::fmt::Debug for Lane<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0.plan.shape.name)
    }
}
