//! Narrowing a diff down to the entities that may differ.
//!
//! Tables with the same column names are compared a stretch of rows at a time. Whatever cannot be
//! shown to be equal that way is a suspect, so errors are left for the diff to meet and report.

use std::{hash::Hasher, sync::Arc};

use rustc_hash::FxHashMap;

use super::hash_of;
use crate::{
    Entity, World,
    columns::StoredTable,
    types::{
        component::Slice,
        error::Misuse,
        registry::{Entry, StableHasher},
    },
};

/// The most rows that are compared at once.
const STRETCH_ROWS: usize = 256;

struct Side<'w> {
    stored: StoredTable<'w>,
    /// Each component's place in the table and its entry, by name.
    columns: Vec<(usize, Arc<Entry>)>,
}

/// A table of each world, with the same column names. One may be missing.
type Pair<'w> = [Option<Side<'w>>; 2];

/// A row in a stretch that the other table of its pair does not repeat.
#[derive(Clone, Copy)]
struct Unmatched {
    entity: Entity,
    pair: u32,
    row: u32,
}

/// Every entity whose existence, components or enable bits differ between the worlds, and perhaps
/// some others, in id order.
pub(super) fn suspects(worlds: [&World; 2]) -> impl Iterator<Item = Entity> {
    let (pairs, mut unmatched) = (pair_tables(worlds), Vec::new());
    for (index, pair) in (0..).zip(&pairs) {
        list_unmatched(index, pair, &mut unmatched);
    }
    // Being stable, it keeps an entity's rows by pair and then by side. It is also quick on tables
    // that are nearly in id order.
    unmatched.sort_by_key(|row| row.entity);
    let mut next = 0;
    // One at a time, since a diff stops once it has found enough.
    std::iter::from_fn(move || {
        let mut entities = unmatched[next..].chunk_by(|a, b| a.entity == b.entity);
        let suspect = entities.find(|rows| {
            next += rows.len();
            !rows.chunk_by(|a, b| a.pair == b.pair).all(|rows| is_alike(&pairs, rows))
        });
        suspect.map(|rows| rows[0].entity)
    })
}

fn pair_tables(worlds: [&World; 2]) -> Vec<Pair<'_>> {
    let (mut pairs, mut by_names) = (Vec::<Pair<'_>>::new(), FxHashMap::default());
    for (side, world) in worlds.into_iter().enumerate() {
        for stored in world.stored().tables().filter(|stored| stored.table().len() > 0) {
            let components = stored.components();
            if stored.is_sparse() && world.is_transient(components[0]) {
                continue;
            }
            let entries = components.iter().enumerate().filter(|&(_, &id)| !world.is_transient(id));
            let entries = entries.map(|(index, &id)| Ok((index, world.entry_of(id)?)));
            let mut columns = entries.collect::<Result<Vec<_>, Misuse>>().ok();
            let index = columns.as_mut().map_or(pairs.len(), |columns| {
                crate::types::sorting::sort_by(columns, |a, b| a.1.name.cmp(&b.1.name));
                let names = Vec::from_iter(columns.iter().map(|(_, entry)| entry.name.clone()));
                *by_names.entry((stored.is_sparse(), names)).or_insert(pairs.len())
            });
            let table = Some(Side { stored, columns: columns.unwrap_or_default() });
            match pairs.get_mut(index).filter(|pair| pair[side].is_none()) {
                Some(pair) => pair[side] = table,
                None => pairs.push_mut([None, None])[side] = table,
            }
        }
    }
    pairs
}

fn list_unmatched(index: u32, pair: &Pair<'_>, unmatched: &mut Vec<Unmatched>) {
    let (mut shared, mut unequal) = (0, Vec::new());
    if let [Some(first), Some(second)] = pair {
        let tables = [first, second].map(|side| side.stored.table());
        shared = tables[0].len().min(tables[1].len());
        // All three are powers of two, so a stretch lies in one chunk of each table.
        let step = STRETCH_ROWS.min(tables[0].chunk_rows()).min(tables[1].chunk_rows());
        let stretches = (0..shared).step_by(step).map(|start| start..shared.min(start + step));
        unequal.extend(stretches.filter(|rows| {
            tables[0].entities(rows.clone()) != tables[1].entities(rows.clone())
                || !hold_the_same([first, second], [rows.start; 2], rows.len())
        }));
    }
    for table in pair.iter().flatten().map(|side| side.stored.table()) {
        for span in unequal.iter().cloned().chain(table.spans(shared..table.len())) {
            let rows = table.entities(span.clone()).iter().zip(span);
            unmatched.extend(rows.map(|(&entity, row)| Unmatched {
                entity,
                pair: index,
                row: row as u32,
            }));
        }
    }
}

/// Whether an entity's rows in one pair of tables are one in each, and hold the same.
fn is_alike(pairs: &[Pair<'_>], rows: &[Unmatched]) -> bool {
    let ([ours, theirs], [Some(first), Some(second)]) = (rows, &pairs[rows[0].pair as usize])
    else {
        return false;
    };
    hold_the_same([first, second], [ours.row as usize, theirs.row as usize], 1)
}

/// Compares `len` rows of one chunk of each table.
fn hold_the_same(sides: [&Side<'_>; 2], starts: [usize; 2], len: usize) -> bool {
    (0..sides[0].columns.len()).all(|column| {
        let [ours, theirs] = [0, 1].map(|side| {
            let (stored, start) = (sides[side].stored, starts[side]);
            let (index, entry) = &sides[side].columns[column];
            let mut disabled = stored.disabled_rows(*index, start..start + len);
            disabled.iter_mut().for_each(|row| *row -= start as u32);
            (&**entry, stored.slice(*index, start..start + len), disabled)
        });
        ours.2 == theirs.2 && are_equal((ours.0, ours.1), (theirs.0, theirs.1))
    })
}

fn are_equal(ours: (&Entry, Slice<'_>), theirs: (&Entry, Slice<'_>)) -> bool {
    if let (Some(our_bytes), Some(their_bytes)) = (ours.0.bytes, theirs.0.bytes) {
        return our_bytes(ours.1) == their_bytes(theirs.1);
    }
    let [ours, theirs] =
        [ours, theirs].map(|(entry, values)| hash_of(|it| hash_apart(entry, values, it)).ok());
    ours.is_some() && ours == theirs
}

/// A user's `Hash` need not show where one value ends and the next starts. The other ways do.
pub(in crate::state) fn hash_apart(
    entry: &Entry,
    values: Slice<'_>,
    hasher: &mut StableHasher,
) -> Result<(), Misuse> {
    let (None, Some(hash)) = (entry.bytes, entry.hash) else {
        return entry.hash_into(values, hasher);
    };
    for row in 0..values.len() {
        hash(values.rows(row..row + 1), hasher);
        hasher.write_u64(hasher.written());
    }
    Ok(())
}
