//! Components kept outside the archetypes.
//!
//! Invariant: `rows[index]` is the row of the live entity in slot `index`, or `ABSENT`.

use std::ptr::NonNull;

use super::{block::copy_value, pool::Pool, table::Table};
use crate::{
    Entity,
    component::{ComponentId, Descriptor},
    panic::HeldPanic,
};

pub(crate) const VALUE_COLUMN: usize = 1;
const ABSENT: u32 = u32::MAX;

/// A table with one component, and an index into it by entity slot.
pub(crate) struct SparseSet {
    pub component: ComponentId,
    pub table: Table,
    rows: Vec<u32>,
    size: usize,
}

impl SparseSet {
    pub fn new(component: ComponentId, descriptor: &Descriptor, chunk_shift: u32) -> Self {
        Self {
            component,
            table: Table::new([descriptor].into_iter(), chunk_shift),
            rows: Vec::new(),
            size: descriptor.value.layout.size(),
        }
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

    /// Gives the live `entity` the value, dropping any that it had.
    ///
    /// # Safety
    /// `value` points at a value of this component, which the caller gives up.
    #[inline]
    pub unsafe fn insert(
        &mut self,
        entity: Entity,
        value: NonNull<u8>,
        tick: u64,
        pool: &mut Pool,
        panic: &mut HeldPanic,
    ) {
        let at = if let Some(row) = self.row(entity) {
            self.table.note_write(row, VALUE_COLUMN, tick);
            // SAFETY: the row is live, and is written again below.
            unsafe { self.table.drop_values(VALUE_COLUMN, row..row + 1, panic) };
            self.table.position(row)
        } else {
            if self.table.spare_rows() == 0 {
                self.table.grow(1, pool);
            }
            let row = self.table.len();
            self.set_row(entity, Some(row));
            self.table.mark_fresh(row..row + 1, tick);
            // SAFETY: there is room, and the only value is written below.
            unsafe { self.table.push(entity) }
        };
        // SAFETY: the row is below the capacity and holds no value.
        unsafe { copy_value(value, self.table.address(at, VALUE_COLUMN, self.size), self.size) };
    }

    /// Moves the live `entity`'s value, if it has one, to `out`, or else drops it.
    ///
    /// # Safety
    /// `out` has room for a value of this component.
    #[inline]
    pub unsafe fn remove(
        &mut self,
        entity: Entity,
        out: Option<NonNull<u8>>,
        pool: &mut Pool,
        panic: &mut HeldPanic,
    ) {
        let (Some(row), size) = (self.row(entity), self.size) else { return };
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
            self.table.shrink(pool);
        }
    }

    /// Whether `entity`'s slot has no value, and adding one takes no memory and sets no marks.
    #[inline(always)]
    pub fn adds_simply(&self, entity: Entity) -> bool {
        self.rows.get(entity.index() as usize) == Some(&ABSENT)
            && self.table.len() != self.table.capacity
            && !self.table.has_marks()
    }

    /// # Safety
    /// `entity` is live and [`adds_simply`](Self::adds_simply), and a `T` is a value of this component.
    #[inline(always)]
    pub unsafe fn add_simply<T>(&mut self, entity: Entity, value: T) {
        // SAFETY: the index covers the slot, and there is a spare row.
        unsafe {
            let (place, row) =
                (self.rows.as_mut_ptr().add(entity.index() as usize), self.table.len());
            let at = self.table.position(row);
            let room = self.table.address(at, VALUE_COLUMN, size_of::<T>());
            self.table.push(entity);
            room.cast().write(value);
            place.write(row as u32);
        }
    }

    /// Takes the value of `entity`, unless it has none or that would move marks or free memory.
    ///
    /// # Safety
    /// A `T` is a value of this component.
    #[inline(always)]
    pub unsafe fn take_simply<T>(&mut self, entity: Entity) -> Option<T> {
        let (row, table) = (self.row(entity)?, &mut self.table);
        let (hole, rows) = (table.position(row), self.rows.as_mut_ptr());
        // SAFETY: an indexed row is live, and the index covers the slot of each live row. The value is
        // moved out before the last row's takes its place.
        unsafe {
            if table.has_marks()
                || table.len() <= table.shrink_below
                || table.entity_address(hole).read() != entity
            {
                return None;
            }
            let last = table.position(table.len() - 1);
            let [room, last_value] =
                [hole, last].map(|at| table.address(at, VALUE_COLUMN, size_of::<T>()).cast::<T>());
            let filler = table.swap_remove(row, hole).filler;
            let value = room.read();
            rows.add(entity.index() as usize).write(ABSENT);
            if let Some(filler) = filler {
                room.write(last_value.read());
                rows.add(filler.index() as usize).write(row as u32);
            }
            table.set_vacant(table.len()..table.len() + 1, true);
            Some(value)
        }
    }

    pub fn indexed_rows(&self) -> usize {
        self.rows.iter().filter(|&&row| row != ABSENT).count()
    }

    pub fn index_bytes(&self) -> usize {
        self.rows.capacity() * size_of::<u32>()
    }
}
