//! Putting an archetype's rows in another order.

use std::alloc::Layout;

use crate::storage::{
    ArchetypeId, Block, Storage,
    memory::block::{copy_value, with_known_size},
};

impl Storage {
    /// Gives each row what row `order[row]` holds now, marks included. Rows before the first that
    /// moves and after the last are not touched, so snapshots go on sharing them.
    ///
    /// # Safety
    /// `order` lists each live row of the archetype once.
    pub unsafe fn reorder(&mut self, archetype: ArchetypeId, order: &[u32]) {
        let moves = |row: &usize| order[*row] as usize != *row;
        let Some(first) = (0..order.len()).find(moves) else { return };
        let rows = first..(0..order.len()).rfind(moves).unwrap_or(first) + 1;
        let sources = || order[rows.clone()].iter().map(|&row| row as usize);

        let archetype = &mut self.archetypes[archetype.index()];
        let table = &mut archetype.table;
        let widest = table.columns.iter().map(|column| column.layout.size()).max().unwrap_or(0);
        let room = Layout::array::<u8>(widest * rows.len()).expect("a column fits in memory");
        let gathered = Block::new(room);
        for column in 0..table.columns.len() {
            with_known_size(
                table.columns[column].layout.size(),
                #[inline(always)]
                |size| {
                    for (index, row) in sources().enumerate() {
                        // SAFETY: the row is live, and the block has room for all of them.
                        unsafe {
                            let value = table.address(table.position(row), column, size);
                            copy_value(value, gathered.start().add(index * size), size);
                        }
                    }
                },
            );
            // SAFETY: the sources are these same rows, so each value has just moved out once.
            unsafe { table.copy_in(rows.clone(), column, gathered.start()) };
            let marks = &mut table.columns[column].marks;
            if marks.any() {
                let carried: Vec<_> = sources().map(|row| marks.get(row)).collect();
                rows.clone().zip(carried).for_each(|(row, carried)| marks.set(row, carried));
            }
        }
        table.set_all_moved(rows.clone());
        for span in table.spans(rows) {
            self.ledger.locations.set_span(
                table.entities(span.clone()),
                &archetype.pages,
                span.start,
            );
        }
    }
}
