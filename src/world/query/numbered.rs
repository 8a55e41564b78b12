//! Reaching a query's matches by their place in its order.
//!
//! Invariant: every row of a stretch is live and matches.
#![allow(unsafe_code)]

use super::{
    Query, QueryData, QueryFilter,
    loops::{cursor::Cursor, span::Rows},
};

/// Adjacent matches in one table.
struct Stretch<'w> {
    /// How many matches come before it.
    before: usize,
    rows: Rows<'w>,
    first_row: usize,
}

pub(crate) struct Numbered<'w, 'q, D: QueryData, F: QueryFilter> {
    query: &'q Query<'w, D, F>,
    stretches: Vec<Stretch<'w>>,
    len: usize,
}

impl<'w, 'q, D: QueryData, F: QueryFilter> Numbered<'w, 'q, D, F> {
    pub fn new(query: &'q Query<'w, D, F>) -> Self {
        let (view, mut stretches, mut len) = (query.view(), Vec::new(), 0);
        let mut add = |(rows, first_row), count: usize| {
            stretches.push(Stretch { before: len, rows, first_row });
            len += count;
        };
        if view.plan.by_row {
            Cursor::new(view).for_each(|span| add(span.start(), span.len));
        } else {
            let tables = view.plan.occupied.iter().map(|&found| view.rows_of(found));
            tables.for_each(|rows| add((rows, 0), rows.table.len()));
        }
        Self { query, stretches, len }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn get(&self, number: usize) -> Option<D::ReadOnlyItem<'w, 'q>> {
        if number >= self.len {
            return None;
        }
        let after = self.stretches.partition_point(|stretch| stretch.before <= number);
        let Stretch { before, rows, first_row } = self.stretches[after - 1];
        // SAFETY: it is one row of a stretch, and the lifetimes are those of `Query::get`.
        unsafe {
            let span = self.query.view().span(rows, first_row + number - before, 1);
            Some(D::read_only_item(D::fetch(&span, 0), 0))
        }
    }
}
