//! Moving every row to an empty table by handing over the memory that holds them.
//!
//! The target gets a slab for each of the source's. It takes over the blocks that hold a kept
//! column, and gets a new block for the others.
//!
//! Invariant: between `mirror` and `take_over` or `free_memory`, the target's kept columns point
//! into the source's blocks, and the target has no rows.

use super::transition::Transition;
use crate::storage::{
    Ledger,
    memory::{
        block::{Block, set_poisoned},
        slabs::Slab,
    },
    tables::table::{ENTITY_COLUMN, Table},
};

impl Transition {
    /// The source column that goes on as `column` of the target.
    fn source_of(&self, column: usize) -> Option<usize> {
        let kept = self.kept.iter().find(|kept| kept.to == column);
        kept.map(|kept| kept.from).or((column == ENTITY_COLUMN).then_some(ENTITY_COLUMN))
    }
}

impl Table {
    fn holds_kept_column(&self, block: &Block, slab_row: usize, transition: &Transition) -> bool {
        let mut kept = transition.kept[..transition.copied]
            .iter()
            .map(|kept| kept.from)
            .chain([ENTITY_COLUMN]);
        kept.any(|column| block.contains(self.value(slab_row, column)))
    }

    /// Whether the rows can stay where they are. A removed column leaves a gap in its block, so the
    /// rows are copied instead once the gaps would outweigh them.
    pub(in crate::storage) fn can_hand_over(
        &self,
        target: &Table,
        transition: &Transition,
    ) -> bool {
        let staying = self.slabs.iter().flat_map(|slab| {
            let blocks = slab.blocks.iter();
            blocks.filter(|block| self.holds_kept_column(block, slab.first_row, transition))
        });
        let added: usize = transition.written.iter().map(|written| written.size).sum();
        target.len() == 0
            && target.chunk_shift() == self.chunk_shift()
            && self.capacity >= self.chunk_rows()
            && staying.map(Block::size).sum::<usize>()
                <= 2 * self.capacity * (target.row_bytes - added) + self.slabs.len() * 1024
    }

    /// Gives this empty table the capacity of `source`. The kept columns point at the source's
    /// arrays, and the inserted ones get memory of their own.
    pub(in crate::storage) fn mirror(
        &mut self,
        source: &Table,
        transition: &Transition,
        ledger: &mut Ledger,
    ) {
        self.free_memory(ledger);
        for rows in source.slab_rows() {
            let shared = |column| Some(source.value(rows.start, transition.source_of(column)?));
            self.push_slab_sharing(rows.len(), source.len() >= rows.end, shared, ledger);
        }
        self.fit_to_capacity(&mut ledger.version);
    }

    /// Leaves `source`, which this table mirrors, with no rows and no memory. The values of its
    /// other columns are leaked, unless the caller has dropped them.
    pub(in crate::storage) fn take_over(
        &mut self,
        source: &mut Table,
        transition: &Transition,
        ledger: &mut Ledger,
    ) {
        for ended in &transition.ended {
            for rows in source.slab_rows() {
                set_poisoned(source.value(rows.start, ended.from), rows.len() * ended.size, true);
            }
        }
        let slabs = self.slabs.change(&mut ledger.version);
        for (index, Slab { blocks, first_row }) in slabs.iter_mut().enumerate() {
            for block in std::mem::take(&mut source.slabs.change(&mut ledger.version)[index].blocks)
            {
                match source.holds_kept_column(&block, *first_row, transition) {
                    true => blocks.push(block),
                    false => ledger.stock.take_back(block),
                }
            }
        }
        source.len = 0;
        source.free_memory(ledger);
    }
}
