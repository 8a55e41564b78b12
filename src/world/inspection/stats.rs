use crate::{storage::Archetype, types::sorting, world::World};

/// The shape and size of a world, from [`World::stats`].
///
/// Sizes are what is allocated. Pages that were never written are not resident, and heap memory
/// that components own is not counted.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct WorldStats {
    /// Live entities.
    pub entities: usize,
    /// Every archetype in iteration order, empty ones too.
    pub archetypes: Vec<ArchetypeStats>,
    /// Chunks that hold at least one row.
    pub chunks: usize,
    /// The share of those chunks' rows that is in use; 1 for an empty world.
    pub fill: f64,
    /// Bytes of slabs, spare memory, entity locations, ticks and table headers. Cached edges and
    /// query plans, resources, events and links are not counted.
    pub bytes: usize,
    /// Bytes of live component values.
    pub component_bytes: usize,
    /// Bytes of empty slabs and snapshot blocks kept for reuse.
    pub pooled_bytes: usize,
}

/// One archetype in [`WorldStats`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArchetypeStats {
    /// Its components' short type names, sorted.
    pub components: Vec<String>,
    /// Live entities.
    pub entities: usize,
    /// Chunks that hold at least one row.
    pub chunks: usize,
    /// Rows in a full chunk.
    pub chunk_rows: usize,
    /// Rows that fit without allocating.
    pub capacity: usize,
    /// Bytes of its slabs.
    pub bytes: usize,
}

impl World {
    /// Counts archetypes, chunks and bytes. It takes time in proportion to the archetypes.
    pub fn stats(&self) -> WorldStats {
        let storage = &self.storage;
        let archetypes: Vec<_> =
            storage.archetypes().iter().map(|one| self.stats_of(one)).collect();
        let open_rows: usize =
            archetypes.iter().map(|one| one.capacity.min(one.chunks * one.chunk_rows)).sum();
        let pooled_bytes = storage.spare_bytes();
        WorldStats {
            entities: self.len(),
            chunks: archetypes.iter().map(|one| one.chunks).sum(),
            fill: match open_rows {
                0 => 1.0,
                rows => self.len() as f64 / rows as f64,
            },
            bytes: storage.slab_bytes() + pooled_bytes + storage.bookkeeping_bytes(),
            component_bytes: storage.tables().map(|(table, _)| table.component_bytes()).sum(),
            pooled_bytes,
            archetypes,
        }
    }

    /// Returns [reserved](Self::reserve) room, spare slabs and the blocks of dropped snapshots to the system. Even without this
    /// call, a world keeps only a bounded amount of them.
    pub fn shrink_to_fit(&mut self) {
        self.storage.release_spare_memory();
    }

    pub(crate) fn component_names(&self, archetype: &Archetype) -> Vec<String> {
        let ids = archetype.components().iter();
        let mut names: Vec<_> = ids.map(|&id| self.catalog[id].value.short_name()).collect();
        sorting::sort(&mut names);
        names
    }

    fn stats_of(&self, archetype: &Archetype) -> ArchetypeStats {
        let table = archetype.table();
        ArchetypeStats {
            components: self.component_names(archetype),
            entities: table.len(),
            chunks: table.len().div_ceil(table.chunk_rows()),
            chunk_rows: table.chunk_rows(),
            capacity: table.len() + table.spare_rows(),
            bytes: table.slab_bytes(),
        }
    }
}
