//! How the tables of two snapshots differ. It looks only at the chunk columns that they do not share.
//!
//! First each row is compared with the one in the same place. The entities that left a row, or came
//! into one, are then matched by id, so that a move shows as what it did to the entity's components.

use std::{ops::Range, sync::Arc};

use rustc_hash::FxHashMap;

use super::{
    filter::Wanted,
    values::{are_same, differing},
};
use crate::{
    ComponentId, Entity, World,
    storage::{ImageTable, StorageImage, TableImage},
    types::{component::Slice, error::Misuse, registry::Entry},
};

/// An entity in a table of a snapshot.
#[derive(Clone, Copy)]
pub(crate) struct Holder<'a> {
    pub entity: Entity,
    table: ImageTable<'a>,
    pub row: usize,
}

impl<'a> Holder<'a> {
    /// A value that it has, and whether that is enabled.
    pub fn value(self, component: ComponentId) -> (Slice<'a>, bool) {
        let column = self.table.column(component).expect("it has the component");
        let rows = self.table.rows;
        (rows.values(column, self.row..self.row + 1), rows.is_enabled(column, self.row))
    }
}

/// What happened to one component, besides being inserted.
#[derive(Default)]
pub(crate) struct Edits<'a> {
    pub changed: Vec<Holder<'a>>,
    /// Despawned entities are among them.
    pub removed: Vec<Entity>,
}

#[derive(Default)]
pub(crate) struct TableChanges<'a> {
    /// Sorted, as is `despawned`.
    pub spawned: Vec<Entity>,
    pub despawned: Vec<Entity>,
    /// By the components that the entities got.
    pub inserted: FxHashMap<Vec<ComponentId>, Vec<Holder<'a>>>,
    pub edits: FxHashMap<ComponentId, Edits<'a>>,
    /// The rows that a replica's own edits may leave with another entity: those of the archetypes
    /// under `None`, and those of each sparse set under its component.
    pub unsettled_rows: Vec<(Option<ComponentId>, Vec<Holder<'a>>)>,
    /// The first entity and the position of each archetype that is newly filled or has a new position.
    pub positions: Vec<(Entity, u32)>,
}

/// The rows of some tables whose entities are not the same in both snapshots.
#[derive(Default)]
struct Moves<'a> {
    left: Vec<Holder<'a>>,
    arrived: Vec<Holder<'a>>,
    /// Rows at the end of a table that kept their entities, but may fill the gaps of a replica.
    at_ends: Vec<Holder<'a>>,
}

struct Comparer<'a, 'w> {
    world: &'w World,
    wanted: &'w Wanted<'w>,
    /// `None` for a component that is not wanted.
    entries: FxHashMap<ComponentId, Option<Arc<Entry>>>,
    found: TableChanges<'a>,
}

impl<'a> TableChanges<'a> {
    /// The component ids of both images are those of `world`.
    pub(super) fn between(
        [old, new]: [&'a StorageImage; 2],
        world: &World,
        wanted: &Wanted<'_>,
    ) -> Result<Self, Misuse> {
        let (entries, found) = Default::default();
        let mut comparer = Comparer { world, wanted, entries, found };
        let mut moves = Moves::default();
        for [old, new] in pair_up(old.archetypes().collect(), new.archetypes()) {
            let old_position = old.filter(|(_, table)| table.rows.len() > 0).map(|it| it.0);
            if let Some((position, table)) = new
                && table.rows.len() > 0
                && old_position != Some(position)
            {
                comparer.found.positions.push((table.rows.entity(0), position));
            }
            comparer.compare_in_place([old, new].map(|it| Some(it?.1)), &mut moves)?;
        }
        comparer.match_up(moves, None)?;
        for pair in pair_up(old.sparse_sets().collect(), new.sparse_sets()) {
            let (tables, mut moves) = (pair.map(|it| Some(it?.1)), Moves::default());
            let component = tables[0].or(tables[1]).map(|table| table.components[0]);
            if component.is_some_and(|id| wanted.has_type(&world.catalog[id].value)) {
                comparer.compare_in_place(tables, &mut moves)?;
                comparer.match_up(moves, component)?;
            }
        }
        Ok(comparer.found)
    }
}

/// The old and the new table of each set of components, with their positions.
fn pair_up<'a>(
    old: Vec<ImageTable<'a>>,
    new: impl Iterator<Item = ImageTable<'a>>,
) -> Vec<[Option<(u32, ImageTable<'a>)>; 2]> {
    let (mut old, mut new) = ((0..).zip(old).peekable(), (0..).zip(new).peekable());
    let mut pairs = Vec::new();
    // Only a rollback or a load gives tables other positions, so most need no lookup.
    while let Some((_, next)) = new.peek()
        && let Some(same) = old.next_if(|(_, table)| table.components == next.components)
    {
        pairs.push([Some(same), new.next()]);
    }
    let old = Vec::from_iter(old);
    let mut unpaired = FxHashMap::from_iter(old.iter().map(|&one| (one.1.components, one)));
    pairs.extend(new.map(|new| [unpaired.remove(new.1.components), Some(new)]));
    let gone = old.into_iter().filter(|(_, table)| unpaired.contains_key(table.components));
    pairs.extend(gone.map(|old| [Some(old), None]));
    pairs
}

impl<'a> Comparer<'a, '_> {
    /// `None` unless the component is wanted.
    fn entry(&mut self, id: ComponentId) -> Result<Option<&Entry>, Misuse> {
        if !self.entries.contains_key(&id) {
            let is_wanted = self.wanted.has_type(&self.world.catalog[id].value);
            self.entries.insert(id, is_wanted.then(|| self.world.entry_of(id)).transpose()?);
        }
        Ok(self.entries[&id].as_deref())
    }

    /// The tables have the same components, and one at least is there.
    fn compare_in_place(
        &mut self,
        tables: [Option<ImageTable<'a>>; 2],
        moves: &mut Moves<'a>,
    ) -> Result<(), Misuse> {
        static NO_ROWS: TableImage = TableImage::EMPTY;
        let components = tables[0].or(tables[1]).map_or(&[][..], |table| table.components);
        let [old, new] = tables.map(|it| it.unwrap_or(ImageTable { components, rows: &NO_ROWS }));
        let holder =
            |table: ImageTable<'a>, row| Holder { entity: table.rows.entity(row), table, row };
        let left_before = moves.left.len();
        for chunk in 0..old.rows.chunk_count().max(new.rows.chunk_count()) {
            if old.rows.shares_chunk(new.rows, chunk) {
                continue;
            }
            let (old_rows, new_rows) = (old.rows.rows_of(chunk), new.rows.rows_of(chunk));
            let common = old_rows.len().min(new_rows.len());
            let moved = match common {
                0 => Vec::new(),
                _ => self.compare_chunk([old, new], chunk, common)?,
            };
            for (table, rows, list) in
                [(old, old_rows, &mut moves.left), (new, new_rows, &mut moves.arrived)]
            {
                let offsets = moved.iter().copied().chain(common..rows.len());
                list.extend(offsets.map(|offset| holder(table, rows.start + offset)));
            }
        }
        let (len, left) = (old.rows.len(), moves.left.len() - left_before);
        let at_end = (len - left..len.min(new.rows.len())).map(|row| holder(new, row));
        moves.at_ends.extend(at_end.filter(|it| it.entity == old.rows.entity(it.row)));
        Ok(())
    }

    /// Notes the changed values in the first `len` rows of a chunk. It leaves out the rows that have
    /// another entity, and returns their offsets in the chunk.
    fn compare_chunk(
        &mut self,
        [old, new]: [ImageTable<'a>; 2],
        chunk: usize,
        len: usize,
    ) -> Result<Vec<usize>, Misuse> {
        let first = new.rows.rows_of(chunk).start;
        let entities = [old, new].map(|table| table.rows.entities(first..first + len));
        let bytes = |age: usize, rows: Range<usize>| Entity::as_bytes(&entities[age][rows]);
        let moved = match old.rows.shares_array(new.rows, chunk, 0) {
            true => Vec::new(),
            false => differing(len, &|rows| bytes(0, rows.clone()) == bytes(1, rows)),
        };
        for (column, &id) in (1..).zip(new.components) {
            if moved.len() == len || old.rows.shares_array(new.rows, chunk, column) {
                continue;
            }
            let is_switchable = self.world.catalog[id].switchable;
            let Some(entry) = self.entry(id)? else { continue };
            let values = [old, new].map(|table| table.rows.values(column, first..first + len));
            let keeps_bit = |offset: usize| {
                let row = first + offset;
                old.rows.is_enabled(column, row) == new.rows.is_enabled(column, row)
            };
            let offsets = differing(len, &|rows| {
                (!is_switchable || rows.clone().all(keeps_bit))
                    && are_same(entry, values[0].rows(rows.clone()), values[1].rows(rows))
            });
            let in_place = offsets.into_iter().filter(|&at| entities[0][at] == entities[1][at]);
            let changed =
                in_place.map(|at| Holder { entity: entities[1][at], table: new, row: first + at });
            self.found.edits.entry(id).or_default().changed.extend(changed);
        }
        Ok(moved)
    }

    /// The moves are those of all the archetypes, or of the set of one `sparse` component.
    fn match_up(&mut self, moves: Moves<'a>, sparse: Option<ComponentId>) -> Result<(), Misuse> {
        let Moves { left, mut arrived, at_ends } = moves;
        let mut unmatched = FxHashMap::from_iter(left.iter().map(|&it| (it.entity, it)));
        let (mut spawned, mut inserted) = (Vec::new(), Vec::new());
        for &new in &arrived {
            let old = unmatched.remove(&new.entity);
            inserted.clear();
            for &id in new.table.components {
                let Some(entry) = self.entry(id)? else { continue };
                let Some(old) = old.filter(|old| old.table.column(id).is_some()) else {
                    inserted.push(id);
                    continue;
                };
                let [(before, was_enabled), (after, is_enabled)] =
                    [old, new].map(|it| it.value(id));
                if was_enabled != is_enabled || !are_same(entry, before, after) {
                    self.found.edits.entry(id).or_default().changed.push(new);
                }
            }
            match self.found.inserted.get_mut(&inserted) {
                Some(holders) => holders.push(new),
                None if inserted.is_empty() => {}
                None => _ = self.found.inserted.insert(inserted.clone(), vec![new]),
            }
            match old {
                Some(old) => self.note_removals(old, new.table.components)?,
                None => spawned.push(new.entity),
            }
        }
        let mut despawned = Vec::new();
        for &old in left.iter().filter(|old| unmatched.contains_key(&old.entity)) {
            self.note_removals(old, &[])?;
            despawned.push(old.entity);
        }
        if sparse.is_none() {
            spawned.sort_unstable();
            despawned.sort_unstable();
            (self.found.spawned, self.found.despawned) = (spawned, despawned);
        }
        arrived.extend(at_ends);
        self.found.unsettled_rows.extend((!arrived.is_empty()).then_some((sparse, arrived)));
        Ok(())
    }

    fn note_removals(&mut self, old: Holder<'a>, kept: &[ComponentId]) -> Result<(), Misuse> {
        for &id in old.table.components.iter().filter(|id| kept.binary_search(id).is_err()) {
            if self.entry(id)?.is_some() {
                self.found.edits.entry(id).or_default().removed.push(old.entity);
            }
        }
        Ok(())
    }
}
