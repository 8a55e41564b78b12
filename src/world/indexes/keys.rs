//! Reading the components that indexes go by.
//!
//! Invariant: only immutable table components are read. They change only through `&mut World`, so
//! no system can be writing them, and reading them needs no declaration.
#![allow(unsafe_code)]

use std::ops::Range;

use crate::{
    Component, ComponentId, Entity, Uid,
    storage::{Archetype, ArchetypeId, Storage},
    types::{
        component::{Catalog, Slice},
        prefetch::prefetch,
    },
};

/// The indexed components of one world.
#[derive(Clone, Copy)]
pub(crate) struct Keys<'w> {
    storage: &'w Storage,
    catalog: &'w Catalog,
}

/// Adjacent rows of one chunk.
#[derive(Clone, Copy)]
pub(crate) struct KeyRows<'w> {
    catalog: &'w Catalog,
    archetype: &'w Archetype,
    first: usize,
    len: usize,
    /// The entity of a single row, which spares reading it from the table.
    only: Option<Entity>,
}

impl<'w> Keys<'w> {
    /// The catalog is that of the storage.
    #[inline]
    pub(in crate::world) fn new(storage: &'w Storage, catalog: &'w Catalog) -> Self {
        Self { storage, catalog }
    }

    /// How many entities are alive.
    pub fn population(self) -> usize {
        self.storage.len()
    }

    /// An empty list for an index to fill, with huge pages if the world uses them.
    pub fn list_for_lookups<T>(self, capacity: usize) -> Vec<T> {
        self.storage.locations().list_for_lookups(capacity)
    }

    #[inline]
    pub fn row_of(self, entity: Entity) -> Option<KeyRows<'w>> {
        let at = self.storage.locate(entity)?;
        let archetype = &self.storage.archetypes()[at.archetype.index()];
        Some(KeyRows {
            catalog: self.catalog,
            archetype,
            first: at.row,
            len: 1,
            only: Some(entity),
        })
    }

    #[inline]
    pub fn uid_of(self, entity: Entity) -> Option<Uid> {
        self.catalog.uid()?;
        Some(self.row_of(entity)?.uids()?[0])
    }

    /// The live ones among some rows of an archetype.
    pub fn rows(
        self,
        archetype: ArchetypeId,
        rows: Range<usize>,
    ) -> impl Iterator<Item = KeyRows<'w>> {
        self.rows_in(&self.storage.archetypes()[archetype.index()], rows)
    }

    /// Every row that has `component`.
    pub fn rows_with(self, component: ComponentId) -> impl Iterator<Item = KeyRows<'w>> {
        let archetypes = self.storage.archetypes().iter();
        let holders = archetypes.filter(move |archetype| archetype.column(component).is_some());
        holders.flat_map(move |archetype| self.rows_in(archetype, 0..usize::MAX))
    }

    fn rows_in(
        self,
        archetype: &'w Archetype,
        rows: Range<usize>,
    ) -> impl Iterator<Item = KeyRows<'w>> {
        let (catalog, table) = (self.catalog, archetype.table());
        let spans = table.spans(rows.start..rows.end.min(table.len()));
        spans.map(move |span| KeyRows {
            catalog,
            archetype,
            first: span.start,
            len: span.len(),
            only: None,
        })
    }
}

impl<'w> KeyRows<'w> {
    #[inline]
    pub fn entities(&self) -> &[Entity] {
        match &self.only {
            Some(entity) => std::slice::from_ref(entity),
            None => self.archetype.table().entities(self.first..self.first + self.len),
        }
    }

    /// Starts to load the first row's value, if it has one.
    #[inline]
    pub fn prefetch(self, component: ComponentId) {
        if let Some(column) = self.archetype.column(component) {
            prefetch(self.archetype.table().value(self.first, column).as_ptr());
        }
    }

    #[inline]
    pub fn uids(self) -> Option<&'w [Uid]> {
        self.values(self.catalog.uid()?)
    }

    /// `None` if the rows lack the component.
    #[inline]
    pub fn values<T: Component>(self, component: ComponentId) -> Option<&'w [T]> {
        let descriptor = &self.catalog[component];
        assert!(descriptor.immutable, "an indexed component is immutable");
        let first = self.archetype.table().value(self.first, self.archetype.column(component)?);
        // SAFETY: they are live, adjacent values of that component, which nothing can write.
        Some(unsafe { Slice::new(first, self.len, &descriptor.value) }.typed())
    }
}
