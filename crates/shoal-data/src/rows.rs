//! Rows of a plain struct, which pass through a world of their own.

use arrow_array::{RecordBatch, RecordBatchIterator};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use shoal_ecs::{Column, Entity, World};

use crate::{DataFile, Imported, Table, columns::Plan, error::Result, export::batch_of_values};

/// A type whose values can be rows: any that has serde. A value with no named fields is the column
/// `value`.
pub trait RowType: Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<T: Serialize + DeserializeOwned + Send + Sync + 'static> RowType for T {}

/// A tuple or a number cannot be registered as a component, and this can.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct Row<T>(T);

fn world_of<T: RowType>() -> (World, Table) {
    let mut world = World::new();
    world.register::<Row<T>>("value").serde();
    (world, Table::of::<&Row<T>>())
}

fn imported<T: RowType>(
    import: impl FnOnce(&Table, &mut World) -> Result<Imported<Entity>>,
) -> Result<Imported<T>> {
    let (mut world, table) = world_of::<T>();
    let Imported { rows, unused_columns } = import(&table, &mut world)?;
    let rows = rows.into_iter().map(|row| Ok(world.remove::<(Row<T>,)>(row)?.0.0));
    Ok(Imported { rows: rows.collect::<Result<_>>()?, unused_columns })
}

/// [`to_batch`], with the columns worked out once.
pub(crate) fn batch_maker<T: RowType>() -> Result<impl Fn(Vec<T>) -> Result<RecordBatch> + Send> {
    let (world, table) = world_of::<T>();
    let plan = Plan::new(&table, &world)?;
    Ok(move |rows: Vec<T>| {
        let values = Column::from(Vec::from_iter(rows.into_iter().map(Row)));
        batch_of_values(&plan, &world.view_column(&values)?, None)
    })
}

/// One batch with a row for each value, and a column for each field. O(rows).
pub fn to_batch<T: RowType>(rows: impl IntoIterator<Item = T>) -> Result<RecordBatch> {
    batch_maker()?(rows.into_iter().collect())
}

/// The way back from [`to_batch`], with the conversions of an import. Other columns are ignored.
pub fn from_batch<T: RowType>(batch: &RecordBatch) -> Result<Vec<T>> {
    let batches = RecordBatchIterator::new([Ok(batch.clone())], batch.schema());
    Ok(imported(|table, world| table.import_batches(world, batches))?.rows)
}

impl DataFile {
    /// Reads a value from each row, as [`Table::import`] would. O(rows).
    pub fn read_rows<T: RowType>(&self) -> Result<Imported<T>> {
        imported(|table, world| table.import(world, self.clone()))
    }
}
