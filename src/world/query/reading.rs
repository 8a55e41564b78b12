//! Cutting a query into pieces that other threads read.
//!
//! Invariant: a piece borrows its query, so nothing writes what it reads.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use super::{Query, QueryData, QueryFilter, loops::cursor::Cursor};

/// Some adjacent matches of a query.
pub(crate) struct ReadPiece<'w, 'q, D> {
    rows: Cursor<'w>,
    query: PhantomData<(&'q (), fn(D) -> D)>,
}

impl<'w, D: QueryData, F: QueryFilter> Query<'w, D, F> {
    /// How many rows a loop looks at, whether they match or not.
    pub(crate) fn candidate_rows(&self) -> usize {
        self.view().candidates()
    }

    /// All the matches, in order, in `count` pieces of about equal numbers of candidate rows.
    pub(crate) fn read_pieces(&self, count: usize) -> Vec<ReadPiece<'w, '_, D>> {
        let (mut rest, piece_rows) =
            (Cursor::new(self.view()), self.candidate_rows().div_ceil(count));
        let piece = |_| ReadPiece { rows: rest.split_off(piece_rows), query: PhantomData };
        (0..count).map(piece).collect()
    }
}

impl<'w, 'q, D: QueryData> ReadPiece<'w, 'q, D> {
    #[inline]
    pub fn for_each(self, mut visit: impl FnMut(D::ReadOnlyItem<'w, 'q>)) {
        #[cfg(feature = "lab")]
        let view = *self.rows.view();
        for span in self.rows {
            #[cfg(feature = "lab")]
            view.note_rows(span.len);
            // SAFETY: a span matches its query.
            let fetch = unsafe { D::fetch(&span, 0) };
            for row in 0..span.len {
                // SAFETY: the row is in its span, and the lifetimes are those of `Query::iter`.
                visit(unsafe { D::read_only_item(fetch, row) });
            }
        }
    }
}
