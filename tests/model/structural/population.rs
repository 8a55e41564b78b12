//! The model's entities: their ids, their values and their order of iteration.
//!
//! Each knows its own rows, so that changing one takes the same time in a world of any size.

use std::ops::{Index, IndexMut};

use shoal_ecs::Entity;

use super::{
    components::Kind,
    filters::Test,
    parts::{KindSet, Parts},
};

/// The model's own tick.
pub type Moment = u32;

#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub number: u32,
    pub added: Moment,
    pub changed: Moment,
    pub enabled: bool,
}

/// The latest holder of a slot.
#[derive(Clone, Copy)]
pub struct Record {
    pub entity: Entity,
    pub kinds: KindSet,
    is_alive: bool,
    archetype: usize,
    row: usize,
    /// These two are by kind, and mean something only for `kinds`.
    values: [Value; Kind::COUNT],
    sparse_rows: [u32; Kind::COUNT],
}

impl Record {
    const BLANK: Self = Self {
        entity: Entity::DEAD,
        kinds: KindSet::EMPTY,
        is_alive: false,
        archetype: 0,
        row: 0,
        values: [Value { number: 0, added: 0, changed: 0, enabled: false }; Kind::COUNT],
        sparse_rows: [0; Kind::COUNT],
    };

    pub fn get(&self, kind: Kind) -> Option<&Value> {
        if self.kinds.contains(kind) { Some(&self.values[kind as usize]) } else { None }
    }

    pub fn get_mut(&mut self, kind: Kind) -> Option<&mut Value> {
        if self.kinds.contains(kind) { Some(&mut self.values[kind as usize]) } else { None }
    }

    pub fn number(&self, kind: Kind) -> Option<u32> {
        Some(self.get(kind)?.number)
    }

    pub fn parts(&self) -> Parts {
        self.kinds.map(|kind| (kind, self.values[kind as usize].number)).collect()
    }

    pub fn switched_off(&self) -> KindSet {
        self.kinds.filter(|&kind| !self.values[kind as usize].enabled).collect()
    }
}

#[derive(Clone)]
pub struct Population {
    pub sparse: KindSet,
    slots: Vec<Record>,
    /// Despawned handles whose slots are still free.
    free: Vec<Entity>,
    /// Each archetype's kinds and rows, in order of creation.
    archetypes: Vec<(KindSet, Vec<Entity>)>,
    sparse_sets: [Vec<Entity>; Kind::COUNT],
    holder_counts: [usize; Kind::COUNT],
}

/// The handle that the next holder of the same slot gets.
pub fn successor_of(entity: Entity) -> Entity {
    Entity::from_bits(entity.to_bits() + (1 << 32)).unwrap()
}

impl Population {
    pub fn new(sparse: KindSet) -> Self {
        Self {
            sparse,
            slots: Vec::new(),
            free: Vec::new(),
            archetypes: vec![(KindSet::EMPTY, Vec::new())],
            sparse_sets: Default::default(),
            holder_counts: [0; Kind::COUNT],
        }
    }

    pub fn len(&self) -> usize {
        self.slots.len() - self.free.len()
    }

    pub fn holder_count(&self, kind: Kind) -> usize {
        self.holder_counts[kind as usize]
    }

    pub fn get(&self, entity: Entity) -> Option<&Record> {
        match self.slots.get(entity.index() as usize) {
            Some(record) if record.is_alive && record.entity == entity => Some(record),
            _ => None,
        }
    }

    pub fn get_mut(&mut self, entity: Entity) -> Option<&mut Record> {
        match self.slots.get_mut(entity.index() as usize) {
            Some(record) if record.is_alive && record.entity == entity => Some(record),
            _ => None,
        }
    }

    /// The live ones, in id order.
    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.slots.iter().filter(|record| record.is_alive)
    }

    /// The latest holder of each slot, alive or not.
    pub fn latest_handles(&self) -> impl Iterator<Item = Entity> {
        self.slots.iter().map(|record| record.entity)
    }

    pub fn sparse_set(&self, kind: Kind) -> &[Entity] {
        &self.sparse_sets[kind as usize]
    }

    /// The entities that pass every test, in iteration order.
    pub fn select(&self, tests: &[Test], since: Moment) -> Vec<Entity> {
        let mut rows = Vec::with_capacity(self.len());
        match tests.iter().find_map(|test| test.first_required(self.sparse)) {
            Some(kind) => rows.extend_from_slice(self.sparse_set(kind)),
            None => {
                let needed = tests.iter().find_map(|test| test.first_required(KindSet::EVERY));
                for (kinds, own) in &self.archetypes {
                    if !own.is_empty() && needed.is_none_or(|kind| kinds.contains(kind)) {
                        rows.extend_from_slice(own);
                    }
                }
            }
        }
        for test in tests {
            rows.retain(|&entity| test.passes(&self[entity], since));
        }
        rows
    }

    /// A new entity with no components.
    pub fn add(&mut self) -> Entity {
        let entity = match self.free.pop() {
            Some(last_holder) => successor_of(last_holder),
            None => {
                self.slots.push(Record::BLANK);
                Entity::from_bits(1 << 32 | (self.slots.len() as u64 - 1)).unwrap()
            }
        };
        let (record, rows) = (&mut self.slots[entity.index() as usize], &mut self.archetypes[0].1);
        (record.entity, record.is_alive) = (entity, true);
        (record.archetype, record.row) = (0, rows.len());
        rows.push(entity);
        entity
    }

    /// Ends an entity that has no components left.
    pub fn remove(&mut self, entity: Entity) {
        self.leave_archetype(entity);
        self[entity].is_alive = false;
        self.free.push(entity);
    }

    /// Gives a live entity a kind that it lacks. [`regroup`](Self::regroup) must follow.
    pub fn attach(&mut self, entity: Entity, kind: Kind, value: Value) {
        let record = &mut self.slots[entity.index() as usize];
        record.kinds.insert(kind);
        record.values[kind as usize] = value;
        self.holder_counts[kind as usize] += 1;
        if self.sparse.contains(kind) {
            let rows = &mut self.sparse_sets[kind as usize];
            record.sparse_rows[kind as usize] = rows.len() as u32;
            rows.push(entity);
        }
    }

    /// Takes a kind from a live entity, if it has that. [`regroup`](Self::regroup) must follow.
    pub fn detach(&mut self, entity: Entity, kind: Kind) -> Option<u32> {
        let record = &mut self.slots[entity.index() as usize];
        let (number, row) = (record.number(kind)?, record.sparse_rows[kind as usize]);
        record.kinds.remove(kind);
        self.holder_counts[kind as usize] -= 1;
        if self.sparse.contains(kind)
            && let Some(filler) = swap_remove(&mut self.sparse_sets[kind as usize], row as usize)
        {
            self[filler].sparse_rows[kind as usize] = row;
        }
        Some(number)
    }

    /// Moves an entity to the end of the archetype for its kinds, unless it is in that one.
    pub fn regroup(&mut self, entity: Entity) {
        let Record { kinds, archetype, .. } = self[entity];
        if self.archetypes[archetype].0 != kinds.without(self.sparse) {
            let target = self.archetype(kinds);
            self.leave_archetype(entity);
            let row = self.archetypes[target].1.len();
            self.archetypes[target].1.push(entity);
            let record = &mut self[entity];
            (record.archetype, record.row) = (target, row);
        }
    }

    fn leave_archetype(&mut self, entity: Entity) {
        let Record { archetype, row, .. } = self[entity];
        if let Some(filler) = swap_remove(&mut self.archetypes[archetype].1, row) {
            self[filler].row = row;
        }
    }

    /// The archetype of an entity with these kinds, created if it is new.
    pub fn archetype(&mut self, kinds: KindSet) -> usize {
        let kinds = kinds.without(self.sparse);
        self.archetypes.iter().position(|(known, _)| *known == kinds).unwrap_or_else(|| {
            self.archetypes.push((kinds, Vec::new()));
            self.archetypes.len() - 1
        })
    }

    /// In each archetype, the holders of `kind` trade places among themselves.
    pub fn sort(&mut self, kind: Kind, key: &dyn Fn(u32) -> u32) {
        for (_, rows) in &mut self.archetypes {
            let records = rows.iter().map(|entity| &self.slots[entity.index() as usize]);
            let keyed = records.filter_map(|it| Some((key(it.number(kind)?), it.row, it.entity)));
            let mut holders = Vec::from_iter(keyed);
            let places = Vec::from_iter(holders.iter().map(|holder| holder.1));
            holders.sort_by_key(|holder| holder.0);
            for (row, (.., entity)) in places.into_iter().zip(holders) {
                rows[row] = entity;
                self.slots[entity.index() as usize].row = row;
            }
        }
    }
}

/// Gives the entity that now has the row, unless that was the last.
fn swap_remove(rows: &mut Vec<Entity>, row: usize) -> Option<Entity> {
    rows.swap_remove(row);
    rows.get(row).copied()
}

/// The entity must be alive.
impl Index<Entity> for Population {
    type Output = Record;

    fn index(&self, entity: Entity) -> &Record {
        &self.slots[entity.index() as usize]
    }
}

impl IndexMut<Entity> for Population {
    fn index_mut(&mut self, entity: Entity) -> &mut Record {
        &mut self.slots[entity.index() as usize]
    }
}
