//! Dense rows in chunks, one array per column and chunk.
//!
//! Invariants:
//! - Column 0 holds each row's `Entity`.
//! - `bases[chunk * columns.len() + column]` is the aligned start of that array for every chunk
//!   that `capacity` reaches, and `dirty` has the same shape.
//! - Between operations, rows below `len` hold initialised values and the others hold none.
#![allow(unsafe_code)]

use std::{
    alloc::Layout,
    ops::Range,
    ptr::NonNull,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use super::marks::{DisabledBits, Marks, Ticks};
use crate::{
    Entity,
    storage::{
        memory::{block::set_poisoned, slabs::Slab},
        version::{Scope, Version, Versioned, VersionedList},
    },
    types::component::{Descriptor, DropValues},
};

pub(crate) const ENTITY_COLUMN: usize = 0;

/// Rows up to this many bytes get the configured number of rows per chunk. Wider ones get fewer.
const WIDEST_PLAIN_ROW: usize = 1024;

/// The `simple_lens` of a table that never takes the simple path: no length is above this start,
/// and none is below this end.
const NO_SIMPLE_LENS: Range<usize> = Range { start: usize::MAX, end: 0 };

pub(in crate::storage) struct Column {
    pub layout: Layout,
    pub drop: Option<DropValues>,
    pub marks: Marks,
}

/// A row, split the way that addresses are computed. It stays good when the table reallocates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Position {
    /// The index, in `bases` and `dirty`, of the first column of the row's chunk.
    pub(in crate::storage) first_array: usize,
    /// The row's index within its chunk.
    pub(in crate::storage) offset: usize,
}

pub(crate) struct Table {
    pub(in crate::storage) columns: Box<[Column]>,
    pub(in crate::storage) bases: Versioned<Vec<NonNull<u8>>>,
    /// Set by any write since the last snapshot. The entity column's flag means that rows moved,
    /// and so stands for every column of its chunk.
    pub(in crate::storage) dirty: VersionedList<AtomicBool>,
    /// The snapshot that each chunk last equalled.
    pub(in crate::storage) images: Vec<std::sync::Weak<crate::storage::images::image::ChunkImage>>,
    pub(in crate::storage) slabs: Versioned<Vec<Slab>>,
    pub(in crate::storage) len: usize,
    pub(in crate::storage) capacity: usize,
    /// The table returns memory once `len` is below this.
    pub(in crate::storage) shrink_below: usize,
    /// The capacity that `World::reserve` asked for, which is kept however few rows there are.
    pub(in crate::storage) reserved_rows: usize,
    /// Between these lengths a row can be added or removed with no other work: no memory is taken
    /// or returned. For a table with marks the range is empty, since its marks must move too.
    simple_lens: Range<usize>,
    pub(in crate::storage) row_bytes: usize,
    /// A flat table has at most one slab, and moves to a larger one to grow. So each of its columns
    /// is one array.
    pub(in crate::storage) is_flat: bool,
    chunk_shift: u32,
    /// The offset of a chunk's last row.
    last_offset: usize,
    has_marks: Versioned<bool>,
}

// SAFETY: a table owns its values, and components are `Send`.
unsafe impl Send for Table {}
// SAFETY: components are `Sync`. Writing through a shared table takes raw pointers, whose users
// prove that they are alone.
unsafe impl Sync for Table {}

impl Table {
    pub(in crate::storage) fn new<'a>(
        components: impl Iterator<Item = &'a Descriptor>,
        chunk_shift: u32,
        scope: Scope,
    ) -> Self {
        let mut columns =
            vec![Column { layout: Layout::new::<Entity>(), drop: None, marks: Marks::default() }];
        let mut tracked = Vec::new();
        for descriptor in components {
            tracked.extend(descriptor.tracked.then_some(columns.len()));
            columns.push(Column {
                layout: descriptor.value.layout,
                drop: descriptor.value.drop,
                marks: Marks { ticks: None, disabled: descriptor.switchable.then(Box::default) },
            });
        }
        let row_bytes: usize = columns.iter().map(|column| column.layout.size()).sum();
        let halvings = row_bytes.div_ceil(WIDEST_PLAIN_ROW).next_power_of_two().ilog2();
        let chunk_shift = chunk_shift.saturating_sub(halvings);
        for column in tracked {
            columns[column].marks.start_ticks(chunk_shift, 0, 0, 0);
        }
        Self {
            has_marks: Versioned::new(columns.iter().any(|column| column.marks.any()), scope),
            columns: columns.into(),
            bases: Versioned::new(Vec::new(), scope),
            dirty: VersionedList::new(scope),
            images: Vec::new(),
            slabs: Versioned::new(Vec::new(), scope),
            len: 0,
            capacity: 0,
            shrink_below: 0,
            reserved_rows: 0,
            simple_lens: NO_SIMPLE_LENS,
            row_bytes,
            is_flat: false,
            chunk_shift,
            last_offset: (1 << chunk_shift) - 1,
        }
    }

    /// For a table whose archetype has a new id.
    #[cfg(feature = "save")]
    pub(in crate::storage) fn set_scope(&mut self, scope: Scope) {
        self.bases.set_scope(scope);
        self.dirty.set_scope(scope);
        self.slabs.set_scope(scope);
        self.has_marks.set_scope(scope);
    }

    /// Starts to keep a column's ticks, counting its rows as added at the given tick, or stops.
    pub(in crate::storage) fn set_tracked(
        &mut self,
        column: usize,
        from: Option<u64>,
        version: &mut Version,
    ) {
        let marks = &mut self.columns[column].marks;
        match from {
            Some(tick) => marks.start_ticks(self.chunk_shift, self.capacity, self.len, tick),
            None => marks.ticks = None,
        }
        *self.has_marks.change(version) = self.columns.iter().any(|column| column.marks.any());
        self.fit_simple_lens();
        for rows in self.spans(0..self.len) {
            self.set_dirty(self.position(rows.start), column);
        }
    }

    pub(in crate::storage) fn fit_simple_lens(&mut self) {
        self.simple_lens =
            if self.has_marks() { NO_SIMPLE_LENS } else { self.shrink_below..self.capacity };
    }

    /// Whether one more row needs no memory and no marks.
    #[inline(always)]
    pub fn can_push_simply(&self) -> bool {
        self.len < self.simple_lens.end
    }

    /// Whether one row less frees no memory and moves no marks.
    #[inline(always)]
    pub fn can_remove_simply(&self) -> bool {
        self.len > self.simple_lens.start
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn spare_rows(&self) -> usize {
        self.capacity - self.len
    }

    #[inline]
    pub fn has_marks(&self) -> bool {
        *self.has_marks
    }

    /// The size of one value.
    #[inline]
    pub fn value_size(&self, column: usize) -> usize {
        self.columns[column].layout.size()
    }

    /// `None` unless the column's component is tracked.
    #[inline]
    pub fn ticks(&self, column: usize) -> Option<&Ticks> {
        self.columns[column].marks.ticks.as_deref()
    }

    /// `None` unless the column's component is switchable.
    #[inline]
    pub fn disabled_bits(&self, column: usize) -> Option<&DisabledBits> {
        self.columns[column].marks.disabled.as_deref()
    }

    pub fn has_one_chunk(&self) -> bool {
        self.capacity <= self.chunk_rows()
    }

    /// The dirty flag of a column in the first chunk. The pointer is good until the version rises.
    pub fn first_dirty_flag(&self, column: usize) -> *const AtomicBool {
        self.dirty.address(column)
    }

    #[inline]
    pub fn chunk_shift(&self) -> u32 {
        self.chunk_shift
    }

    #[inline]
    pub fn chunk_rows(&self) -> usize {
        self.last_offset + 1
    }

    /// The first row after the chunk that holds `row`.
    #[inline]
    pub fn chunk_end(&self, row: usize) -> usize {
        (row | self.last_offset) + 1
    }

    /// `rows`, cut at chunk edges.
    #[inline]
    pub fn spans(&self, mut rows: Range<usize>) -> impl Iterator<Item = Range<usize>> + use<> {
        let last_offset = self.last_offset;
        std::iter::from_fn(move || {
            let span = rows.start..rows.end.min((rows.start | last_offset) + 1);
            rows.start = span.end;
            (!span.is_empty()).then_some(span)
        })
    }

    #[inline]
    pub fn position(&self, row: usize) -> Position {
        Position {
            first_array: (row >> self.chunk_shift) * self.columns.len(),
            offset: row & self.last_offset,
        }
    }

    /// How many rows of its chunk there are from `at` on.
    #[inline(always)]
    pub fn rest_of_chunk(&self, at: Position) -> usize {
        self.chunk_rows() - at.offset
    }

    /// # Safety
    /// `at` is a row of this table below its capacity, and `size` is the size of `column`.
    #[inline(always)]
    pub unsafe fn address(&self, at: Position, column: usize, size: usize) -> NonNull<u8> {
        debug_assert_eq!(self.columns[column].layout.size(), size);
        // SAFETY: the row lies inside its chunk's array.
        unsafe { self.array(at, column).add(at.offset * size) }
    }

    /// The start of a column's array in the chunk of `at`.
    ///
    /// # Safety
    /// `at` is a row of this table below its capacity, and `column` is one of its columns.
    #[inline(always)]
    pub unsafe fn array(&self, at: Position, column: usize) -> NonNull<u8> {
        // SAFETY: `bases` covers the capacity.
        unsafe { *self.bases.get_unchecked(at.first_array + column) }
    }

    /// The checked form of [`address`](Self::address).
    #[inline]
    pub fn value(&self, row: usize, column: usize) -> NonNull<u8> {
        assert!(row < self.capacity);
        let size = self.value_size(column);
        // SAFETY: both were just checked.
        unsafe { self.address(self.position(row), column, size) }
    }

    /// # Safety
    /// `at` is a row of this table below its capacity.
    #[inline(always)]
    pub unsafe fn entity_address(&self, at: Position) -> NonNull<Entity> {
        // SAFETY: every table has this column.
        unsafe { self.address(at, ENTITY_COLUMN, size_of::<Entity>()).cast() }
    }

    /// The entities of `rows`, which lie in one chunk.
    #[inline]
    pub fn entities(&self, rows: Range<usize>) -> &[Entity] {
        assert!(rows.start < rows.end && rows.end <= self.len.min(self.chunk_end(rows.start)));
        // SAFETY: the rows are live and adjacent, and this column is written only while the
        // whole storage is borrowed mutably.
        unsafe {
            let first = self.entity_address(self.position(rows.start));
            std::slice::from_raw_parts(first.as_ptr(), rows.len())
        }
    }

    #[inline]
    pub fn entity(&self, row: usize) -> Entity {
        self.entities(row..row + 1)[0]
    }

    pub fn all_entities(&self) -> impl Iterator<Item = Entity> {
        self.spans(0..self.len).flat_map(|rows| self.entities(rows).iter().copied())
    }

    /// Reads the flag before it sets it, so that threads which write to one chunk do not take its
    /// cache line from each other.
    #[inline(always)]
    pub fn set_dirty(&self, at: Position, column: usize) {
        let flag = &self.dirty[at.first_array + column];
        if !flag.load(Relaxed) {
            flag.store(true, Relaxed);
        }
    }

    /// Records that rows have entered or left a chunk.
    ///
    /// # Safety
    /// `at` is a row of this table below its capacity.
    #[inline(always)]
    pub(in crate::storage) unsafe fn set_moved(&mut self, at: Position) {
        // SAFETY: `dirty` covers the capacity.
        *unsafe { self.dirty.get_unchecked_mut(at.first_array + ENTITY_COLUMN) }.get_mut() = true;
    }

    /// [`set_moved`](Self::set_moved) for every chunk of `rows`.
    pub(in crate::storage) fn set_all_moved(&self, rows: Range<usize>) {
        self.spans(rows).for_each(|span| self.set_dirty(self.position(span.start), ENTITY_COLUMN));
    }

    /// Records a write to one value.
    #[inline]
    pub fn note_write(&self, row: usize, column: usize, tick: u64) {
        self.set_dirty(self.position(row), column);
        if let Some(ticks) = &self.columns[column].marks.ticks {
            ticks.changed.stamp(row, tick);
        }
    }

    /// Records a write to `rows` of one chunk.
    pub fn note_writes(&self, rows: Range<usize>, column: usize, tick: u64) {
        self.set_dirty(self.position(rows.start), column);
        if let Some(ticks) = &self.columns[column].marks.ticks {
            ticks.changed.stamp_span(rows, self.len, tick);
        }
    }

    /// Tells AddressSanitizer whether `rows` are vacant. Otherwise it compiles to nothing.
    #[inline(always)]
    pub fn set_vacant(&self, rows: Range<usize>, vacant: bool) {
        if cfg!(asan) {
            // The sanitizer can only poison the tail of an 8-byte granule, so go backwards.
            let mut end = rows.end;
            while end > rows.start {
                let span = rows.start.max((end - 1) & !self.last_offset)..end;
                end = span.start;
                for (index, column) in self.columns.iter().enumerate() {
                    let bytes = span.len() * column.layout.size();
                    set_poisoned(self.value(span.start, index), bytes, vacant);
                }
            }
        }
    }

    pub fn component_bytes(&self) -> usize {
        self.len * (self.row_bytes - size_of::<Entity>())
    }

    /// Bytes outside the slabs.
    pub fn overhead_bytes(&self) -> usize {
        let marks: usize = self.columns.iter().map(|column| column.marks.bytes()).sum();
        marks
            + size_of_val(&*self.columns)
            + self.bases.capacity() * size_of::<NonNull<u8>>()
            + self.dirty.allocated_bytes()
            + self.slabs.capacity() * size_of::<Slab>()
    }
}
