//! One batch, while its rows are gathered.

use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_buffer::{MutableBuffer, NullBufferBuilder};
use arrow_schema::Schema;
use shoal_ecs::{ColumnView, Entity, Tree, World};

use super::arrays;
use crate::{
    Error,
    columns::{Content, Field, IdType, Kind, Part, Place, Plan},
    error::Result,
};

/// A batch ends at either of these, or with the chunk that passes it.
const FULL_BYTES: usize = 4 << 20;
const FULL_ROWS: usize = 1 << 16;

pub(super) enum Rows {
    All(usize),
    Some(Vec<usize>),
}

impl Rows {
    pub fn len(&self) -> usize {
        match self {
            Self::All(len) => *len,
            Self::Some(rows) => rows.len(),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        (0..self.len())
            .map(move |index| if let Self::Some(rows) = self { rows[index] } else { index })
    }
}

enum Values<'p> {
    LeftOut,
    /// A described field, as it is in memory.
    Packed(&'p Place, MutableBuffer, NullBufferBuilder),
    Trees(Vec<Option<Tree>>),
}

pub(super) struct Filling<'p> {
    plan: &'p Plan,
    columns: Vec<Values<'p>>,
    /// The leaves of one value, by field. All are `None` between values.
    leaves: Vec<Option<Tree>>,
    bytes: usize,
    pub rows: usize,
}

/// About how much memory it holds.
fn bytes_in(tree: &Tree) -> usize {
    size_of::<Tree>()
        + match tree {
            Tree::Text(text) => text.len(),
            Tree::Bytes(bytes) => bytes.len(),
            Tree::Option(Some(inner)) | Tree::Variant(_, Some(inner)) => bytes_in(inner),
            Tree::List(items) => items.iter().map(bytes_in).sum(),
            Tree::Map(pairs) => pairs.iter().map(|it| bytes_in(&it.0) + bytes_in(&it.1)).sum(),
            Tree::Struct(fields) => fields.iter().map(|it| it.0.len() + bytes_in(&it.1)).sum(),
            _ => 0,
        }
}

/// Appends one field of some of a view's rows.
fn pack(
    place: &Place,
    view: &ColumnView<'_>,
    rows: &Rows,
    packed: &mut MutableBuffer,
) -> Result<()> {
    let start = packed.len();
    packed.extend_zeros(view.len() * place.size);
    let mut free = &mut packed[start..];
    place.each(view, |field| {
        let to;
        (to, free) = std::mem::take(&mut free).split_at_mut(field.len());
        to.copy_from_slice(field);
    })?;
    if let Rows::Some(rows) = rows {
        let at = |row: usize| start + row * place.size;
        rows.iter()
            .enumerate()
            .for_each(|(kept, &row)| packed.copy_within(at(row)..at(row + 1), at(kept)));
        packed.truncate(at(rows.len()));
    }
    Ok(())
}

impl<'p> Filling<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        let mut columns = Vec::from_iter(plan.fields.iter().map(|_| Values::Trees(Vec::new())));
        for part in &plan.parts {
            let Content::Component(stored) = &part.content else { continue };
            for (field, place) in stored.places.iter().flatten() {
                columns[*field] =
                    Values::Packed(place, MutableBuffer::new(0), NullBufferBuilder::new(0));
            }
        }
        for (column, _) in columns.iter_mut().zip(&plan.fields).filter(|it| it.1.is_left_out) {
            *column = Values::LeftOut;
        }
        Self { plan, leaves: vec![None; columns.len()], columns, bytes: 0, rows: 0 }
    }

    pub fn is_full(&self) -> bool {
        self.rows >= FULL_ROWS || self.bytes >= FULL_BYTES
    }

    /// For a field that is not packed.
    pub fn push(&mut self, field: usize, tree: Option<Tree>) {
        if let Values::Trees(trees) = &mut self.columns[field] {
            self.bytes += tree.as_ref().map_or(size_of::<Tree>(), bytes_in);
            trees.push(tree);
        }
    }

    pub fn add_values(&mut self, part: &Part, view: &ColumnView<'_>, rows: &Rows) -> Result<()> {
        let Content::Component(stored) = &part.content else { unreachable!("it has values") };
        if let Some(flag) = stored.flag() {
            rows.iter().for_each(|_| self.push(flag, Some(Tree::Bool(true))));
        }
        if stored.places.is_some() {
            for column in &mut self.columns[part.fields.clone()] {
                if let Values::Packed(place, packed, nulls) = column {
                    pack(place, view, rows, packed)?;
                    nulls.append_n_non_nulls(rows.len());
                    self.bytes += rows.len() * place.size;
                }
            }
            return Ok(());
        }
        for row in rows.iter() {
            stored.value_node().scatter(view.tree(row)?, &mut self.leaves).ok_or_else(|| {
                let name = stored.erased.name();
                Error::new(format!(
                    "a `{name}` writes other fields or variants than the type reads"
                ))
            })?;
            for field in part.fields.clone().filter(|&field| Some(field) != stored.flag()) {
                let leaf = self.leaves[field].take();
                self.push(field, leaf);
            }
        }
        Ok(())
    }

    pub fn add_absent(&mut self, part: &Part, rows: usize) {
        let flag =
            if let Content::Component(stored) = &part.content { stored.flag() } else { None };
        for field in part.fields.clone() {
            if let Values::Packed(place, packed, nulls) = &mut self.columns[field] {
                packed.extend_zeros(rows * place.size);
                nulls.append_n_nulls(rows);
                self.bytes += rows * place.size;
            } else {
                let value = (Some(field) == flag).then_some(Tree::Bool(false));
                (0..rows).for_each(|_| self.push(field, value.clone()));
            }
        }
    }

    pub fn finish(self, world: Option<&World>) -> Result<RecordBatch> {
        let (mut schema, mut arrays) = (Vec::new(), Vec::new());
        for (field @ Field { name, kind, .. }, values) in self.plan.fields.iter().zip(self.columns)
        {
            let id = |entity| id_of(entity, field.id.map(|id| &self.plan.ids[id]), world);
            // Serde may leave a field out of a value, and a dead entity has no id.
            let mut may_be_null = field.is_optional || matches!(kind, Kind::Entity(_));
            let array = match values {
                Values::LeftOut => continue,
                Values::Packed(place, packed, mut nulls) => {
                    arrays::of_packed(kind, place, packed.into(), nulls.finish(), self.rows, &id)
                }
                Values::Trees(trees) => {
                    may_be_null = true;
                    arrays::of_trees(kind, trees, &id)
                }
            };
            arrays.push(array.map_err(|error| error.in_column(name))?);
            schema.push(arrow_schema::Field::new(name, kind.data_type(), may_be_null));
        }
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows));
        Ok(RecordBatch::try_new_with_options(Arc::new(Schema::new(schema)), arrays, &options)?)
    }
}

fn id_of(entity: Entity, id: Option<&IdType>, world: Option<&World>) -> Result<Option<Tree>> {
    if entity == Entity::DEAD || world.is_some_and(|world| !world.contains(entity)) {
        return Ok(None);
    }
    let Some((id, world)) = id.zip(world) else {
        return Ok(Some(Tree::Int(entity.to_bits().into())));
    };
    let mut found = None;
    if let Some(view) = id.stored.id.and_then(|component| world.view(entity, component).ok()) {
        id.read(&view, |_, id| found = Some(id))?;
    }
    let name = id.stored.erased.name();
    found
        .map(Some)
        .ok_or_else(|| Error::new(format!("it points at {entity}, which has no `{name}`")))
}
