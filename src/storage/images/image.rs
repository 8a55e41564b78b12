//! Immutable copies of tables, which share the chunk columns that did not change.
//!
//! Invariant: while `Table::images[chunk]` is alive, each column of that chunk equals its image
//! unless the column's dirty flag, or the entity column's, is set.
#![allow(unsafe_code)]

use std::{
    alloc::Layout,
    ops::Range,
    ptr::NonNull,
    sync::{Arc, Weak, atomic::Ordering::Relaxed},
};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::{
    Entity,
    storage::{
        Ledger,
        memory::block::Block,
        tables::{
            marks::RowMarks,
            table::{ENTITY_COLUMN, Table},
        },
    },
    types::{
        component::{Slice, ValueType, Values},
        panic::HeldPanic,
    },
};

/// How one column is copied.
#[derive(Clone)]
pub(in crate::storage) enum Copier {
    Bitwise,
    Clone {
        value: ValueType,
        clone: fn(Slice<'_>) -> Box<dyn Values>,
        /// The type has no interior mutability, so a value cannot change without the dirty flag
        /// being set, and images may share its clones.
        frozen: bool,
    },
}

impl Copier {
    fn may_share(&self) -> bool {
        !matches!(self, Self::Clone { frozen: false, .. })
    }
}

/// Blocks from dropped images. Fresh pages would cost several times the copy that fills them.
#[derive(Default)]
pub(in crate::storage) struct Recycler {
    blocks: FxHashMap<Layout, Vec<Block>>,
    pub bytes: usize,
    pub limit: usize,
}

pub(in crate::storage) type SharedRecycler = Arc<Mutex<Recycler>>;

struct Bits {
    block: Option<Block>,
    recycler: Weak<Mutex<Recycler>>,
}

impl Bits {
    fn new(layout: Layout, shared: &SharedRecycler) -> Self {
        let mut recycler = shared.lock();
        let reused = recycler.blocks.get_mut(&layout).and_then(Vec::pop);
        recycler.bytes -= reused.as_ref().map_or(0, Block::size);
        Self {
            block: reused.or_else(|| Some(Block::new(layout))),
            recycler: Arc::downgrade(shared),
        }
    }

    fn start(&self) -> NonNull<u8> {
        self.block.as_ref().map_or(NonNull::dangling(), Block::start)
    }
}

impl Drop for Bits {
    fn drop(&mut self) {
        let (Some(block), Some(recycler)) = (self.block.take(), self.recycler.upgrade()) else {
            return;
        };
        let mut recycler = recycler.lock();
        if recycler.bytes + block.size() <= recycler.limit {
            recycler.bytes += block.size();
            recycler.blocks.entry(block.layout()).or_default().push(block);
        }
    }
}

enum Stored {
    Nothing,
    Bits(Bits),
    /// The values, and the function that clones them. That is kept here because a later image may
    /// share them after the type was registered to be copied another way.
    Clones(Box<dyn Values>, fn(Slice<'_>) -> Box<dyn Values>),
}

struct ColumnImage {
    values: Stored,
    /// Empty for a column without marks.
    marks: Vec<RowMarks>,
}

pub(crate) struct ChunkImage(Box<[Arc<ColumnImage>]>);

#[derive(Clone, Default)]
pub(crate) struct TableImage {
    len: usize,
    chunks: Vec<Arc<ChunkImage>>,
    /// By column. An empty table needs none.
    copiers: Vec<Copier>,
}

/// What must be copied to make a table equal an image, with the cloning already done.
pub(crate) struct Rewrite<'a> {
    image: &'a TableImage,
    /// The rows of chunks whose entities change: before the rewrite, and after.
    leaving: Vec<Range<usize>>,
    arriving: Vec<Range<usize>>,
    arrays: Vec<ArrayRewrite>,
}

struct ArrayRewrite {
    chunk: usize,
    column: usize,
    clones: Option<Box<dyn Values>>,
}

impl Table {
    fn chunk_rows_within(&self, chunk: usize, len: usize) -> Range<usize> {
        let first = chunk << self.chunk_shift();
        first.min(len)..(first + self.chunk_rows()).min(len)
    }

    /// Whether a column still equals its chunk's image.
    fn is_clean(&self, chunk: usize, column: usize) -> bool {
        let flags = &self.dirty[chunk * self.columns.len()..];
        !flags[ENTITY_COLUMN].load(Relaxed) && !flags[column].load(Relaxed)
    }

    fn known_image(&self, chunk: usize) -> Option<Arc<ChunkImage>> {
        let is_live = chunk << self.chunk_shift() < self.len;
        self.images.get(chunk).filter(|_| is_live)?.upgrade()
    }

    /// Records that the table equals `image`, and clears its dirty flags.
    fn adopt(&mut self, image: &TableImage) {
        self.images.resize_with(image.chunks.len(), Weak::new);
        for (known, chunk) in self.images.iter_mut().zip(&image.chunks) {
            if known.as_ptr() != Arc::as_ptr(chunk) {
                *known = Arc::downgrade(chunk);
            }
        }
        let arrays = image.chunks.len() * self.columns.len();
        self.dirty[..arrays].iter_mut().for_each(|flag| *flag.get_mut() = false);
    }

    /// # Safety
    /// Unless the table is empty, `copiers` has one that suits each column's type.
    pub(in crate::storage) unsafe fn snapshot(
        &mut self,
        copiers: Vec<Copier>,
        recycler: &SharedRecycler,
    ) -> TableImage {
        let chunk_image = |(chunk, rows): (usize, Range<usize>)| {
            let known = self.known_image(chunk);
            let is_same =
                |column: usize| copiers[column].may_share() && self.is_clean(chunk, column);
            if let Some(known) = &known
                && (0..copiers.len()).all(is_same)
            {
                return known.clone();
            }
            let column_image = |column| match &known {
                Some(known) if is_same(column) => known.0[column].clone(),
                // SAFETY: the rows are live, and the copier suits the column.
                _ => Arc::new(unsafe {
                    self.copy_out(rows.clone(), column, &copiers[column], recycler)
                }),
            };
            Arc::new(ChunkImage((0..self.columns.len()).map(column_image).collect()))
        };
        let chunks = self.spans(0..self.len).enumerate().map(chunk_image).collect();
        let image = TableImage { len: self.len, chunks, copiers };
        self.adopt(&image);
        image
    }

    /// # Safety
    /// `rows` are live rows of one chunk, and `copier` suits the column.
    unsafe fn copy_out(
        &self,
        rows: Range<usize>,
        column: usize,
        copier: &Copier,
        recycler: &SharedRecycler,
    ) -> ColumnImage {
        let (start, layout) = (self.value(rows.start, column), self.columns[column].layout);
        let values = match copier {
            Copier::Bitwise if layout.size() == 0 => Stored::Nothing,
            Copier::Bitwise => {
                // Rounded up, so that there are few distinct sizes and the recycler often has one.
                let room = Layout::array::<u8>(layout.size() * rows.len().next_power_of_two());
                let bits = Bits::new(room.expect("a chunk's column fits in memory"), recycler);
                // SAFETY: the block has room, and the type may be copied bitwise.
                unsafe { start.copy_to_nonoverlapping(bits.start(), layout.size() * rows.len()) };
                Stored::Bits(bits)
            }
            Copier::Clone { value, clone, .. } => {
                // SAFETY: these are live components of that type.
                Stored::Clones(clone(unsafe { Slice::new(start, rows.len(), value) }), *clone)
            }
        };
        let marks = &self.columns[column].marks;
        let marks = if marks.any() { rows.map(|row| marks.get(row)).collect() } else { Vec::new() };
        ColumnImage { values, marks }
    }

    /// Changes nothing, so a `clone` that panics does no harm. `image` has this table's columns
    /// and chunk size, or is empty. `retracked` names columns whose marks are about to be reset.
    pub(in crate::storage) fn plan_rewrite<'a>(
        &self,
        image: &'a TableImage,
        retracked: impl Fn(usize) -> bool,
    ) -> Rewrite<'a> {
        let mut rewrite =
            Rewrite { image, leaving: Vec::new(), arriving: Vec::new(), arrays: Vec::new() };
        let shareable: Vec<_> = (0..)
            .zip(&image.copiers)
            .map(|(column, copier)| copier.may_share() && !retracked(column))
            .collect();
        for (chunk, wanted) in image.chunks.iter().enumerate() {
            let known = self.known_image(chunk);
            for (column, &shareable) in shareable.iter().enumerate() {
                let equals = |known: &Arc<ChunkImage>| {
                    Arc::ptr_eq(known, wanted) || Arc::ptr_eq(&known.0[column], &wanted.0[column])
                };
                if shareable && known.as_ref().is_some_and(equals) && self.is_clean(chunk, column) {
                    continue;
                }
                if column == ENTITY_COLUMN {
                    rewrite.leaving.push(self.chunk_rows_within(chunk, self.len));
                    rewrite.arriving.push(self.chunk_rows_within(chunk, image.len));
                }
                let clones = match &wanted.0[column].values {
                    Stored::Clones(values, clone) => Some(clone(values.as_slice())),
                    Stored::Nothing | Stored::Bits(_) => None,
                };
                rewrite.arrays.push(ArrayRewrite { chunk, column, clones });
            }
        }
        rewrite.leaving.extend(self.spans(image.chunks.len() << self.chunk_shift()..self.len));
        rewrite
    }

    /// Returns the rows whose entities are new.
    ///
    /// # Safety
    /// `rewrite` was planned for a table with these columns and rows, from an image of a table
    /// with these columns.
    pub(in crate::storage) unsafe fn rewrite(
        &mut self,
        rewrite: Rewrite<'_>,
        ledger: &mut Ledger,
        panic: &mut HeldPanic,
    ) -> Vec<Range<usize>> {
        let Rewrite { image, arriving, arrays, .. } = rewrite;
        self.truncate(image.len, panic);
        let old_len = self.len;
        while self.capacity < image.len {
            self.grow(image.len - old_len, ledger);
        }
        self.set_vacant(old_len..image.len, false);
        for ArrayRewrite { chunk, column, clones } in arrays {
            let (rows, wanted) =
                (self.chunk_rows_within(chunk, image.len), &image.chunks[chunk].0[column]);
            let source = match (&clones, &wanted.values) {
                (Some(clones), _) => clones.as_slice().start(),
                (None, Stored::Bits(bits)) => bits.start(),
                (None, Stored::Nothing) => NonNull::dangling(),
                (None, Stored::Clones(..)) => unreachable!("the plan cloned them"),
            };
            // SAFETY: the old values are dropped and then replaced by a whole chunk column's
            // worth. A chunk whose length changes has other entities, so all its columns are here.
            // The source is fresh clones, or the bits of a `Copy` type, or has no bytes.
            unsafe {
                self.drop_values(column, self.chunk_rows_within(chunk, old_len), panic);
                self.copy_in(rows.clone(), column, source);
            }
            clones.into_iter().for_each(|mut moved| _ = moved.give_up());
            rows.zip(&wanted.marks)
                .for_each(|(row, &marks)| self.columns[column].marks.set(row, marks));
        }
        self.len = image.len;
        self.shrink(ledger);
        self.adopt(image);
        arriving
    }

    /// # Safety
    /// `source` holds a value of the column's type for each of `rows`, which the caller gives up.
    /// The rows hold no value.
    pub unsafe fn copy_in(&mut self, rows: Range<usize>, column: usize, source: NonNull<u8>) {
        assert!(rows.end <= self.capacity, "the table has no room for these rows");
        let size = self.columns[column].layout.size();
        for span in self.spans(rows.clone()) {
            // SAFETY: a span is adjacent in memory, and all the rows are in the table.
            unsafe {
                let from = source.add((span.start - rows.start) * size);
                from.copy_to_nonoverlapping(self.value(span.start, column), span.len() * size);
            }
        }
    }

    pub fn entities_in<'a>(
        &'a self,
        spans: &'a [Range<usize>],
    ) -> impl Iterator<Item = (usize, &'a [Entity])> {
        spans
            .iter()
            .filter(|rows| !rows.is_empty())
            .map(|rows| (rows.start, self.entities(rows.clone())))
    }
}

impl Rewrite<'_> {
    pub fn leaving(&self) -> &[Range<usize>] {
        &self.leaving
    }

    /// The rows of `table` in which a `wanted` column is rewritten or cut off. Some may not be live.
    pub(in crate::storage) fn rows_touching(
        &self,
        table: &Table,
        wanted: impl Fn(usize) -> bool,
    ) -> Vec<Range<usize>> {
        let arrays = self.arrays.iter().filter(|array| wanted(array.column));
        let mut rows =
            Vec::from_iter(arrays.map(|it| table.chunk_rows_within(it.chunk, usize::MAX)));
        rows.dedup();
        rows.push(self.image.chunks.len() << table.chunk_shift()..usize::MAX);
        rows
    }
}
