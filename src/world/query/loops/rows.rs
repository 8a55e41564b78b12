//! Evaluating a predicate on the rows of an archetype that matches only in part.

use std::ops::Range;

use super::span::Rows;
use crate::{
    storage::{Cell, Storage, Table, TickColumn, low_bits},
    world::query::terms::shape::{Node, Test},
};

pub(crate) struct RowFilter<'w> {
    pub storage: &'w Storage,
    pub predicate: &'w Node,
    pub rows: Rows<'w>,
    pub since: u64,
}

impl RowFilter<'_> {
    /// A bit for each of `rows` that matches. They lie in one chunk and one mask word.
    pub fn mask(&self, rows: Range<usize>) -> u64 {
        self.mask_of(self.predicate, &rows)
    }

    /// Whether one row matches, in fewer steps than a [`mask`](Self::mask) of it takes.
    pub fn takes(&self, row: usize) -> bool {
        self.passes(self.predicate, row)
    }

    fn passes(&self, node: &Node, row: usize) -> bool {
        let (parts, deciding) = match *node {
            Node::All(ref parts) => (parts, false),
            Node::Any(ref parts) => (parts, true),
            Node::Test(test, term) => return self.passes_test(test, term, row),
        };
        for part in parts {
            let passes = match *part {
                Node::Test(test, term) => self.passes_test(test, term, row),
                _ => self.passes(part, row),
            };
            if passes == deciding {
                return deciding;
            }
        }
        !deciding
    }

    #[inline(always)]
    fn passes_test(&self, test: Test, term: usize, row: usize) -> bool {
        let (source, table) = (self.rows.sources[term], self.rows.table);
        let cell = match source.column() {
            Some(column) => Some(Cell { table, column, row }),
            None => {
                source.sparse_set().and_then(|set| self.storage.sparse_cell(table.entity(row), set))
            }
        };
        match (cell, test) {
            (None, _) => test == Test::Absent,
            (Some(_), Test::Present) => true,
            (Some(cell), Test::Enabled) => cell.is_enabled(),
            (Some(Cell { table, column, row }), _) => {
                self.test(test, table, column, row..row + 1) != 0
            }
        }
    }

    /// Passes over leading `rows` that certainly do not match, and gives the row reached.
    pub fn skip(&self, rows: Range<usize>) -> usize {
        self.skip_by(self.predicate, rows)
    }

    fn mask_of(&self, node: &Node, rows: &Range<usize>) -> u64 {
        let every_row = low_bits(rows.len());
        match *node {
            Node::All(ref parts) => parts.iter().fold(every_row, |mask, part| match mask {
                0 => 0,
                _ => mask & self.mask_of(part, rows),
            }),
            Node::Any(ref parts) => {
                parts.iter().fold(0, |mask, part| mask | self.mask_of(part, rows))
            }
            Node::Test(test, term) => {
                let source = self.rows.sources[term];
                match (source.column(), source.sparse_set()) {
                    (Some(column), _) => self.test(test, self.rows.table, column, rows.clone()),
                    (None, Some(set)) => self.test_sparse(test, set, rows.clone()),
                    (None, None) if test == Test::Absent => every_row,
                    (None, None) => 0,
                }
            }
        }
    }

    #[inline]
    fn test(&self, test: Test, table: &Table, column: usize, rows: Range<usize>) -> u64 {
        let every_row = low_bits(rows.len());
        let disabled = |rows| table.disabled_bits(column).map_or(0, |bits| bits.mask(rows));
        match test {
            Test::Present => every_row,
            Test::Absent => 0,
            Test::Enabled => every_row & !disabled(rows),
            Test::Disabled => disabled(rows),
            Test::Changed | Test::Added => {
                ticks(test, table, column).map_or(0, |ticks| ticks.newer(rows, self.since))
            }
        }
    }

    fn test_sparse(&self, test: Test, set: usize, rows: Range<usize>) -> u64 {
        let passes = |&entity| match self.storage.sparse_cell(entity, set) {
            Some(cell) => self.test(test, cell.table, cell.column, cell.row..cell.row + 1),
            None => u64::from(test == Test::Absent),
        };
        let entities = self.rows.table.entities(rows);
        entities.iter().rev().fold(0, |mask, entity| mask << 1 | passes(entity))
    }

    fn skip_by(&self, node: &Node, rows: Range<usize>) -> usize {
        let Range { start, end } = rows;
        match *node {
            Node::All(ref parts) => {
                parts.iter().fold(start, |row, part| self.skip_by(part, row..end))
            }
            Node::Any(ref parts) => {
                parts.iter().fold(end, |row, part| self.skip_by(part, start..row))
            }
            Node::Test(test, term) => {
                let source = self.rows.sources[term];
                match source.column() {
                    Some(column) => ticks(test, self.rows.table, column)
                        .map_or(start, |ticks| ticks.skip_older(rows, self.since)),
                    None if source.sparse_set().is_none() && test != Test::Absent => end,
                    None => start,
                }
            }
        }
    }
}

#[inline]
fn ticks(test: Test, table: &Table, column: usize) -> Option<&TickColumn> {
    match test {
        Test::Changed => Some(table.ticks(column)?.changed()),
        Test::Added => Some(table.ticks(column)?.added()),
        _ => None,
    }
}
