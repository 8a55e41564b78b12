//! What a column records beside its values: change ticks and enable bits.
//!
//! Both are atomics only so that parallel loops over different rows can share them. A schedule
//! orders every reader after the writers it must see, so relaxed accesses are enough.

use std::{
    ops::Range,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

/// Rows per word of a row mask.
pub(crate) const WORD_ROWS: usize = 64;

/// The marks of one value, as it carries them from row to row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::storage) struct RowMarks {
    pub added: u64,
    pub changed: u64,
    pub enabled: bool,
}

impl RowMarks {
    pub fn fresh(tick: u64) -> Self {
        Self { added: tick, changed: tick, enabled: true }
    }
}

#[inline]
fn raise(bound: &AtomicU64, tick: u64) {
    if bound.load(Relaxed) < tick {
        bound.fetch_max(tick, Relaxed);
    }
}

fn resize(words: &mut Vec<AtomicU64>, len: usize) {
    words.resize_with(len, AtomicU64::default);
    words.shrink_to(len * 2);
}

/// The lowest `count` bits, for `count` from 1 to 64.
#[inline]
pub(crate) fn low_bits(count: usize) -> u64 {
    u64::MAX >> (WORD_ROWS - count)
}

/// A tick per row. An upper bound for each 64 rows (a *word*) and for each chunk lets a filter pass
/// over old rows without reading their ticks.
pub(crate) struct TickColumn {
    rows: Vec<AtomicU64>,
    word_bounds: Vec<AtomicU64>,
    chunk_bounds: Vec<AtomicU64>,
    /// For each chunk, when all its rows were last written at once. A row's tick is the later of
    /// its own and this.
    chunk_ticks: Vec<AtomicU64>,
    chunk_shift: u32,
}

impl TickColumn {
    fn new(chunk_shift: u32) -> Self {
        Self {
            rows: Vec::new(),
            word_bounds: Vec::new(),
            chunk_bounds: Vec::new(),
            chunk_ticks: Vec::new(),
            chunk_shift,
        }
    }

    fn set_capacity(&mut self, rows: usize) {
        let chunks = rows.div_ceil(1 << self.chunk_shift);
        resize(&mut self.rows, rows);
        resize(&mut self.word_bounds, rows.div_ceil(WORD_ROWS));
        resize(&mut self.chunk_bounds, chunks);
        resize(&mut self.chunk_ticks, chunks);
    }

    #[inline]
    pub fn get(&self, row: usize) -> u64 {
        let chunk_tick = self.chunk_ticks[row >> self.chunk_shift].load(Relaxed);
        self.rows[row].load(Relaxed).max(chunk_tick)
    }

    /// Records a write to `row` at `tick`, which is no earlier than the row's tick.
    #[inline]
    pub fn stamp(&self, row: usize, tick: u64) {
        self.rows[row].store(tick, Relaxed);
        raise(&self.word_bounds[row / WORD_ROWS], tick);
        raise(&self.chunk_bounds[row >> self.chunk_shift], tick);
    }

    /// Records a write to `rows` of one chunk: in O(1) if they are all that it holds.
    pub fn stamp_span(&self, rows: Range<usize>, table_len: usize, tick: u64) {
        let chunk = rows.start >> self.chunk_shift;
        let held = chunk << self.chunk_shift..table_len.min((chunk + 1) << self.chunk_shift);
        if rows == held {
            self.chunk_ticks[chunk].store(tick, Relaxed);
        } else {
            for own in &self.rows[rows.clone()] {
                own.store(tick, Relaxed);
            }
            for word in rows.start / WORD_ROWS..rows.end.div_ceil(WORD_ROWS) {
                raise(&self.word_bounds[word], tick);
            }
        }
        raise(&self.chunk_bounds[chunk], tick);
    }

    /// Gives `row` the tick of a value that moves into it. If the chunk's tick is later, it would
    /// make the value look newer than it is, so that tick is first written into each row and
    /// cleared.
    fn enter(&mut self, row: usize, tick: u64) {
        let chunk = row >> self.chunk_shift;
        let chunk_tick = *self.chunk_ticks[chunk].get_mut();
        if chunk_tick > tick {
            *self.chunk_ticks[chunk].get_mut() = 0;
            let end = self.rows.len().min((chunk + 1) << self.chunk_shift);
            for other in chunk << self.chunk_shift..end {
                let own = (*self.rows[other].get_mut()).max(chunk_tick);
                self.set_own(other, own);
            }
        }
        self.set_own(row, tick);
    }

    #[inline]
    fn set_own(&mut self, row: usize, tick: u64) {
        *self.rows[row].get_mut() = tick;
        let word = self.word_bounds[row / WORD_ROWS].get_mut();
        *word = tick.max(*word);
        let chunk = self.chunk_bounds[row >> self.chunk_shift].get_mut();
        *chunk = tick.max(*chunk);
    }

    /// Skips leading `rows` that are certainly no newer than `since`, and gives the row reached.
    /// One call looks at 64 chunks at most. A filter with several tests calls it again whenever
    /// another test stops earlier, which would otherwise take quadratic time.
    pub fn skip_older(&self, rows: Range<usize>, since: u64) -> usize {
        let end = rows.end.min(rows.start + (64 << self.chunk_shift));
        let mut row = rows.start;
        while row < end {
            let chunk = row >> self.chunk_shift;
            let chunk_end = (chunk + 1) << self.chunk_shift;
            if self.chunk_bounds[chunk].load(Relaxed) <= since {
                row = chunk_end;
            } else if self.chunk_ticks[chunk].load(Relaxed) <= since
                && self.word_bounds[row / WORD_ROWS].load(Relaxed) <= since
            {
                row = chunk_end.min((row + 1).next_multiple_of(WORD_ROWS));
            } else {
                break;
            }
        }
        row.min(end)
    }

    /// A bit for each of `rows` that is newer than `since`. They lie in one word and one chunk.
    #[inline]
    pub fn newer(&self, rows: Range<usize>, since: u64) -> u64 {
        if self.chunk_ticks[rows.start >> self.chunk_shift].load(Relaxed) > since {
            return low_bits(rows.len());
        }
        if self.word_bounds[rows.start / WORD_ROWS].load(Relaxed) <= since {
            return 0;
        }
        let newer = |mask, own: &AtomicU64| mask << 1 | u64::from(own.load(Relaxed) > since);
        self.rows[rows].iter().rev().fold(0, newer)
    }

    /// Whether the bounds cover `row`, so that no filter skips it wrongly.
    pub fn bounds_cover(&self, row: usize) -> bool {
        self.word_bounds[row / WORD_ROWS].load(Relaxed) >= self.rows[row].load(Relaxed)
            && self.chunk_bounds[row >> self.chunk_shift].load(Relaxed) >= self.get(row)
    }

    fn words(&self) -> usize {
        self.rows.capacity() + self.word_bounds.capacity() + 2 * self.chunk_ticks.capacity()
    }
}

pub(crate) struct Ticks {
    pub(in crate::storage) added: TickColumn,
    pub(in crate::storage) changed: TickColumn,
}

impl Ticks {
    #[inline]
    pub fn added(&self) -> &TickColumn {
        &self.added
    }

    #[inline]
    pub fn changed(&self) -> &TickColumn {
        &self.changed
    }
}

/// A bit per row, set where the component is switched off.
#[derive(Default)]
pub(crate) struct DisabledBits(Vec<AtomicU64>);

impl DisabledBits {
    /// A bit for each of `rows`, which lie in one word.
    #[inline]
    pub fn mask(&self, rows: Range<usize>) -> u64 {
        self.0[rows.start / WORD_ROWS].load(Relaxed) >> (rows.start % WORD_ROWS)
            & low_bits(rows.len())
    }

    #[inline]
    pub fn is_enabled(&self, row: usize) -> bool {
        self.mask(row..row + 1) == 0
    }

    #[inline]
    pub fn set_enabled(&self, row: usize, enabled: bool) {
        if self.is_enabled(row) != enabled {
            self.0[row / WORD_ROWS].fetch_xor(1 << (row % WORD_ROWS), Relaxed);
        }
    }
}

/// The marks of one column, sized to its table's capacity. Most columns have none.
#[derive(Default)]
pub(in crate::storage) struct Marks {
    pub ticks: Option<Box<Ticks>>,
    pub disabled: Option<Box<DisabledBits>>,
}

impl Marks {
    #[inline]
    pub fn any(&self) -> bool {
        self.ticks.is_some() || self.disabled.is_some()
    }

    /// Starts to keep ticks; the first `len` rows count as added at `tick`.
    pub fn start_ticks(&mut self, chunk_shift: u32, capacity: usize, len: usize, tick: u64) {
        let column = || {
            let mut column = TickColumn::new(chunk_shift);
            column.set_capacity(capacity);
            (0..len).for_each(|row| column.set_own(row, tick));
            column
        };
        self.ticks = Some(Box::new(Ticks { added: column(), changed: column() }));
    }

    pub fn set_capacity(&mut self, rows: usize) {
        if let Some(ticks) = &mut self.ticks {
            ticks.added.set_capacity(rows);
            ticks.changed.set_capacity(rows);
        }
        if let Some(disabled) = &mut self.disabled {
            resize(&mut disabled.0, rows.div_ceil(WORD_ROWS));
        }
    }

    #[inline]
    pub fn get(&self, row: usize) -> RowMarks {
        let ticks = self.ticks.as_ref();
        RowMarks {
            added: ticks.map_or(0, |ticks| ticks.added.get(row)),
            changed: ticks.map_or(0, |ticks| ticks.changed.get(row)),
            enabled: self.disabled.as_ref().is_none_or(|bits| bits.is_enabled(row)),
        }
    }

    #[inline]
    pub fn set(&mut self, row: usize, marks: RowMarks) {
        if let Some(ticks) = &mut self.ticks {
            ticks.added.enter(row, marks.added);
            ticks.changed.enter(row, marks.changed);
        }
        if let Some(disabled) = &self.disabled {
            disabled.set_enabled(row, marks.enabled);
        }
    }

    /// [`set`](Self::set) for all the live rows of one chunk. Threads can do different chunks at
    /// once.
    pub fn set_chunk(&self, rows: Range<usize>, marks_of: impl Fn(usize) -> RowMarks) {
        for ticks in self.ticks.iter().flat_map(|ticks| [&ticks.added, &ticks.changed]) {
            ticks.chunk_ticks[rows.start >> ticks.chunk_shift].store(0, Relaxed);
        }
        for row in rows {
            let marks = marks_of(row);
            if let Some(ticks) = &self.ticks {
                ticks.added.stamp(row, marks.added);
                ticks.changed.stamp(row, marks.changed);
            }
            if let Some(disabled) = &self.disabled {
                disabled.set_enabled(row, marks.enabled);
            }
        }
    }

    pub fn bytes(&self) -> usize {
        let ticks = self.ticks.as_ref().map_or(0, |ticks| 2 * ticks.added.words());
        let bits = self.disabled.as_ref().map_or(0, |bits| bits.0.capacity());
        (ticks + bits) * size_of::<u64>()
    }
}
