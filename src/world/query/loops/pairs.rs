//! Walking every pair of rows in a list of spans.

/// A span's fetch, and a row within that span.
pub(in crate::world::query) type SpanRow<Fetch> = (Fetch, usize);

/// A span's place in the list, and a row within that span.
type Place = (usize, usize);

/// Yields each two different rows once, the earlier one first: (0, 1), (0, 2) and so on, then (1, 2).
///
/// The spans are listed beforehand. So a filter is tested once for each row and not for each pair, and
/// what the loop writes cannot change which rows take part.
pub(in crate::world::query) struct RowPairs<Fetch> {
    /// Each with its length, which is not zero.
    spans: Vec<(Fetch, usize)>,
    /// The next pair, unless `second` is past the last span.
    first: Place,
    second: Place,
    left: u64,
}

impl<Fetch: Copy> RowPairs<Fetch> {
    pub fn new(spans: Vec<(Fetch, usize)>) -> Self {
        let rows: u64 = spans.iter().map(|&(_, len)| len as u64).sum();
        let left = rows * rows.saturating_sub(1) / 2;
        let mut pairs = Self { spans, first: (0, 0), second: (0, 0), left };
        pairs.second = pairs.after(pairs.first);
        pairs
    }

    #[inline]
    fn after(&self, (span, row): Place) -> Place {
        match self.spans.get(span) {
            Some(&(_, len)) if row + 1 < len => (span, row + 1),
            _ => (span + 1, 0),
        }
    }

    #[inline]
    fn row_at(&self, (span, row): Place) -> Option<SpanRow<Fetch>> {
        self.spans.get(span).map(|&(fetch, _)| (fetch, row))
    }

    #[inline]
    fn advance_first(&mut self) {
        self.first = self.after(self.first);
        self.second = self.after(self.first);
    }
}

impl<Fetch: Copy> Iterator for RowPairs<Fetch> {
    type Item = (SpanRow<Fetch>, SpanRow<Fetch>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let pair = (self.row_at(self.first)?, self.row_at(self.second)?);
        self.left -= 1;
        self.second = self.after(self.second);
        if self.second.0 == self.spans.len() {
            self.advance_first();
        }
        Some(pair)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = usize::try_from(self.left).ok();
        (left.unwrap_or(usize::MAX), left)
    }

    /// A plain loop over each span of second rows.
    #[inline]
    fn fold<A, F: FnMut(A, Self::Item) -> A>(mut self, mut folded: A, mut fold: F) -> A {
        while let Some(first) = self.row_at(self.first) {
            let (span, mut start) = self.second;
            for &(fetch, len) in &self.spans[span..] {
                for row in std::mem::take(&mut start)..len {
                    folded = fold(folded, (first, (fetch, row)));
                }
            }
            self.advance_first();
        }
        folded
    }
}
