//! Where entities and their components live.
//!
//! Invariants, which `World::validate` checks:
//! - A live entity has exactly one archetype row, and its location names that row.
//! - Every slot that the allocator handed out is live, free, reserved or retired.
//! - A column's layout, destructor and marks follow its component's descriptor.
//!
//! No user code unwinds through this module: its panics are held in `Storage::panic`, and the
//! world resumes them once the operation is complete.
#![allow(unsafe_code)]

mod edits;
mod images;
mod memory;
mod tables;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

pub(crate) use edits::{
    moves::Bundles,
    streaks::StreakScratch,
    transition::{Field, Transition},
};
pub(crate) use images::{
    image::{Copier, TableImage},
    rebuild::StorageImage,
};
pub(crate) use memory::block::Block;
pub(crate) use tables::{
    archetype::{Archetype, ArchetypeId, Ledger},
    locations::{Location, Locations, Slots},
    marks::{TickColumn, WORD_ROWS, low_bits},
    sparse::{SparseSet, VALUE_COLUMN},
    table::{Position, Table},
};
#[cfg(feature = "save")]
pub(crate) use {
    memory::slabs::LARGEST_SLAB, memory::stock::MOST_SPARE_BYTES, tables::marks::RowMarks,
};

use crate::{
    Entity, WorldOptions,
    types::{
        component::{Catalog, ComponentId, ValueType},
        entity::Allocator,
        error::Misuse,
        panic::HeldPanic,
    },
};

pub(crate) struct Storage {
    pub archetypes: Vec<Archetype>,
    by_components: FxHashMap<Box<[ComponentId]>, ArchetypeId>,
    pub sparse: Vec<SparseSet>,
    pub ledger: Ledger,
    /// Locked only by a system that reserves an id, and never contended.
    pub allocator: Mutex<Allocator>,
    pub len: usize,
    /// What changes made outside a system are stamped with.
    pub tick: u64,
    pub panic: HeldPanic,
    chunk_shift: u32,
    /// Made by the first snapshot.
    pub recycler: Option<images::image::SharedRecycler>,
    /// The free list of the last snapshot.
    free_blocks: Vec<std::sync::Weak<[Entity]>>,
}

// SAFETY: `panic` is used only through `&mut self`; all else is `Sync`.
unsafe impl Sync for Storage {}

/// One stored value: a column of a table at a live row.
#[derive(Clone, Copy)]
pub(crate) struct Cell<'a> {
    pub table: &'a Table,
    pub column: usize,
    pub row: usize,
}

impl Cell<'_> {
    #[inline]
    pub fn address(self) -> std::ptr::NonNull<u8> {
        self.table.value(self.row, self.column)
    }

    #[inline]
    pub fn note_write(self, tick: u64) {
        self.table.note_write(self.row, self.column, tick);
    }

    /// Records a write to `len` values of one chunk, starting with this one.
    #[inline]
    pub fn note_writes(self, len: usize, tick: u64) {
        match len {
            1 => self.note_write(tick),
            _ => self.table.note_writes(self.row..self.row + len, self.column, tick),
        }
    }

    #[inline]
    pub fn is_enabled(self) -> bool {
        let bits = self.table.columns[self.column].marks.disabled.as_ref();
        bits.is_none_or(|bits| bits.is_enabled(self.row))
    }

    /// Does nothing to a column without enable bits.
    #[inline]
    pub fn set_enabled(self, enabled: bool) {
        if let Some(bits) = &self.table.columns[self.column].marks.disabled {
            self.table.set_dirty(self.table.position(self.row), self.column);
            bits.set_enabled(self.row, enabled);
        }
    }
}

impl Storage {
    pub fn new(options: &WorldOptions) -> Self {
        let mut storage = Self {
            archetypes: Vec::new(),
            by_components: FxHashMap::default(),
            sparse: Vec::new(),
            ledger: Ledger {
                locations: Locations::new(options.chunk_shift, options.huge_pages),
                stock: memory::stock::Stock::new(options.huge_pages),
                version: 1,
            },
            allocator: Mutex::default(),
            len: 0,
            tick: 1,
            panic: HeldPanic::default(),
            chunk_shift: options.chunk_shift,
            recycler: None,
            free_blocks: Vec::new(),
        };
        storage.archetype_with(&[], &Catalog::default());
        storage
    }

    /// The one way that an archetype is made. `components` are sorted table components.
    pub fn archetype_with(&mut self, components: &[ComponentId], catalog: &Catalog) -> ArchetypeId {
        if let Some(id) = self.find_archetype(components) {
            return id;
        }
        let id = ArchetypeId(self.archetypes.len() as u32);
        let archetype = Archetype::new(id, components, catalog, self.chunk_shift);
        self.archetypes.push(archetype);
        self.by_components.insert(components.into(), id);
        self.ledger.version += 1;
        id
    }

    /// The id of `value`, which becomes a component if it is new.
    pub fn meet(
        &mut self,
        catalog: &mut Catalog,
        value: &ValueType,
    ) -> Result<ComponentId, Misuse> {
        let id = catalog.meet(value)?;
        if catalog[id].sparse_set == Some(self.sparse.len() as u32) {
            self.open_sparse_sets(catalog);
        }
        Ok(id)
    }

    /// Makes the sets that the catalog has given out since the last call.
    pub fn open_sparse_sets(&mut self, catalog: &Catalog) {
        for (id, descriptor) in catalog.iter() {
            if descriptor.sparse_set == Some(self.sparse.len() as u32) {
                self.sparse.push(SparseSet::new(id, descriptor, self.chunk_shift));
            }
        }
        self.ledger.version += 1;
    }

    pub fn find_archetype(&self, components: &[ComponentId]) -> Option<ArchetypeId> {
        self.by_components.get(components).copied()
    }

    #[inline(always)]
    pub fn locate(&self, entity: Entity) -> Option<Location> {
        self.ledger.locations.get(entity, |id| Some(&self.archetypes[id.index()].table))
    }

    /// The value of `component` on the entity that is live at `location`.
    #[inline]
    pub fn cell(
        &self,
        entity: Entity,
        location: Location,
        component: ComponentId,
        catalog: &Catalog,
    ) -> Option<Cell<'_>> {
        let archetype = &self.archetypes[location.archetype.index()];
        if let Some(column) = archetype.column(component) {
            let (table, row) = (&archetype.table, location.row);
            return Some(Cell { table, column, row });
        }
        self.sparse_cell(entity, catalog[component].sparse_set? as usize)
    }

    #[inline]
    pub fn sparse_cell(&self, entity: Entity, set: usize) -> Option<Cell<'_>> {
        let set = &self.sparse[set];
        Some(Cell { table: &set.table, column: VALUE_COLUMN, row: set.row(entity)? })
    }

    /// Every table with the components of its columns from 1 on: archetypes, then sparse sets.
    pub fn tables(&self) -> impl Iterator<Item = (&Table, &[ComponentId])> {
        let archetypes = self.archetypes.iter().map(|one| (&one.table, &*one.components));
        let sets = self.sparse.iter();
        archetypes.chain(sets.map(|set| (&set.table, std::slice::from_ref(&set.component))))
    }

    /// Starts or stops keeping ticks for a component, in every table that has it.
    pub fn set_tracked(&mut self, component: ComponentId, tracked: bool) {
        let from = tracked.then_some(self.tick);
        for archetype in &mut self.archetypes {
            if let Some(column) = archetype.column(component) {
                archetype.table.set_tracked(column, from);
            }
        }
        for set in self.sparse.iter_mut().filter(|set| set.component == component) {
            set.table.set_tracked(VALUE_COLUMN, from);
        }
    }

    /// An id that [`admit_reserved`](Self::admit_reserved) makes live.
    pub fn reserve_entity(&self) -> Entity {
        let mut allocator = self.allocator.lock();
        let entity = allocator.allocate();
        allocator.reserved.push(entity);
        entity
    }

    /// Makes the reserved ids live, as entities with no components.
    #[inline]
    pub fn admit_reserved(&mut self) {
        let allocator = self.allocator.get_mut();
        if allocator.reserved.is_empty() {
            return;
        }
        self.ledger.locations.cover(allocator.slots);
        self.len += allocator.reserved.len();
        let empty = &mut self.archetypes[ArchetypeId::EMPTY.index()];
        for entity in allocator.reserved.drain(..) {
            // SAFETY: this archetype has no values or marks to write.
            unsafe { empty.push(entity, 1, &mut self.ledger) };
        }
    }

    /// Gives up the reserved ids. Their handles stay dead.
    pub fn cancel_reserved(&mut self) {
        let allocator = self.allocator.get_mut();
        while let Some(entity) = allocator.reserved.pop() {
            allocator.free(entity);
        }
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        let archetypes = self.archetypes.iter_mut().map(|archetype| &mut archetype.table);
        for table in archetypes.chain(self.sparse.iter_mut().map(|set| &mut set.table)) {
            table.truncate(0, &mut self.panic);
        }
        self.panic.resume();
    }
}
