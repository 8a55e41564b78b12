//! How much memory a storage holds, and giving back what is spare.

use super::Storage;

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
            + self.sparse.iter().map(|set| set.index_bytes()).sum::<usize>()
            + self.tables().map(|(table, _)| table.overhead_bytes()).sum::<usize>()
    }

    pub fn release_spare_memory(&mut self) {
        self.ledger.stock.release_down_to(0);
        self.recycler = None;
        self.allocator.get_mut().free.shrink_to_fit();
    }
}
