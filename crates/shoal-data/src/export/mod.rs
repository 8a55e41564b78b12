//! From a world to Arrow batches.

mod arrays;
mod filling;

use std::collections::HashSet;

use arrow_array::RecordBatch;
use shoal_ecs::{Chunk, ColumnView, ComponentId, Entity, Link, Tree, World};

use self::filling::{Filling, Rows};
use crate::{
    columns::{Content, Part, Plan, Stored},
    error::Result,
    table::Filter,
};

enum Remaining<'w> {
    Chunks(Box<dyn Iterator<Item = Chunk<'w>> + 'w>),
    Links(Box<dyn Iterator<Item = Link> + 'w>),
}

pub(crate) struct Batches<'w> {
    world: &'w World,
    plan: Plan,
    filters: Vec<Box<dyn Fn(Entity) -> bool + 'w>>,
    sparse: HashSet<ComponentId>,
    /// `None` after the last batch, or an error.
    remaining: Option<Remaining<'w>>,
    has_given_one: bool,
}

impl<'w> Batches<'w> {
    pub fn new(plan: Plan, filters: &[Filter], world: &'w World) -> Result<Self> {
        let remaining = match plan.parts.first().map(|part| &part.content) {
            Some(Content::Links(relation)) => Remaining::Links((relation.links)(world)),
            _ => Remaining::Chunks(Box::new(world.chunks().filter(|chunk| !chunk.is_sparse()))),
        };
        let sparse = world.chunks().filter(Chunk::is_sparse).map(|chunk| chunk.components()[0]);
        Ok(Self {
            world,
            plan,
            filters: filters.iter().map(|filter| filter(world)).collect(),
            sparse: sparse.collect(),
            remaining: Some(remaining),
            has_given_one: false,
        })
    }

    fn passes(&self, entity: Entity) -> bool {
        self.filters.iter().all(|passes| passes(entity))
    }

    /// The rows of a chunk that belong in the table, if any can.
    fn rows_of(&self, chunk: &Chunk<'_>) -> Option<Rows> {
        let mut needed_sparse = Vec::new();
        for part in &self.plan.parts {
            if let Content::Component(Stored { id, is_optional: false, .. }) = part.content {
                match id? {
                    id if chunk.components().contains(&id) => {}
                    id if self.sparse.contains(&id) => needed_sparse.push(id),
                    _ => return None,
                }
            }
        }
        let entities = chunk.entities();
        if self.filters.is_empty() && needed_sparse.is_empty() {
            return Some(Rows::All(entities.len()));
        }
        let belongs = |&row: &usize| {
            let has = |&id| self.world.view(entities[row], id).is_ok();
            self.passes(entities[row]) && needed_sparse.iter().all(has)
        };
        Some(Rows::Some((0..entities.len()).filter(belongs).collect()))
    }

    fn add_chunk(&self, chunk: &Chunk<'_>, filling: &mut Filling<'_>) -> Result<()> {
        let Some(rows) = self.rows_of(chunk) else { return Ok(()) };
        let entities = || rows.iter().map(|row| chunk.entities()[row]);
        for part @ Part { content, fields } in &self.plan.parts {
            match content {
                Content::Handle => entities().for_each(|entity| {
                    filling.push(fields.start, Some(Tree::Int(entity.to_bits().into())));
                }),
                Content::Target(relation) => entities().for_each(|entity| {
                    filling.push(
                        fields.start,
                        (relation.target)(self.world, entity).map(Tree::Entity),
                    );
                }),
                &Content::Component(Stored { id: Some(id), .. })
                    if chunk.components().contains(&id) =>
                {
                    filling.add_values(part, &chunk.column(id)?, &rows)?;
                }
                &Content::Component(Stored { id: Some(id), .. }) if self.sparse.contains(&id) => {
                    for entity in entities() {
                        match self.world.view(entity, id) {
                            Ok(view) => filling.add_values(part, &view, &Rows::All(1))?,
                            Err(_) => filling.add_absent(part, 1),
                        }
                    }
                }
                _ => filling.add_absent(part, rows.len()),
            }
        }
        filling.rows += rows.len();
        Ok(())
    }

    fn add_link(&self, Link { source, target, weight, .. }: Link, filling: &mut Filling<'_>) {
        if self.passes(source) && self.passes(target) {
            let row = [Tree::Entity(source), Tree::Entity(target), Tree::F32(weight)];
            row.into_iter().enumerate().for_each(|(field, tree)| filling.push(field, Some(tree)));
            filling.rows += 1;
        }
    }

    /// The next batch, and whether it used up the rows.
    fn fill(&self, remaining: &mut Remaining<'_>) -> Result<(RecordBatch, bool)> {
        let (mut filling, mut is_last) = (Filling::new(&self.plan), false);
        while !is_last && !filling.is_full() {
            is_last = match remaining {
                Remaining::Chunks(chunks) => {
                    chunks.next().map(|it| self.add_chunk(&it, &mut filling)).transpose()?
                }
                Remaining::Links(links) => links.next().map(|it| self.add_link(it, &mut filling)),
            }
            .is_none();
        }
        Ok((filling.finish(Some(self.world))?, is_last))
    }
}

impl Iterator for Batches<'_> {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut remaining = self.remaining.take()?;
        let batch = self.fill(&mut remaining).map(|(batch, is_last)| {
            self.remaining = (!is_last).then_some(remaining);
            batch
        });
        let is_needless = self.has_given_one && batch.as_ref().is_ok_and(|it| it.num_rows() == 0);
        self.has_given_one = true;
        (!is_needless).then_some(batch)
    }
}

/// Values that belong to no entity, under a plan of their one type. With no world, a handle in them
/// is written as its bits, alive or not.
pub(crate) fn batch_of_values(
    plan: &Plan,
    values: &ColumnView<'_>,
    world: Option<&World>,
) -> Result<RecordBatch> {
    let mut filling = Filling::new(plan);
    filling.add_values(&plan.parts[0], values, &Rows::All(values.len()))?;
    filling.rows = values.len();
    filling.finish(world)
}
