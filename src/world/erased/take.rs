//! Taking entities out of the world with their values.
//!
//! Invariant: an entity is taken only through an edge that removes exactly the components that it
//! has, so every field of the row is written, and each then moves to the list of its own type.
#![allow(unsafe_code)]

use std::ptr::NonNull;

use rustc_hash::{FxHashMap, FxHashSet};

use super::rows::lay_out;
use crate::{
    Batch, Column, ComponentId, Entity, Error, World,
    columns::LooseValues,
    storage::{ArchetypeId, Block, Bundles, Field},
    world::edits::edges::{Edge, EditFields},
};

/// The entities that have one set of components, while they are taken.
struct Haul {
    entities: Vec<Entity>,
    fields: Box<[Field]>,
    row: Block,
    edge: Edge,
    values: Vec<LooseValues<'static>>,
}

impl World {
    /// Ends `entities`, and returns their components: a batch for each set of components, in the
    /// order first met, with the handle that each row had. O(the values).
    ///
    /// No value is cloned or dropped. To hooks each is a despawn, and what they queue applies at the
    /// end. Links are cut, but nothing dies with them.
    ///
    /// # Errors
    /// If one is dead or is listed twice. Nothing is taken then.
    pub fn take_batches(
        &mut self,
        entities: &[Entity],
    ) -> Result<Vec<(Vec<Entity>, Batch)>, Error> {
        let batches = self.take_unsettled(entities)?;
        self.flush_hook_commands();
        Ok(self.storage.held_panic().resume_or_return(batches))
    }

    pub(in crate::world) fn take_unsettled(
        &mut self,
        entities: &[Entity],
    ) -> Result<Vec<(Vec<Entity>, Batch)>, Error> {
        let (members, haul_of) = self.sort_by_components(entities)?;
        let mut hauls = Vec::from_iter(members.into_iter().map(|it| self.haul(it)));
        for (&entity, index) in entities.iter().zip(haul_of) {
            let Haul { fields, row, edge, values, .. } = &mut hauls[index];
            for (field, values) in fields.iter().zip(&mut *values) {
                if self.catalog[field.component].switchable
                    && self.cell_of(entity, field.component).is_some_and(|cell| !cell.is_enabled())
                {
                    values.disabled.insert(values.len());
                }
            }
            let at = self.storage.locate(entity).expect("hooks can only queue commands");
            let bundles = Bundles { inserted: NonNull::dangling(), removed: Some(row.start()) };
            // SAFETY: the entity still has the components that the edge removes into the row, and
            // each list has room for every entity of its haul.
            unsafe {
                self.edit_unsettled(entity, at, *edge, bundles);
                for (field, values) in fields.iter().zip(values) {
                    values.push(row.start().add(field.offset));
                }
            }
            self.despawn_one(entity, &mut Default::default());
        }
        let finish = |Haul { entities, values, .. }| {
            let mut batch = Batch::new(entities.len());
            batch.columns.extend(values.into_iter().map(Column));
            (entities, batch)
        };
        Ok(hauls.into_iter().map(finish).collect())
    }

    /// The entities of each set of components, and the place of each entity's set in that list.
    fn sort_by_components(
        &self,
        entities: &[Entity],
    ) -> Result<(Vec<Vec<Entity>>, Vec<usize>), Error> {
        let mut places = FxHashMap::<(ArchetypeId, Vec<ComponentId>), usize>::default();
        let mut seen = FxHashSet::with_capacity_and_hasher(entities.len(), Default::default());
        let (mut members, mut haul_of) = (Vec::new(), Vec::with_capacity(entities.len()));
        for &entity in entities {
            let archetype = self.locate(entity)?.archetype;
            if !seen.insert(entity) {
                return Err(Error::RepeatedEntity(entity));
            }
            let key = (archetype, self.storage.sparse_components(entity).collect());
            let place = *places.entry(key).or_insert_with(|| {
                members.push(Vec::new());
                members.len() - 1
            });
            members[place].push(entity);
            haul_of.push(place);
        }
        Ok((members, haul_of))
    }

    fn haul(&mut self, entities: Vec<Entity>) -> Haul {
        let at = self.storage.locate(entities[0]).expect("it was seen to be alive");
        let components = self.components_of(entities[0], at);
        let (kinds, layout) = lay_out(components.iter().map(|&id| &self.catalog[id].value));
        let values = kinds.0.iter().map(|(kind, _)| LooseValues::with_room(kind, entities.len()));
        let fields = components.iter().zip(&kinds.0);
        let fields: Box<[_]> =
            fields.map(|(&component, &(_, offset))| Field { component, offset }).collect();
        let edit = EditFields { removed: fields.clone(), inserted: [].into() };
        let edge = self.edge_for_fields(edit, at.archetype);
        Haul { values: values.collect(), entities, fields, row: Block::new(layout), edge }
    }
}
