//! Components kept outside the archetypes.
//!
//! Invariant: `rows[index]` is the row of the live entity in slot `index`, or `ABSENT`. The table
//! is flat, so each column is one array that a row number indexes.
#![allow(unsafe_code)]

use std::ptr::NonNull;

use super::table::{ENTITY_COLUMN, Position, Table};
use crate::{
    Entity,
    storage::{Ledger, memory::block::copy_value},
    types::{
        component::{ComponentId, Descriptor},
        panic::HeldPanic,
    },
};

pub(crate) const VALUE_COLUMN: usize = 1;
const ABSENT: u32 = u32::MAX;

/// A table with one component, and an index into it by entity slot.
pub(crate) struct SparseSet {
    pub(in crate::storage) component: ComponentId,
    pub(in crate::storage) table: Table,
    rows: Vec<u32>,
}

impl SparseSet {
    pub fn new(component: ComponentId, descriptor: &Descriptor, chunk_shift: u32) -> Self {
        let mut table = Table::new([descriptor].into_iter(), chunk_shift);
        table.is_flat = true;
        Self { component, table, rows: Vec::new() }
    }

    pub fn component(&self) -> ComponentId {
        self.component
    }

    #[inline(always)]
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// The row of whichever live entity holds `entity`'s slot.
    #[inline]
    pub fn row(&self, entity: Entity) -> Option<usize> {
        let row = *self.rows.get(entity.index() as usize)?;
        (row != ABSENT).then_some(row as usize)
    }

    #[inline(always)]
    pub fn set_row(&mut self, entity: Entity, row: Option<usize>) {
        let index = entity.index() as usize;
        if index >= self.rows.len() {
            self.cover(index);
        }
        self.rows[index] = row.map_or(ABSENT, |row| row as u32);
    }

    #[cold]
    fn cover(&mut self, index: usize) {
        self.rows.resize(index + 1, ABSENT);
    }

    #[inline]
    fn size(&self) -> usize {
        self.table.value_size(VALUE_COLUMN)
    }

    /// Gives the live `entity` the value, dropping any that it had.
    ///
    /// # Safety
    /// `value` points at a value of this component, which the caller gives up.
    #[inline]
    pub(in crate::storage) unsafe fn insert(
        &mut self,
        entity: Entity,
        value: NonNull<u8>,
        tick: u64,
        ledger: &mut Ledger,
        panic: &mut HeldPanic,
    ) {
        let at = if let Some(row) = self.row(entity) {
            self.table.note_write(row, VALUE_COLUMN, tick);
            // SAFETY: the row is live, and is written again below.
            unsafe { self.table.drop_values(VALUE_COLUMN, row..row + 1, panic) };
            self.table.position(row)
        } else {
            if self.table.spare_rows() == 0 {
                self.table.grow(1, ledger);
            }
            let row = self.table.len();
            self.set_row(entity, Some(row));
            self.table.mark_fresh(row..row + 1, tick);
            // SAFETY: there is room, and the only value is written below.
            unsafe { self.table.push(entity) }
        };
        let size = self.size();
        // SAFETY: the row is below the capacity and holds no value.
        unsafe { copy_value(value, self.table.address(at, VALUE_COLUMN, size), size) };
    }

    /// Moves the live `entity`'s value, if it has one, to `out`, or else drops it.
    ///
    /// # Safety
    /// `out` has room for a value of this component.
    #[inline]
    pub(in crate::storage) unsafe fn remove(
        &mut self,
        entity: Entity,
        out: Option<NonNull<u8>>,
        ledger: &mut Ledger,
        panic: &mut HeldPanic,
    ) {
        let Some(row) = self.row(entity) else { return };
        let size = self.size();
        // SAFETY: the row is live, and its one value is moved or dropped before the gap is filled.
        let gap = unsafe {
            let gap = self.table.swap_remove(row, self.table.position(row));
            let value = self.table.address(gap.hole, VALUE_COLUMN, size);
            match (out, self.table.columns[VALUE_COLUMN].drop) {
                (Some(out), _) => copy_value(value, out, size),
                (None, Some(drop)) => drop(value, 1, panic),
                (None, None) => {}
            }
            self.table.fill(&gap, VALUE_COLUMN, size);
            gap
        };
        self.table.set_vacant(self.table.len()..self.table.len() + 1, true);
        self.rows[entity.index() as usize] = ABSENT;
        if let Some(filler) = gap.filler {
            self.rows[filler.index() as usize] = row as u32;
        }
        if self.table.should_shrink() {
            self.table.shrink(ledger);
        }
    }

    /// Whether `entity`'s slot has no value, and adding one takes no memory and sets no marks.
    #[inline(always)]
    pub fn adds_simply(&self, entity: Entity) -> bool {
        self.rows.get(entity.index() as usize) == Some(&ABSENT) && self.table.can_push_simply()
    }

    /// # Safety
    /// `entity` is live and [`adds_simply`](Self::adds_simply), and a `T` consists of one
    /// value of this component.
    #[inline(always)]
    pub unsafe fn add_simply<T>(&mut self, entity: Entity, value: T) {
        let (row, rows) = (self.table.len(), self.rows.as_mut_ptr());
        self.table.set_vacant(row..row + 1, false);
        // SAFETY: the index covers the slot, and there is a spare row.
        unsafe {
            let (entities, values) = self.arrays::<T>();
            self.note_moved([row]);
            self.table.len = row + 1;
            entities.add(row).write(entity);
            values.add(row).write(value);
            rows.add(entity.index() as usize).write(row as u32);
        }
    }

    /// Takes the value of `entity`, unless it has none or that would move marks or free memory.
    ///
    /// # Safety
    /// A `T` consists of one value of this component.
    #[inline(always)]
    pub unsafe fn take_simply<T>(&mut self, entity: Entity) -> Option<T> {
        let (row, len) = (*self.rows.get(entity.index() as usize)? as usize, self.table.len());
        if row >= len || !self.table.can_remove_simply() {
            return None;
        }
        let (last, rows) = (len - 1, self.rows.as_mut_ptr());
        // SAFETY: both rows are live, and the index covers the slot of each live row. The value is
        // moved out before the last row's takes its place.
        unsafe {
            let (entities, values) = self.arrays::<T>();
            if entities.add(row).read().to_bits() != entity.to_bits() {
                return None;
            }
            self.note_moved([row, last]);
            self.table.len = last;
            let (value, filler) = (values.add(row).read(), entities.add(last).read());
            values.add(last).copy_to(values.add(row), 1);
            entities.add(row).write(filler);
            rows.add(filler.index() as usize).write(row as u32);
            rows.add(entity.index() as usize).write(ABSENT);
            self.table.set_vacant(last..len, true);
            Some(value)
        }
    }

    /// # Safety
    /// The table has memory.
    #[inline(always)]
    unsafe fn arrays<T>(&self) -> (NonNull<Entity>, NonNull<T>) {
        // SAFETY: then it has a first row.
        let array = |column| unsafe { self.table.array(Position::default(), column) };
        (array(ENTITY_COLUMN).cast(), array(VALUE_COLUMN).cast())
    }

    /// Sets the dirty flags of the rows' chunks. Before the first snapshot it need not, since the
    /// flags only say what differs from a snapshot.
    ///
    /// # Safety
    /// The rows are below the table's capacity.
    #[inline(always)]
    unsafe fn note_moved<const N: usize>(&mut self, rows: [usize; N]) {
        if !self.table.images.is_empty() {
            std::hint::cold_path();
            for row in rows {
                // SAFETY: passed on to the caller.
                unsafe { self.table.set_moved(self.table.position(row)) };
            }
        }
    }

    pub fn indexed_rows(&self) -> usize {
        self.rows.iter().filter(|&&row| row != ABSENT).count()
    }

    pub fn index_bytes(&self) -> usize {
        self.rows.capacity() * size_of::<u32>()
    }
}
