//! How much memory a storage holds, and giving back what is spare.

use super::{Storage, Transition};

impl Storage {
    /// Bytes of the slabs that tables hold.
    pub fn slab_bytes(&self) -> usize {
        self.ledger.stock.lent_bytes()
    }

    /// Bytes of empty slabs and snapshot blocks that are kept for reuse.
    pub fn spare_bytes(&self) -> usize {
        let recycled = self.recycler.as_ref().map_or(0, |recycler| recycler.lock().bytes);
        self.ledger.stock.spare_bytes() + recycled
    }

    /// Bytes of locations, indexes, marks and table headers.
    pub fn bookkeeping_bytes(&self) -> usize {
        self.ledger.locations.bytes()
            + self.allocator.lock().bytes()
            + self.archetypes.allocated_bytes()
            + self.ledger.sets_by_page.bytes()
            + self.sparse.iter().map(|set| set.index_bytes()).sum::<usize>()
            + self.tables().map(|(table, _)| table.overhead_bytes()).sum::<usize>()
    }

    /// Makes room for `rows` spawns through `transition`.
    pub fn reserve(&mut self, transition: &Transition, rows: usize) {
        let allocator = self.allocator.get_mut();
        let slots =
            (allocator.slots as usize).saturating_add(rows.saturating_sub(allocator.free.len()));
        assert!(slots <= u32::MAX as usize, "a world has room for 2^32 - 1 entity slots");
        self.ledger.locations.reserve(slots);
        let archetype = &mut self.archetypes[transition.target.index()];
        archetype.table.keep_room(rows, &mut self.ledger);
        archetype.fit_pages(&mut self.ledger);
        for field in &transition.sparse_inserted {
            self.sparse[field.set].table.keep_room(rows, &mut self.ledger);
        }
    }

    pub fn release_spare_memory(&mut self) {
        for archetype in self.archetypes.iter_mut().filter(|it| it.table.reserved_rows > 0) {
            archetype.table.release_room(&mut self.ledger);
            archetype.fit_pages(&mut self.ledger);
        }
        self.ledger.sets_by_page = Default::default();
        for set in self.sparse.iter_mut() {
            set.table.release_room(&mut self.ledger);
            set.reindex(&mut self.ledger);
        }
        self.ledger.stock.release_down_to(0);
        self.recycler = None;
        self.allocator.get_mut().free.shrink_to_fit();
    }
}
