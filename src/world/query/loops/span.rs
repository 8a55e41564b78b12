//! Spans: matching rows that are adjacent in every column that a query uses.
//!
//! Invariants:
//! - A `View`'s plan is current for its storage.
//! - A `Span` covers live, matching rows of one chunk, and `sources` has an entry per term. If the
//!   query's data has a sparse term, the span is not `in_table`, and its rows are adjacent in that
//!   sparse set too. The chunk is that of an archetype or, if the query names nothing else, of the set.
#![allow(unsafe_code)]

use std::{fmt, ptr::NonNull};

use super::rows::RowFilter;
use crate::{
    Entity,
    storage::{Cell, Location, Position, Storage, Table, VALUE_COLUMN},
    world::query::planning::{
        plan::{Match, Plan, Source, Verdict},
        shortcuts::{Lookup, Shortcut},
        small::{Arrays, Convoy},
    },
};

/// What every way of walking a query starts from.
#[derive(Clone, Copy)]
pub(crate) struct View<'w> {
    pub storage: &'w Storage,
    pub plan: &'w Plan,
    /// Change filters match what is later than this.
    pub since: u64,
    /// Writes are stamped with this.
    pub tick: u64,
}

impl<'w> View<'w> {
    #[inline(always)]
    pub fn rows_of(&self, found: Match) -> Rows<'w> {
        debug_assert!(found.verdict != Verdict::NoRow);
        // SAFETY: a current plan's matches name archetypes of this storage, and their sources.
        unsafe {
            Rows {
                table: self.storage.archetypes().get_unchecked(found.archetype.index()).table(),
                sources: self.plan.sources.get_unchecked(found.first_source as usize..),
            }
        }
    }

    /// # Safety
    /// The `len` rows from `row` meet the invariant of a span.
    #[inline(always)]
    pub unsafe fn span(&self, rows: Rows<'w>, row: usize, len: usize) -> Span<'w> {
        // SAFETY: `plain_span` forbids sparse data only because it sets `in_table`, which is
        // cleared here.
        Span {
            in_table: false,
            ..unsafe { self.plain_span(rows, row, rows.table.position(row), len) }
        }
    }

    /// # Safety
    /// As for [`span`](Self::span). `at` is the position of `row`, and the query borrows no
    /// sparse component.
    #[inline(always)]
    pub unsafe fn plain_span(
        &self,
        rows: Rows<'w>,
        row: usize,
        at: Position,
        len: usize,
    ) -> Span<'w> {
        Span {
            storage: self.storage,
            rows,
            at,
            row,
            len,
            tick: self.tick,
            in_table: true,
            route: Route::Table,
        }
    }

    /// # Safety
    /// The `len` rows from `at` meet the invariant of a span. They are those from `set_row` on in the
    /// table `set`, which holds all the sparse data of the query.
    #[inline(always)]
    pub unsafe fn driven_span(
        &self,
        rows: Rows<'w>,
        at: Location,
        len: usize,
        (set, set_row): (&'w Table, usize),
    ) -> Span<'w> {
        // SAFETY: `in_table` is cleared as in `span`.
        let span = unsafe { self.plain_span(rows, at.row, at.position, len) };
        Span { in_table: false, route: Route::Driven(set, set_row), ..span }
    }

    /// All the rows of the next table of `convoy`.
    ///
    /// # Safety
    /// The convoy is of this view's plan, which has this many data terms.
    #[inline(always)]
    pub unsafe fn next_small(&self, convoy: &mut Convoy<'w>, terms: usize) -> Option<Span<'w>> {
        // SAFETY: a small table's rows are in one chunk, and all match.
        unsafe {
            let (rows, arrays) = convoy.next(&self.plan.sources, terms)?;
            let span = self.plain_span(rows, 0, Position::default(), rows.table.len());
            Some(Span { route: Route::Small(arrays), ..span })
        }
    }

    /// [`find`](Self::find), if the plan has a shortcut to the entity's page. A read-only query
    /// uses only the span's shortcut, so the compiler drops the code that fills its other fields.
    ///
    /// # Safety
    /// The query has this many data terms, and `lookup` is that of this view.
    #[inline(always)]
    pub unsafe fn find_by_shortcut(
        &self,
        lookup: Lookup<'w>,
        entity: Entity,
        terms: usize,
    ) -> Option<Span<'w>> {
        debug_assert_eq!(terms, self.plan.shape.data_terms);
        let address = lookup.slots.address(entity)?;
        // SAFETY: the address is live, and a current plan has an entry for each archetype. Where
        // there is a shortcut, every row matches and no data is sparse.
        unsafe {
            let route = Route::Shortcut(lookup.shortcut(address, terms)?);
            let at = self.storage.locations().location(address);
            let found = *self.plan.by_archetype.get_unchecked(at.archetype.index());
            Some(Span { route, ..self.plain_span(self.rows_of(found), at.row, at.position, 1) })
        }
    }

    /// Makes a shortcut to the page of `entity`, unless its generation does not fit in its slot or
    /// its archetype's match is not [`plain`](Match::plain).
    pub fn learn(&self, entity: Entity) {
        let has_address = self.storage.locations().slots().address(entity).is_some();
        let Some(at) = has_address.then(|| self.storage.locate(entity)).flatten() else { return };
        let found = self.plan.by_archetype[at.archetype.index()];
        if found.plain {
            let Rows { table, sources } = self.rows_of(found);
            self.plan.shortcuts.learn(
                self.storage.locations(),
                at.address,
                self.plan.shape.data_terms,
                |term| {
                    let column = sources[term].column()?;
                    Some((table.value(at.row, column), table.value_size(column)))
                },
            );
        }
    }

    pub fn filter(&self, rows: Rows<'w>) -> RowFilter<'w> {
        RowFilter {
            storage: self.storage,
            predicate: &self.plan.shape.predicate,
            rows,
            since: self.since,
        }
    }

    /// The row of `entity`, if it is alive and matches.
    #[inline(always)]
    pub fn find(&self, entity: Entity) -> Option<Span<'w>> {
        // SAFETY: the entity was just located.
        unsafe { self.span_at(self.storage.locate(entity)?) }
    }

    /// The row at `at`, if it matches.
    ///
    /// # Safety
    /// It is the location of a live entity in this view's storage.
    #[inline(always)]
    pub unsafe fn span_at(&self, at: Location) -> Option<Span<'w>> {
        let found = *self.plan.by_archetype.get(at.archetype.index())?;
        let matches = match found.verdict {
            Verdict::NoRow => false,
            Verdict::SomeRows => self.filter(self.rows_of(found)).takes(at.row),
            Verdict::EveryRow => true,
        };
        if !matches {
            return None;
        }
        // SAFETY: one live row, which matches. `in_table` is cleared as in `span`.
        let span = unsafe { self.plain_span(self.rows_of(found), at.row, at.position, 1) };
        Some(Span { in_table: false, ..span })
    }

    /// How many rows a full walk looks at, matching or not.
    pub fn candidates(&self) -> usize {
        match self.plan.driver {
            Some(set) => self.storage.sparse_sets()[set].table().len(),
            None => self.plan.occupied.iter().map(|&found| self.rows_of(found).table.len()).sum(),
        }
    }
}

/// A matched archetype's table or the driver's, with the source of each term.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'w> {
    pub table: &'w Table,
    pub sources: &'w [Source],
}

/// Matching rows that are adjacent in every column that the query uses.
#[derive(Clone, Copy)]
pub struct Span<'w> {
    storage: &'w Storage,
    rows: Rows<'w>,
    at: Position,
    row: usize,
    pub(crate) len: usize,
    pub(crate) tick: u64,
    /// No data is sparse. Where this is a constant, the compiler leaves out the code for sparse
    /// data.
    in_table: bool,
    route: Route<'w>,
}

/// How a span finds its arrays. On the fast paths it is a constant, so after inlining only that one
/// way is compiled.
#[derive(Clone, Copy)]
enum Route<'w> {
    Table,
    Shortcut(Shortcut<'w>),
    Small(Arrays<'w>),
    /// As `Table`, with the sparse data known to start at this row of the driver's table.
    Driven(&'w Table, usize),
}

impl<'w> Span<'w> {
    /// The span's row `index` alone.
    #[inline(always)]
    pub(crate) fn only(self, index: usize) -> Self {
        debug_assert!(index < self.len);
        let row = self.row + index;
        Self { at: self.rows.table.position(row), row, len: 1, route: Route::Table, ..self }
    }

    #[inline(always)]
    pub(crate) fn entities(&self) -> NonNull<Entity> {
        // SAFETY: the span's rows are live.
        unsafe { self.rows.table.entity_address(self.at) }
    }

    /// Its table, and its first row there.
    #[cfg(feature = "random")]
    pub(crate) fn start(&self) -> (Rows<'w>, usize) {
        (self.rows, self.row)
    }

    pub(crate) fn first_entity(&self) -> Entity {
        self.rows.table.entity(self.row)
    }

    /// The first value of a term's component, if the span has it.
    #[inline(always)]
    pub(crate) fn cell(&self, term: usize) -> Option<Cell<'w>> {
        let (source, table) = (self.rows.sources[term], self.rows.table);
        match source.column() {
            Some(column) => Some(Cell { table, column, row: self.row }),
            None if self.in_table => None,
            None => match (source.sparse_set()?, self.route) {
                (_, Route::Driven(table, row)) => Some(Cell { table, column: VALUE_COLUMN, row }),
                (set, _) => sparse_cell(self.storage, table, self.row, set),
            },
        }
    }

    /// # Safety
    /// `term` is one of the query's, its component has this `size`, and the span has it.
    #[inline(always)]
    pub(crate) unsafe fn address(&self, term: usize, size: usize) -> NonNull<u8> {
        // SAFETY: passed on to the caller.
        unsafe {
            match self.route {
                Route::Table | Route::Driven(..) => {}
                Route::Shortcut(shortcut) => return shortcut.value(term, size),
                Route::Small(arrays) => return arrays.start(term),
            }
            let source = *self.rows.sources.get_unchecked(term);
            match self.in_table || source.column().is_some() {
                true => self.rows.table.address(self.at, source.known_column(), size),
                false => self.cell(term).unwrap_unchecked().address(),
            }
        }
    }

    /// Records a write to a term's component in every row.
    ///
    /// # Safety
    /// `term` is one of the query's data terms, and the span has its component.
    #[inline(always)]
    pub(crate) unsafe fn note_write(&self, term: usize) {
        if let Route::Small(arrays) = self.route {
            // SAFETY: passed on to the caller.
            return unsafe { arrays.set_dirty(term) };
        }
        let table = self.rows.table;
        match self.rows.sources[term].column() {
            Some(column) if !table.has_marks() => table.set_dirty(self.at, column),
            _ => {
                std::hint::cold_path();
                if let Some(Cell { table, column, row }) = self.cell(term) {
                    note_writes(table, column, row, self.len, self.tick);
                }
            }
        }
    }
}

/// Out of line, and given no reference to the span, so that table loops keep it in registers.
#[inline(never)]
fn sparse_cell<'w>(
    storage: &'w Storage,
    table: &Table,
    row: usize,
    set: usize,
) -> Option<Cell<'w>> {
    storage.sparse_cell(table.entity(row), set)
}

/// Out of line for the same reason.
#[inline(never)]
fn note_writes(table: &Table, column: usize, row: usize, len: usize, tick: u64) {
    Cell { table, column, row }.note_writes(len, tick);
}

impl fmt::Debug for Span<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.row..self.row + self.len).fmt(f)
    }
}
