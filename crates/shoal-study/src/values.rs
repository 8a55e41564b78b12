//! Putting batches side by side, and reading single values from them.

use std::{collections::HashSet, sync::Arc};

use arrow_array::{
    Array, ArrayRef, RecordBatch, UInt64Array,
    cast::AsArray,
    downcast_integer_array,
    types::{Float32Type, Float64Type},
};
use arrow_schema::DataType;
use shoal_data::{RowType, to_batch};

use crate::Outcome;

pub(crate) type Named = (String, ArrayRef);

pub(crate) fn counts(name: &str, values: impl IntoIterator<Item = u64>) -> Named {
    (name.into(), Arc::new(UInt64Array::from_iter_values(values)))
}

pub(crate) fn columns(batch: &RecordBatch) -> impl Iterator<Item = Named> {
    let names = batch.schema_ref().fields().iter().map(|field| field.name().clone());
    names.zip(batch.columns().iter().cloned())
}

/// The columns of `batch`, with these of its rows.
pub(crate) fn taken(
    batch: &RecordBatch,
    rows: impl IntoIterator<Item = usize>,
) -> Outcome<Vec<Named>> {
    let rows = UInt64Array::from_iter_values(rows.into_iter().map(|row| row as u64));
    columns(batch)
        .map(|(name, all)| Ok((name, arrow_select::take::take(&all, &rows, None)?)))
        .collect()
}

pub(crate) fn table(columns: impl IntoIterator<Item = Named>) -> Outcome<RecordBatch> {
    let (columns, mut names) = (Vec::from_iter(columns), HashSet::new());
    if let Some((name, _)) = columns.iter().find(|column| !names.insert(&column.0)) {
        Err(format!(
            "two columns of the results would be named `{name}`; rename the parameter or measure"
        ))?;
    }
    Ok(RecordBatch::try_from_iter_with_nullable(
        columns.into_iter().map(|(name, values)| (name, values, true)),
    )?)
}

/// The column `step`, and then the measures.
pub(crate) fn series_table<M: RowType>(series: Vec<(u64, M)>) -> Outcome<RecordBatch> {
    let (steps, measures): (Vec<_>, Vec<_>) = series.into_iter().unzip();
    table([counts("step", steps)].into_iter().chain(columns(&to_batch(measures)?)))
}

pub(crate) fn can_be_drawn(data_type: &DataType) -> bool {
    data_type.is_integer()
        || matches!(data_type, DataType::Float32 | DataType::Float64 | DataType::Boolean)
}

/// `None` for a null, or what is no number.
pub(crate) fn number(values: &dyn Array, row: usize) -> Option<f64> {
    values.is_valid(row).then_some(())?;
    Some(downcast_integer_array! {
        values => values.value(row) as f64,
        DataType::Float32 => values.as_primitive::<Float32Type>().value(row).into(),
        DataType::Float64 => values.as_primitive::<Float64Type>().value(row),
        DataType::Boolean => values.as_boolean().value(row).into(),
        _ => return None,
    })
}

/// As it would be typed on the command line. A null is empty.
pub(crate) fn text(values: &dyn Array, row: usize) -> String {
    if values.is_null(row) {
        return String::new();
    }
    downcast_integer_array! {
        values => values.value(row).to_string(),
        DataType::Float32 => values.as_primitive::<Float32Type>().value(row).to_string(),
        DataType::Float64 => values.as_primitive::<Float64Type>().value(row).to_string(),
        DataType::Boolean => values.as_boolean().value(row).to_string(),
        DataType::Utf8 => values.as_string::<i32>().value(row).into(),
        DataType::Dictionary(..) => {
            let dictionary = values.as_any_dictionary();
            number(dictionary.keys(), row).map(|key| text(dictionary.values(), key as usize)).unwrap_or_default()
        }
        DataType::List(_) => {
            let items = values.as_list::<i32>().value(row);
            format!("[{}]", Vec::from_iter((0..items.len()).map(|item| text(&items, item))).join(","))
        }
        _ => "…".into(),
    }
}
