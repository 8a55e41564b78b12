//! Rows whose types are chosen at run time: builders, batches, clones and trees.

use std::collections::BTreeSet;

use arbitrary::Arbitrary;
use shoal_ecs::{Batch, Column, EntityBuilder, Tree, prelude::*};

use super::{
    components::{Ghost, Heap, Kind, Numbered, Wide, Word, with_type},
    driver::Driver,
    menu::parts,
    ops::{Count, Targets},
    parts::{KindSet, Parts},
    reference::{Reference, Refusal},
    side::refusal,
};

/// A bit for each of `Kind::ALL`, and whether they come in reverse.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct Kinds(u8, bool);

impl Kinds {
    fn list(self) -> Vec<Kind> {
        let mut kinds = Kind::ALL.to_vec();
        kinds.retain(|&kind| self.0 >> kind as u8 & 1 == 1);
        if self.1 {
            kinds.reverse();
        }
        kinds
    }
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum ColumnOp {
    /// Every third value of a switchable kind is off.
    Spawn(Kinds, Count),
    Insert(Kinds, Targets),
    /// Takes the entities out, and spawns their batches again.
    TakeAndSpawn(Targets),
    SpawnBuilt {
        kinds: Kinds,
        deferred: bool,
    },
    InsertBuilt {
        kinds: Kinds,
        deferred: bool,
        targets: Targets,
    },
    Clone(Targets),
    SetTree(Targets),
    Reserve {
        wide: bool,
        count: Count,
    },
    ShrinkToFit,
}

fn builder(parts: &Parts) -> EntityBuilder {
    let mut builder = EntityBuilder::new();
    for &(kind, number) in &**parts {
        with_type!(kind, T => builder.add(T::new(number)));
    }
    builder
}

fn batch(kinds: &[Kind], rows: &[Parts], is_off: impl Fn(Kind, usize) -> bool) -> Batch {
    let mut batch = Batch::new(rows.len());
    for (index, &kind) in kinds.iter().enumerate() {
        let numbers = rows.iter().map(|parts| parts[index].1);
        let mut column = with_type!(kind, T => Column::from(Vec::from_iter(numbers.map(T::new))));
        (0..rows.len()).for_each(|row| column.set_enabled(row, !is_off(kind, row)));
        batch.push(column).unwrap();
    }
    batch
}

/// The values of an entity in the order of their names, and the kinds that are off.
type Row = (Parts, KindSet);

impl Reference {
    fn row_of(&self, entity: Entity) -> Row {
        (self.entities[entity].parts(), self.entities[entity].switched_off())
    }

    fn spawn_row(&mut self, (parts, off): &Row) -> Entity {
        let entity = self.spawn(parts);
        self.switch_off(entity, *off);
        self.settle();
        entity
    }
}

impl Driver {
    pub fn use_columns(&mut self, op: ColumnOp) {
        match op {
            ColumnOp::Spawn(kinds, count) => {
                self.spawn_columns(&kinds.list(), self.here.scale(count))
            }
            ColumnOp::Insert(kinds, targets) => self.insert_columns(&kinds.list(), targets),
            ColumnOp::TakeAndSpawn(targets) => self.take_and_spawn(targets),
            ColumnOp::SpawnBuilt { kinds, deferred } => {
                let parts = parts(&kinds.list(), self.number());
                let entity = self.here.model.spawn(&parts);
                if deferred {
                    self.buffer.spawn_built(&mut builder(&parts));
                    self.here.expect(1, |world| self.buffer.apply(world).applied);
                } else {
                    self.here.expect(entity, |world| world.spawn_built(&mut builder(&parts)));
                }
            }
            ColumnOp::InsertBuilt { kinds, deferred, targets } => {
                for entity in self.here.handles(targets) {
                    let parts = parts(&kinds.list(), self.number());
                    let is_alive = self.here.model.edit_and_drop(entity, &[], &parts);
                    self.here.expect(is_alive, |world| {
                        let mut builder = builder(&parts);
                        if !deferred {
                            return world.insert_built(entity, &mut builder).is_ok();
                        }
                        self.buffer.insert_built(entity, &mut builder);
                        self.buffer.apply(world).applied == 1
                    });
                }
            }
            ColumnOp::Clone(targets) => {
                for entity in self.here.handles(Targets { whole_list: false, ..targets }) {
                    let model = &mut self.here.model;
                    let row = model.is_alive(entity).then(|| model.row_of(entity));
                    let clone = row.map(|(parts, off)| {
                        let left_out = model.transient_kinds().chain([Kind::Uid]).collect();
                        model.spawn_row(&(parts.without(left_out), off.without(left_out)))
                    });
                    let clone = clone.ok_or(Refusal::Dead);
                    self.here.expect(clone, |world| world.clone_entity(entity).map_err(refusal));
                }
            }
            ColumnOp::SetTree(targets) => {
                let Some(id) = self.here.world.component_id::<Word>() else { return };
                for entity in self.here.handles(targets) {
                    let number = self.number();
                    let result = self.here.model.write(entity, Kind::Word, number);
                    // With saves it has serde, which comes before its bytes.
                    let tree = match cfg!(feature = "save") {
                        true => Tree::Int(number.into()),
                        false => Tree::Bytes(number.to_ne_bytes().into()),
                    };
                    self.here.expect(result, |it| it.set_tree(entity, id, &tree).map_err(refusal));
                }
            }
            ColumnOp::Reserve { wide: false, count } => {
                let rows = self.here.scale(count) * 20;
                self.here.model.entities.archetype(KindSet::from_iter([Kind::Word]));
                self.here.expect((), |world| world.reserve::<(Word,)>(rows));
            }
            ColumnOp::Reserve { wide: true, count } => {
                let (rows, kinds) = (self.here.scale(count), [Kind::Wide, Kind::Heap, Kind::Ghost]);
                self.here.model.entities.archetype(KindSet::from_iter(kinds));
                self.here.expect((), |world| world.reserve::<(Wide, Heap, Ghost)>(rows));
            }
            ColumnOp::ShrinkToFit => self.here.expect((), World::shrink_to_fit),
        }
    }

    fn spawn_columns(&mut self, kinds: &[Kind], count: usize) {
        let rows: Vec<_> = (0..count).map(|_| parts(kinds, self.number())).collect();
        let setup = self.here.model.setup;
        let is_off = |kind, row: usize| setup.of(kind).switchable && row.is_multiple_of(3);
        let model = &mut self.here.model;
        model.entities.archetype(kinds.iter().copied().collect());
        let spawned = Vec::from_iter(rows.iter().enumerate().map(|(row, parts)| {
            let off = kinds.iter().copied().filter(|&kind| is_off(kind, row));
            model.spawn_row(&(*parts, off.collect()))
        }));
        self.here.expect(spawned, |world| {
            world.spawn_columns(&mut batch(kinds, &rows, is_off)).unwrap().collect()
        });
    }

    fn insert_columns(&mut self, kinds: &[Kind], targets: Targets) {
        let entities = self.here.handles(targets);
        let rows: Vec<_> = entities.iter().map(|_| parts(kinds, self.number())).collect();
        let model = &mut self.here.model;
        let all_live = entities.iter().all(|&entity| model.is_alive(entity));
        for (&entity, parts) in entities.iter().zip(&rows) {
            model.edit_and_drop(if all_live { entity } else { Entity::DEAD }, &[], parts);
            model.settle();
        }
        self.here.expect(all_live, |world| {
            world.insert_columns(&entities, &mut batch(kinds, &rows, |_, _| false)).is_ok()
        });
    }

    fn take_and_spawn(&mut self, targets: Targets) {
        let entities = self.here.handles(targets);
        let model = &mut self.here.model;
        let mut seen = BTreeSet::new();
        let fault = entities.iter().find_map(|&entity| match model.is_alive(entity) {
            false => Some(Refusal::Dead),
            true => (!seen.insert(entity)).then_some(Refusal::Repeated),
        });
        if fault.is_some() {
            return self
                .here
                .expect(fault, |world| world.take_batches(&entities).err().map(refusal));
        }
        let mut groups: Vec<Vec<(Entity, Row)>> = Vec::new();
        for &entity in &entities {
            let row = model.row_of(entity);
            model.take(entity);
            match groups.iter_mut().find(|group| group[0].1.0.kinds() == row.0.kinds()) {
                Some(group) => group.push((entity, row)),
                None => groups.push(vec![(entity, row)]),
            }
        }
        let handles = groups.iter().map(|group| Vec::from_iter(group.iter().map(|row| row.0)));
        let mut batches = Vec::new();
        self.here.expect(Vec::from_iter(handles), |world| {
            let handles;
            (handles, batches) = world.take_batches(&entities).unwrap().into_iter().unzip();
            handles
        });
        for (group, mut batch) in groups.iter().zip(batches) {
            let spawned = Vec::from_iter(group.iter().map(|row| self.here.model.spawn_row(&row.1)));
            self.here.expect(spawned, |world| world.spawn_columns(&mut batch).unwrap().collect());
        }
    }
}
