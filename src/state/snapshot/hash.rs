//! One number for a world's whole state.

use std::{
    hash::{Hash, Hasher},
    sync::Arc,
};

use crate::{
    ComponentId, Entity, Error, World,
    state::parts::{Hashes, Parts},
    storage::{Cell, Table},
    types::{
        component::Slice,
        error::Misuse,
        registry::{Entry, StableHasher},
        sorting,
    },
};

/// A column of a table, with its registration.
pub(crate) struct NamedColumn<'a> {
    pub entry: Arc<Entry>,
    pub index: usize,
    pub values: Vec<Slice<'a>>,
}

/// A table's columns in the order of their names.
pub(crate) struct NamedTable<'a> {
    pub table: &'a Table,
    pub columns: Vec<NamedColumn<'a>>,
    pub sparse: bool,
}

impl NamedTable<'_> {
    pub fn disabled_rows(&self, column: &NamedColumn<'_>) -> Vec<u32> {
        let (table, column) = (self.table, column.index);
        let rows = if table.disabled_bits(column).is_some() { table.len() } else { 0 };
        let off = (0..rows).filter(|&row| !Cell { table, column, row }.is_enabled());
        off.map(|row| row as u32).collect()
    }
}

pub(in crate::state) fn hash_of(
    write: impl FnOnce(&mut StableHasher) -> Result<(), Misuse>,
) -> Result<u64, Misuse> {
    let mut hasher = StableHasher::default();
    write(&mut hasher)?;
    Ok(hasher.finish())
}

fn hash_entities(entities: &[Entity], hasher: &mut StableHasher) {
    hasher.write(Entity::as_bytes(entities));
}

impl World {
    /// A 64-bit hash of ids, row order, values, enable bits, resources, `Local`s, unread events,
    /// links and disabled systems. O(size of the world).
    ///
    /// It is the same in every process, build profile and thread count on machines of one byte
    /// order, and reads no padding. It ignores ticks, empty archetypes and transient types. It
    /// detects accidents, not forgeries.
    pub fn state_hash(&self) -> Result<u64, Error> {
        Ok(hash_of(|hasher| {
            for named in self.named_tables(false)? {
                let table = named.table;
                (table.len(), named.columns.len()).hash(hasher);
                table
                    .spans(0..table.len())
                    .for_each(|rows| hash_entities(table.entities(rows), hasher));
                for column in &named.columns {
                    hasher.write_name(&column.entry.name);
                    column
                        .values
                        .iter()
                        .try_for_each(|&values| column.entry.hash_into(values, hasher))?;
                    named.disabled_rows(column).hash(hasher);
                }
            }
            for (label, hash) in self.hashed_parts()? {
                hasher.write_name(&label);
                hasher.write_u64(hash);
            }
            Ok(())
        })?)
    }

    /// Archetypes in iteration order, then the sparse sets that have rows, by name.
    pub(crate) fn named_tables(
        &self,
        with_empty_archetypes: bool,
    ) -> Result<Vec<NamedTable<'_>>, Misuse> {
        let mut tables = Vec::new();
        for stored in self.stored().tables() {
            let (table, components, sparse) =
                (stored.table(), stored.components(), stored.is_sparse());
            let skipped_empty = table.len() == 0 && (sparse || !with_empty_archetypes);
            if skipped_empty || (sparse && self.is_transient(components[0])) {
                continue;
            }
            let column = |(index, &id): (usize, &ComponentId)| {
                Ok(NamedColumn {
                    entry: self.entry_of(id)?,
                    index,
                    values: stored.slices(index - 1),
                })
            };
            let mut columns =
                (1..).zip(components).map(column).collect::<Result<Vec<_>, Misuse>>()?;
            sorting::sort_by(&mut columns, |a, b| a.entry.name.cmp(&b.entry.name));
            tables.push(NamedTable { table, columns, sparse });
        }
        let first_set = tables.partition_point(|named| !named.sparse);
        sorting::sort_by(&mut tables[first_set..], |a, b| {
            a.columns[0].entry.name.cmp(&b.columns[0].entry.name)
        });
        Ok(tables)
    }

    /// Everything but the tables, as labelled hashes in the order of their labels.
    pub(super) fn hashed_parts(&self) -> Result<Vec<(String, u64)>, Misuse> {
        let mut hashes = Hashes::default();
        hashes.add("the next entity ids".into(), |hasher| {
            let allocator = self.storage.allocator();
            hasher.write_u32(allocator.slots);
            hash_entities(&allocator.free, hasher);
            Ok(())
        })?;
        Parts::hash(self, &mut hashes)?;
        sorting::sort(&mut hashes.0);
        Ok(hashes.0)
    }
}
