//! The new entities' values, held until the whole file is known to be good.
//!
//! Rows with the same components spawn together, in the order in which each set first appears. So the
//! world does not depend on the format, or on where a file's blocks end.

use std::collections::HashMap;

use shoal_ecs::{Batch, Column, Entity, Tree, World};

use super::{Fault, gather::Gatherer, ids::Targets};
use crate::{
    columns::{Content, Plan, Stored},
    error::Result,
    files::Rules,
};

/// Trees are large, so they become values this often.
const ROWS_IN_A_BATCH: usize = 4096;

type RowFault = (u32, Fault);

/// One component of the rows that are in no batch yet.
#[derive(Default)]
struct Loose {
    bytes: Vec<u8>,
    trees: Vec<Tree>,
    /// For each tree, the first of its fields that was empty.
    left_out: Vec<Option<usize>>,
}

/// The rows that have one set of components.
struct Group {
    rows: Vec<u32>,
    batches: Vec<Batch>,
    loose_rows: usize,
    /// Each with the number of its component.
    loose: Vec<(usize, Loose)>,
}

pub(super) struct Staging<'p> {
    plan: &'p Plan,
    /// Each with its first field.
    components: Vec<(&'p Stored, usize)>,
    groups: Vec<Group>,
    by_components: HashMap<Vec<bool>, usize>,
    /// Which components the last row had, and its group.
    last: (Vec<bool>, Option<usize>),
}

impl Loose {
    fn add(&mut self, stored: &Stored, gatherer: &mut Gatherer<'_>) -> Result<(), Fault> {
        let Some(places) = &stored.places else {
            self.trees.push(gatherer.tree(stored.value_node())?);
            self.left_out.push(gatherer.left_out.take());
            return Ok(());
        };
        let start = self.bytes.len();
        self.bytes.resize(start + stored.erased.layout().size(), 0);
        places.iter().try_for_each(|&(field, ref place)| {
            place.write(
                &gatherer.take(field).ok_or_else(|| Fault::empty(field))?,
                &mut self.bytes[start..],
            );
            Ok(())
        })
    }

    fn into_column(
        self,
        (stored, first_field): (&Stored, usize),
        rows: &[u32],
    ) -> Result<Column, RowFault> {
        let erased = &stored.erased;
        let column = match stored.places {
            Some(_) => erased.column_from_bytes(&self.bytes, rows.len()),
            None => erased.column_from_trees(&self.trees),
        };
        column.map_err(|error| {
            // The engine's error does not say which row it is about, so each is tried alone.
            let alone = |(at, tree)| {
                Some((at, erased.column_from_trees(std::slice::from_ref(tree)).err()?))
            };
            let (at, error) = self.trees.iter().enumerate().find_map(alone).unwrap_or((0, error));
            let cause = error.to_string().replacen("value 0 does not fit the type: ", "", 1);
            let empty = self
                .left_out
                .get(at)
                .copied()
                .flatten()
                .filter(|_| cause.contains("missing field"));
            let field = if stored.value_node().is_one_column() { first_field } else { usize::MAX };
            (rows[at], empty.map_or(Fault { field, cause }, Fault::empty))
        })
    }
}

impl Group {
    fn make_batch(&mut self, components: &[(&Stored, usize)]) -> Result<(), RowFault> {
        let rows = &self.rows[self.rows.len() - std::mem::take(&mut self.loose_rows)..];
        let mut batch = Batch::new(rows.len());
        for (component, loose) in &mut self.loose {
            let column = std::mem::take(loose).into_column(components[*component], rows)?;
            batch.push(column).expect("the plan has each component once");
        }
        self.batches.push(batch);
        Ok(())
    }
}

impl<'p> Staging<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        let components = Vec::from_iter(plan.parts.iter().filter_map(|part| match &part.content {
            Content::Component(stored) => Some((stored, part.fields.start)),
            _ => None,
        }));
        let last = (vec![false; components.len()], None);
        Self { plan, components, groups: Vec::new(), by_components: HashMap::new(), last }
    }

    fn group_of(&mut self, gatherer: &Gatherer<'_>) -> Result<usize, Fault> {
        let (has, group) = &mut self.last;
        for ((stored, _), had) in self.components.iter().zip(&mut *has) {
            let has = !stored.is_optional || gatherer.is_present(&stored.node)?;
            if std::mem::replace(had, has) != has {
                *group = None;
            }
        }
        Ok(*group.get_or_insert_with(|| {
            self.by_components.get(has).copied().unwrap_or_else(|| {
                let loose =
                    (0..has.len()).filter(|&it| has[it]).map(|it| (it, Loose::default())).collect();
                self.groups.push(Group {
                    rows: Vec::new(),
                    batches: Vec::new(),
                    loose_rows: 0,
                    loose,
                });
                self.by_components.insert(has.clone(), self.groups.len() - 1);
                self.groups.len() - 1
            })
        }))
    }

    pub fn add_row(
        &mut self,
        row: u32,
        values: &mut [Option<Tree>],
        rules: Rules,
    ) -> Result<(), RowFault> {
        let fields = &self.plan.fields;
        let mut gatherer = Gatherer { fields, values, is_from_text: rules.is_text, left_out: None };
        let group = self.group_of(&gatherer).map_err(|fault| (row, fault))?;
        let group = &mut self.groups[group];
        for (component, loose) in &mut group.loose {
            loose
                .add(self.components[*component].0, &mut gatherer)
                .map_err(|fault| (row, fault))?;
        }
        group.rows.push(row);
        group.loose_rows += 1;
        match group.loose_rows {
            ROWS_IN_A_BATCH => group.make_batch(&self.components),
            _ => Ok(()),
        }
    }

    /// Ends the rows.
    pub fn seal(&mut self) -> Result<(), RowFault> {
        let mut unfinished = self.groups.iter_mut().filter(|group| group.loose_rows > 0);
        unfinished.try_for_each(|group| group.make_batch(&self.components))
    }

    /// The entity of each row.
    pub fn spawn(mut self, world: &mut World, targets: &Targets) -> Result<Vec<Entity>> {
        let mut spawned =
            vec![Entity::DEAD; self.groups.iter().map(|group| group.rows.len()).sum()];
        let has_handles = self.plan.parts.iter().any(|part| {
            matches!(part.content, Content::Component(_))
                && targets.are_used_in(part.fields.clone())
        });
        // Hooks and indexes must see final values, so rows that point at each other start out empty.
        let starts_empty = has_handles && targets.has_new_rows();
        for Group { rows, batches, .. } in &mut self.groups {
            if has_handles && !starts_empty {
                for batch in batches {
                    world.map_entities(batch, |stand_in| targets.entity(stand_in, &[]))?;
                }
            } else if starts_empty {
                let entities = world.spawn_batch(rows.iter().map(|_| ()));
                rows.iter().zip(entities).for_each(|(&row, entity)| spawned[row as usize] = entity);
            }
        }
        for Group { rows, batches, .. } in self.groups {
            for (rows, mut batch) in rows.chunks(ROWS_IN_A_BATCH).zip(batches) {
                if starts_empty {
                    world
                        .map_entities(&mut batch, |stand_in| targets.entity(stand_in, &spawned))?;
                    let entities = Vec::from_iter(rows.iter().map(|&row| spawned[row as usize]));
                    world.insert_columns(&entities, &mut batch)?;
                } else {
                    let entities = world.spawn_columns(&mut batch)?;
                    rows.iter()
                        .zip(entities)
                        .for_each(|(&row, entity)| spawned[row as usize] = entity);
                }
            }
        }
        Ok(spawned)
    }
}
