//! Query data that reaches a value's marks: `Mut` and `Switch`.
//!
//! Invariant: as in `data`, each type uses only the term that it describes. A `CellFetch` points at
//! a table of the query's world, and is followed only while the query borrows that world.
#![allow(unsafe_code)]

use std::{
    fmt,
    marker::PhantomData,
    ops::{Deref, DerefMut},
    ptr::NonNull,
};

use super::{
    data::{QueryData, Sealed},
    shape::{Predicate, Terms, Test, Usage},
};
use crate::{
    Component,
    storage::{Cell, Table},
    world::query::loops::span::Span,
};

/// The first cell of a span, with the lifetime erased.
#[derive(Clone, Copy, Debug)]
pub struct CellFetch {
    table: NonNull<Table>,
    column: usize,
    row: usize,
    tick: u64,
}

impl CellFetch {
    #[inline(always)]
    fn new(span: &Span<'_>, term: usize) -> Self {
        let Some(Cell { table, column, row }) = span.cell(term) else {
            unreachable!("only present data is fetched")
        };
        Self { table: table.into(), column, row, tick: span.tick }
    }

    /// # Safety
    /// The query's borrow of the world lasts for `'a`.
    #[inline(always)]
    unsafe fn cell<'a>(self, row: usize) -> Cell<'a> {
        Cell {
            // SAFETY: passed on to the caller.
            table: unsafe { self.table.as_ref() },
            column: self.column,
            row: self.row + row,
        }
    }
}

/// Query data like `&mut T` that counts as changed only once it is written through.
///
/// ```
/// # use shoal_ecs::prelude::*;
/// struct Health(i32);
///
/// // Only the wounded are seen by `Changed<Health>` afterwards.
/// fn heal(mut living: Query<Mut<Health>>) {
///     living.for_each(|mut health| {
///         if health.0 < 100 {
///             health.0 += 1;
///         }
///     });
/// }
/// # Schedule::new().add(heal);
/// ```
pub struct Mut<'a, T> {
    value: &'a mut T,
    cell: Cell<'a>,
    tick: u64,
}

impl<'a, T> Mut<'a, T> {
    /// Counts the value as changed, and gives the plain reference.
    #[inline]
    pub fn into_inner(self) -> &'a mut T {
        self.cell.note_write(self.tick);
        self.value
    }
}

impl<T> Deref for Mut<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.value
    }
}

impl<T> DerefMut for Mut<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        self.cell.note_write(self.tick);
        self.value
    }
}

impl<T: fmt::Debug> fmt::Debug for Mut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

// SAFETY: the functions below use only the terms that `describe` adds.
unsafe impl<T: Component> Sealed for Mut<'_, T> {}

impl<T: Component> QueryData for Mut<'_, T> {
    type Item<'a> = Mut<'a, T>;
    type ReadOnlyItem<'w, 'q> = &'q T;
    type Slices<'a> = &'a mut [T];
    type Key = Mut<'static, T>;
    type Fetch = (NonNull<u8>, CellFetch);
    const TERMS: usize = 1;

    fn describe(terms: &mut Terms) -> Predicate {
        <&mut T>::describe(terms)
    }

    #[inline(always)]
    fn is_present(span: &Span<'_>, term: usize) -> bool {
        <&mut T>::is_present(span, term)
    }

    #[inline(always)]
    fn prefetch(fetch: Self::Fetch) {
        <&mut T>::prefetch(fetch.0);
    }

    #[inline(always)]
    unsafe fn fetch(span: &Span<'_>, term: usize) -> Self::Fetch {
        // SAFETY: it has the terms of `&mut T`.
        (unsafe { <&mut T>::fetch(span, term) }, CellFetch::new(span, term))
    }

    #[inline(always)]
    unsafe fn item<'a>((values, first): Self::Fetch, row: usize) -> Self::Item<'a> {
        // SAFETY: it has the access of `&mut T`.
        let (value, cell) = unsafe { (<&mut T>::item(values, row), first.cell(row)) };
        Mut { value, cell, tick: first.tick }
    }

    #[inline(always)]
    unsafe fn read_only_item<'w, 'q>(fetch: Self::Fetch, row: usize) -> Self::ReadOnlyItem<'w, 'q> {
        // SAFETY: it has the access of `&mut T`.
        unsafe { <&mut T>::read_only_item(fetch.0, row) }
    }

    #[inline(always)]
    unsafe fn slices<'a>((values, first): Self::Fetch, len: usize) -> Self::Slices<'a> {
        // SAFETY: it has the access of `&mut T`.
        unsafe {
            first.cell(0).note_writes(len, first.tick);
            <&mut T>::slices(values, len)
        }
    }
}

/// Query data for the enable bit of a [`switchable`](crate::ComponentConfig::switchable) `T`.
///
/// It counts as a write of `T`, but can stand beside `&T` or `&mut T` in one query. In
/// [`chunks`](crate::Query::chunks), one `Switch` stands for all the rows of the slices.
pub struct Switch<'a, T> {
    first: Cell<'a>,
    len: usize,
    component: PhantomData<fn(T) -> T>,
}

impl<T> Switch<'_, T> {
    /// Whether the component is switched on.
    #[inline]
    pub fn is_enabled(&self) -> bool {
        self.cells().all(Cell::is_enabled)
    }

    /// Switches the component on or off. It does not count as a change of value.
    #[inline]
    pub fn set_enabled(&mut self, enabled: bool) {
        self.cells().for_each(|cell| cell.set_enabled(enabled));
    }

    #[inline]
    fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        (self.first.row..self.first.row + self.len).map(|row| Cell { row, ..self.first })
    }
}

impl<T> fmt::Debug for Switch<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Switch").field(&self.is_enabled()).finish()
    }
}

// SAFETY: the functions below use only the terms that `describe` adds.
unsafe impl<T: Component> Sealed for Switch<'_, T> {}

impl<T: Component> QueryData for Switch<'_, T> {
    type Item<'a> = Switch<'a, T>;
    type ReadOnlyItem<'w, 'q> = bool;
    type Slices<'a> = Switch<'a, T>;
    type Key = Switch<'static, T>;
    type Fetch = CellFetch;
    const TERMS: usize = 1;

    fn describe(terms: &mut Terms) -> Predicate {
        terms.test::<T>(Usage::WriteEnableBit, Test::Present)
    }

    #[inline(always)]
    fn is_present(span: &Span<'_>, term: usize) -> bool {
        span.cell(term).is_some()
    }

    #[inline(always)]
    unsafe fn fetch(span: &Span<'_>, term: usize) -> CellFetch {
        CellFetch::new(span, term)
    }

    #[inline(always)]
    unsafe fn item<'a>(first: CellFetch, row: usize) -> Self::Item<'a> {
        // SAFETY: the caller has access for `'a`.
        Switch { first: unsafe { first.cell(row) }, len: 1, component: PhantomData }
    }

    #[inline(always)]
    unsafe fn read_only_item<'w, 'q>(first: CellFetch, row: usize) -> Self::ReadOnlyItem<'w, 'q> {
        // SAFETY: the cell is not kept.
        unsafe { first.cell(row) }.is_enabled()
    }

    #[inline(always)]
    unsafe fn slices<'a>(first: CellFetch, len: usize) -> Self::Slices<'a> {
        // SAFETY: the caller has access for `'a`.
        Switch { len, ..unsafe { Self::item(first, 0) } }
    }
}
