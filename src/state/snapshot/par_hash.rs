//! A hash of a world's whole state that is made of independent pieces.

use std::{
    hash::{Hash, Hasher},
    ops::Range,
};

use super::hash_of;
use crate::{
    Entity, Error, World,
    columns::StoredTable,
    types::{
        bulk::{self, ROW_COST},
        error::Misuse,
        registry::{Entry, StableHasher},
    },
};

/// The hash's value depends on it. It is the same whatever the chunk size.
const PIECE_ROWS: usize = 4096;

/// Some rows of one column.
struct Piece<'w> {
    stored: StoredTable<'w>,
    /// `None` for the entities.
    column: Option<(usize, &'w Entry)>,
    rows: Range<usize>,
}

impl Piece<'_> {
    fn cost(&self) -> usize {
        self.rows.len() * self.column.map_or(size_of::<Entity>(), |(_, entry)| hash_cost(entry))
    }

    fn hash_into(&self, hasher: &mut StableHasher) -> Result<(), Misuse> {
        let table = self.stored.table();
        let mut spans = table.spans(self.rows.clone());
        let Some((column, entry)) = self.column else {
            spans.for_each(|rows| hasher.write(Entity::as_bytes(table.entities(rows))));
            return Ok(());
        };
        spans.try_for_each(|rows| entry.hash_into(self.stored.slice(column - 1, rows), hasher))?;
        let disabled = self.stored.disabled_rows(column - 1, self.rows.clone());
        disabled.iter().for_each(|&row| hasher.write_u32(row));
        hasher.write_usize(disabled.len());
        Ok(())
    }
}

/// About what it costs to hash one value.
fn hash_cost(entry: &Entry) -> usize {
    entry.value.layout.size() + if entry.bytes.is_some() { 0 } else { ROW_COST }
}

impl World {
    /// A 64-bit hash of all that [`state_hash`](Self::state_hash) covers, with the same promises but
    /// another value. O(size of the world).
    ///
    /// It is the faster one for components that are not plain bytes, because it calls their `Hash`
    /// or serde code on the pool's threads. The value does not depend on the number of threads or
    /// on the chunk size.
    pub fn par_hash(&self) -> Result<u64, Error> {
        let (tables, mut pieces) = (self.named_tables(false)?, Vec::new());
        let mut hasher = StableHasher::default();
        for named in &tables {
            let (stored, len) = (named.stored, named.stored.table().len());
            (len, named.columns.len()).hash(&mut hasher);
            named.columns.iter().for_each(|column| hasher.write_name(&column.entry.name));
            for first in (0..len).step_by(PIECE_ROWS) {
                let rows = first..len.min(first + PIECE_ROWS);
                let columns = named.columns.iter().map(|it| Some((it.index, &*it.entry)));
                let piece = |column| Piece { stored, column, rows: rows.clone() };
                pieces.extend([None].into_iter().chain(columns).map(piece));
            }
        }
        // No table is empty, so this ends their list.
        hasher.write_usize(0);
        let cost = pieces.iter().map(Piece::cost).sum();
        for hash in bulk::map(&pieces, cost, |piece| hash_of(|hasher| piece.hash_into(hasher))) {
            hasher.write_u64(hash?);
        }
        self.hash_parts_into(&mut hasher)?;
        Ok(hasher.finish())
    }
}
