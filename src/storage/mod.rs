//! Where entities and their components live.
//!
//! Invariants, which [`Storage::validate`] checks:
//! - A live entity has exactly one archetype row, and its location names that row.
//! - Every slot that the allocator handed out is live, free, reserved or retired.
//! - A column's layout, destructor and marks follow its component's descriptor.
//!
//! Its fields are private, and no table is lent mutably outside it. Values are given out as raw
//! pointers, whose users answer for how they borrow them.
//!
//! No user code unwinds through this module: its panics are held in [`Storage::held_panic`], and the
//! world resumes them once the operation is complete.

mod edits;
mod images;
mod memory;
mod roster;
mod tables;
#[cfg(test)]
mod tests;
mod usage;
mod validate;
mod version;

use std::ops::Deref;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

pub(crate) use edits::{
    moves::Bundles,
    shared_streaks::{Found, Sharing},
    streaks::StreakScratch,
    transition::{Audience, Field, Transition},
};
pub(crate) use images::{image::TableImage, rebuild::StorageImage, view::ImageTable};
pub(crate) use memory::block::Block;
pub(crate) use roster::Roster;
pub(crate) use tables::{
    archetype::{Archetype, ArchetypeId},
    locations::{Location, Locations, Slots},
    marks::{TickColumn, WORD_ROWS, low_bits},
    sparse::{SparseSet, VALUE_COLUMN},
    table::{Position, Table},
};
#[cfg(feature = "save")]
pub(crate) use {
    images::load::{ArrivingColumn, ArrivingRows},
    memory::slabs::LARGEST_SLAB,
    memory::stock::MOST_SPARE_BYTES,
};

use self::{
    memory::stock::Stock,
    tables::slot_index::SetsByPage,
    version::{Scope, Version, VersionedList},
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
    archetypes: VersionedList<Archetype>,
    by_components: FxHashMap<Box<[ComponentId]>, ArchetypeId>,
    sparse: VersionedList<SparseSet>,
    ledger: Ledger,
    /// The lock lets a system reserve ids through a shared borrow. Such systems never overlap.
    allocator: Mutex<Allocator>,
    len: usize,
    /// What changes made outside a system are stamped with.
    tick: u64,
    /// Never locked. The mutex only makes the storage `Sync`, which a panic's payload is not.
    panic: Mutex<HeldPanic>,
    chunk_shift: u32,
    /// Memory of dropped snapshots, for the next one. The first snapshot makes it.
    recycler: Option<images::image::SharedRecycler>,
    /// The last snapshot's copy of the allocator's free list, in blocks. The next snapshot shares
    /// the blocks that have not changed.
    free_blocks: Vec<std::sync::Weak<[Entity]>>,
}

/// The records outside a table that change with its rows or its memory. They are apart from the
/// rest of [`Storage`] so that they can be borrowed together with a table.
struct Ledger {
    locations: Locations,
    stock: Stock,
    sets_by_page: SetsByPage,
    version: Version,
}

/// Which side of a change some rows are on, as an index hears of them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Passage {
    /// They still have their old values.
    Leaving,
    /// They have their new values.
    Arrived,
}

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

    /// The value that is `rows` further on in the same column.
    pub fn below(self, rows: usize) -> Self {
        Self { row: self.row + rows, ..self }
    }

    #[inline]
    pub fn is_enabled(self) -> bool {
        let bits = self.table.disabled_bits(self.column);
        bits.is_none_or(|bits| bits.is_enabled(self.row))
    }

    /// Does nothing to a column without enable bits.
    #[inline]
    pub fn set_enabled(self, enabled: bool) {
        if let Some(bits) = self.table.disabled_bits(self.column) {
            self.table.set_dirty(self.table.position(self.row), self.column);
            bits.set_enabled(self.row, enabled);
        }
    }
}

impl Storage {
    pub fn new(options: &WorldOptions) -> Self {
        let mut storage = Self {
            archetypes: VersionedList::new(Scope::Everything),
            by_components: FxHashMap::default(),
            sparse: VersionedList::new(Scope::Everything),
            ledger: Ledger {
                locations: Locations::new(options.chunk_shift, options.huge_pages),
                stock: Stock::new(options.huge_pages),
                sets_by_page: SetsByPage::default(),
                version: Version::first(),
            },
            allocator: Mutex::default(),
            len: 0,
            tick: 1,
            panic: Mutex::default(),
            chunk_shift: options.chunk_shift,
            recycler: None,
            free_blocks: Vec::new(),
        };
        storage.archetype_with(&[], &Catalog::default());
        storage
    }

    /// How many entities are alive.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// What changes made outside a system are stamped with.
    #[inline(always)]
    pub fn tick(&self) -> u64 {
        self.tick
    }

    #[inline]
    pub fn advance_tick(&mut self, by: u64) {
        self.tick += by;
    }

    #[inline(always)]
    pub fn version(&self) -> &Version {
        &self.ledger.version
    }

    #[inline(always)]
    pub fn locations(&self) -> &Locations {
        &self.ledger.locations
    }

    /// In the order of their ids.
    #[inline(always)]
    pub fn archetypes(&self) -> &[Archetype] {
        &self.archetypes
    }

    /// How many of the archetypes were there already at this version. They are the first ones.
    pub fn archetypes_as_of(&self, version: u64) -> usize {
        match self.archetypes.last() {
            Some(last) if last.made_at <= version => self.archetypes.len(),
            _ => self.archetypes.partition_point(|archetype| archetype.made_at <= version),
        }
    }

    /// Runs `rewrite`, which sets the lengths of tables directly, and then tells plans of each
    /// archetype that it filled or emptied.
    fn noting_lengths(&mut self, rewrite: impl FnOnce(&mut Self)) {
        let had_rows: Vec<_> = self.archetypes.iter().map(|one| one.table.len() > 0).collect();
        rewrite(self);
        for (archetype, had_rows) in self.archetypes.iter().zip(had_rows) {
            if had_rows != (archetype.table.len() > 0) {
                self.ledger.version.note_filled_or_emptied(archetype.id);
            }
        }
    }

    /// A pointer that is good until the version rises.
    pub fn archetype_address(&self, id: ArchetypeId) -> *const Archetype {
        self.archetypes.address(id.index())
    }

    #[inline(always)]
    pub fn table(&self, id: ArchetypeId) -> &Table {
        &self.archetypes[id.index()].table
    }

    /// In the order of the catalog's `sparse_set` numbers.
    #[inline(always)]
    pub fn sparse_sets(&self) -> &[SparseSet] {
        &self.sparse
    }

    /// The sparse components of the live `entity`, in the order of their sets.
    #[inline]
    pub fn sparse_components(&self, entity: Entity) -> impl Iterator<Item = ComponentId> {
        let sets =
            self.ledger.sets_by_page.near(entity).iter().map(|&set| &self.sparse[set as usize]);
        sets.filter(move |set| set.row(entity).is_some()).map(SparseSet::component)
    }

    /// `false` only if no entity has a sparse component.
    #[inline(always)]
    pub fn may_hold_sparse(&self) -> bool {
        !self.ledger.sets_by_page.is_empty()
    }

    /// The one way that an archetype is made. `components` are sorted table components.
    pub fn archetype_with(&mut self, components: &[ComponentId], catalog: &Catalog) -> ArchetypeId {
        if let Some(id) = self.find_archetype(components) {
            return id;
        }
        let id = ArchetypeId(self.archetypes.len() as u32);
        let archetype = Archetype::new(id, components, catalog, self.chunk_shift);
        self.archetypes.push(archetype, Scope::Archetype(id), &mut self.ledger.version);
        self.archetypes[id.index()].made_at = self.ledger.version.matches();
        self.by_components.insert(components.into(), id);
        id
    }

    /// The id of a component type. One that the world has not *met* yet is added with the default
    /// settings.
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

    /// Makes a set for each sparse component of the catalog that has none yet.
    pub fn open_sparse_sets(&mut self, catalog: &Catalog) {
        let sets = self.sparse.change(&mut self.ledger.version);
        for (id, descriptor) in catalog.iter_after(sets.last().map(SparseSet::component)) {
            if descriptor.sparse_set == Some(sets.len() as u32) {
                sets.push(SparseSet::new(id, descriptor, self.chunk_shift));
            }
        }
    }

    fn find_archetype(&self, components: &[ComponentId]) -> Option<ArchetypeId> {
        self.by_components.get(components).copied()
    }

    #[inline(always)]
    pub fn locate(&self, entity: Entity) -> Option<Location> {
        self.ledger.locations.get(entity, |id| Some(self.table(id)))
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

    /// Every table, with the components of its columns after the entity column. Archetypes come
    /// first, then sparse sets.
    pub fn tables(&self) -> impl Iterator<Item = (&Table, &[ComponentId])> {
        let archetypes = self.archetypes.iter().map(|one| (&one.table, &*one.components));
        let sets = self.sparse.iter();
        archetypes.chain(sets.map(|set| (&set.table, std::slice::from_ref(&set.component))))
    }

    /// Starts or stops keeping ticks for a component, in every table that has it.
    pub fn set_tracked(&mut self, component: ComponentId, tracked: bool) {
        let from = tracked.then_some(self.tick);
        let version = &mut self.ledger.version;
        for archetype in self.archetypes.change(version) {
            if let Some(column) = archetype.column(component) {
                archetype.table.set_tracked(column, from, version);
            }
        }
        for set in self.sparse.iter_mut().filter(|set| set.component == component) {
            set.table.set_tracked(VALUE_COLUMN, from, version);
        }
    }

    /// Where user code's first panic waits until the operation is complete.
    #[inline(always)]
    pub fn held_panic(&mut self) -> &mut HeldPanic {
        self.panic.get_mut()
    }

    /// It is locked while the result lives, so no user code may run meanwhile.
    pub fn allocator(&self) -> impl Deref<Target = Allocator> {
        self.allocator.lock()
    }

    /// An id for the caller to [`spawn`](Self::spawn) at once.
    #[inline(always)]
    pub fn allocate(&mut self) -> Entity {
        self.allocator.get_mut().allocate()
    }

    /// An id that [`admit_reserved`](Self::admit_reserved) makes live.
    pub fn reserve_entity(&self) -> Entity {
        let mut allocator = self.allocator.lock();
        let entity = allocator.allocate();
        allocator.reserved.push(entity);
        entity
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
            table.truncate(0, self.panic.get_mut());
        }
        self.panic.get_mut().resume();
    }
}
