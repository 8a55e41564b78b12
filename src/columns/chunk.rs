//! Reading tables through the catalog, a chunk at a time.
//!
//! Invariant: a `Stored` pairs a storage with its own catalog, and no system is writing it. So a
//! column holds values of its component's type, which stay as they are while it is borrowed.
#![allow(unsafe_code)]

use std::{fmt, ops::Range, sync::Arc};

use super::{ColumnView, EnableBits, ErasedType, PlainType};
use crate::{
    ComponentId, Entity, Error,
    storage::{Cell, Storage, Table},
    types::{
        component::{Catalog, Slice},
        error::Misuse,
        registry::{Entry, Registry},
    },
};

/// The registration of a component. One that is defined at run time needs none.
pub(crate) fn entry_of(
    component: ComponentId,
    catalog: &Catalog,
    registry: &Registry,
) -> Result<Arc<Entry>, Misuse> {
    let descriptor = &catalog[component];
    match descriptor.value.id {
        Some(id) => registry.entry(id, &descriptor.value.name).cloned(),
        None if registry.named(&descriptor.value.name).is_none() => {
            Ok(Arc::new(Entry::run_time(descriptor)))
        }
        None => Err(descriptor.refuse("names both a run-time component and a registered type")),
    }
}

/// The components of one world, as `&World` lends them.
#[derive(Clone, Copy)]
pub(crate) struct Stored<'w> {
    pub storage: &'w Storage,
    pub catalog: &'w Catalog,
    pub registry: &'w Registry,
}

impl<'w> Stored<'w> {
    /// Every table whole: the archetypes in iteration order, then the sparse sets.
    pub fn tables(self) -> impl Iterator<Item = StoredTable<'w>> {
        let archetypes = self.storage.archetypes().len();
        self.storage.tables().enumerate().map(move |(index, (table, components))| StoredTable {
            stored: self,
            table,
            components,
            is_sparse: index >= archetypes,
        })
    }

    /// Fails unless any bytes of the component's size are a value of it.
    pub fn plain_type(self, id: ComponentId) -> Result<PlainType<'w>, Misuse> {
        let descriptor = self.catalog.get(id)?;
        let value = &descriptor.value;
        let is_pod = |id| self.registry.find(id).is_some_and(|entry| entry.bytes.is_some());
        match descriptor.plain_bytes || value.id.is_some_and(is_pod) {
            true => Ok(PlainType(value)),
            false => Err(descriptor.refuse(
                "is not plain bytes; register it with `.pod()`, or configure it as `plain_bytes` \
                 before its first use",
            )),
        }
    }

    /// One entity's value of a component, if it is alive and has one.
    pub fn value(self, entity: Entity, id: ComponentId) -> Result<Option<ColumnView<'w>>, Misuse> {
        let at = self.storage.locate(entity);
        let cell = at.and_then(|at| self.storage.cell(entity, at, id, self.catalog));
        // SAFETY: storage found it as this component's value.
        cell.map(|cell| unsafe { self.view(cell, 1, id) }).transpose()
    }

    /// # Safety
    /// `first` is a value of the component `id`, and starts `len` live rows of one chunk.
    unsafe fn view(
        self,
        first: Cell<'w>,
        len: usize,
        id: ComponentId,
    ) -> Result<ColumnView<'w>, Misuse> {
        Ok(ColumnView {
            erased: ErasedType(entry_of(id, self.catalog, self.registry)?),
            // SAFETY: passed on to the caller; components are `Sync`.
            values: unsafe { Slice::new(first.address(), len, &self.catalog[id].value) },
            bits: EnableBits::Stored(first),
        })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct StoredTable<'w> {
    stored: Stored<'w>,
    table: &'w Table,
    /// Those of the table's columns from 1 on.
    components: &'w [ComponentId],
    is_sparse: bool,
}

impl<'w> StoredTable<'w> {
    pub fn table(self) -> &'w Table {
        self.table
    }

    pub fn components(self) -> &'w [ComponentId] {
        self.components
    }

    pub fn is_sparse(self) -> bool {
        self.is_sparse
    }

    pub fn chunks(self) -> impl Iterator<Item = Chunk<'w>> {
        self.table.spans(0..self.table.len()).map(move |rows| Chunk { of: self, rows })
    }

    /// All the values of `components()[index]`, a chunk at a time.
    pub fn slices(self, index: usize) -> Vec<Slice<'w>> {
        self.table.spans(0..self.table.len()).map(|rows| self.slice(index, rows)).collect()
    }

    /// The values of `components()[index]` in some rows of one chunk.
    pub fn slice(self, index: usize, rows: Range<usize>) -> Slice<'w> {
        assert!(rows.end <= self.table.len().min(self.table.chunk_end(rows.start)));
        let value = &self.stored.catalog[self.components[index]].value;
        // SAFETY: it is that component's column, and the rows are live and adjacent.
        unsafe { Slice::new(self.table.value(rows.start, index + 1), rows.len(), value) }
    }

    /// Those of `rows` in which `components()[index]` is switched off.
    pub fn disabled_rows(self, index: usize, rows: Range<usize>) -> Vec<u32> {
        let Some(bits) = self.table.disabled_bits(index + 1) else { return Vec::new() };
        rows.filter(|&row| !bits.is_enabled(row)).map(|row| row as u32).collect()
    }
}

/// Entities that are stored side by side, from [`World::chunks`](crate::World::chunks). It can be
/// sent to another thread.
#[derive(Clone)]
pub struct Chunk<'w> {
    of: StoredTable<'w>,
    rows: Range<usize>,
}

impl<'w> Chunk<'w> {
    /// One for each row. There is at least one.
    pub fn entities(&self) -> &'w [Entity] {
        self.of.table.entities(self.rows.clone())
    }

    /// The components that it has columns for.
    pub fn components(&self) -> &'w [ComponentId] {
        self.of.components
    }

    /// Whether it is part of a [sparse](crate::ComponentConfig::sparse) set. It then has one
    /// column, and each of its entities is also in one chunk that is not sparse.
    pub fn is_sparse(&self) -> bool {
        self.of.is_sparse
    }

    /// The values of one of its [`components`](Self::components). O(components).
    ///
    /// # Errors
    /// If it has no such column, or the type is not [registered](crate::World::register).
    pub fn column(&self, id: ComponentId) -> Result<ColumnView<'w>, Error> {
        let StoredTable { stored, table, components, .. } = self.of;
        let Some(index) = components.iter().position(|&own| own == id) else {
            return Err(stored.catalog.get(id)?.refuse("has no column in this chunk").into());
        };
        let first = Cell { table, column: index + 1, row: self.rows.start };
        // SAFETY: it is that component's column, and a chunk's rows are live and adjacent.
        Ok(unsafe { stored.view(first, self.rows.len(), id) }?)
    }
}

impl fmt::Debug for Chunk<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Chunk")
            .field("rows", &self.rows.len())
            .field("components", &self.components())
            .finish()
    }
}
