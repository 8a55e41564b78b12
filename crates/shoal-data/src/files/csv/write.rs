//! Writing batches as CSV.

use std::fmt::Write;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Schema};
use serde_json::json;

use super::looks_like_formula;
use crate::{
    Error,
    columns::{Cell, cells},
    error::Result,
    files::Replacement,
};

/// A float always shows a point or an exponent, so that readers take its column for floats.
fn spell(cell: &Cell<'_>, text: &mut String) -> Result<(), String> {
    let _cannot_fail = match cell {
        Cell::Null => Ok(()),
        Cell::Bool(truth) => write!(text, "{truth}"),
        Cell::Int(number) => write!(text, "{number}"),
        Cell::F32(number) => write!(text, "{number:?}"),
        Cell::F64(number) => write!(text, "{number:?}"),
        Cell::Text(value) => text.write_str(value),
        Cell::Bytes(bytes) => text.write_str(&hex::encode(bytes)),
        Cell::List(items) => {
            let items = (0..items.len()).map(cells(items)?).map(|item| as_json(&item));
            write!(text, "[{}]", items.collect::<Result<Vec<_>, _>>()?.join(","))
        }
    };
    Ok(())
}

fn as_json(item: &Cell<'_>) -> Result<String, String> {
    let mut text = String::new();
    spell(item, &mut text)?;
    Ok(match item {
        Cell::Null => "null".into(),
        Cell::F32(number) if number.is_finite() => text,
        Cell::F64(number) if number.is_finite() => text,
        Cell::Bool(_) | Cell::Int(_) | Cell::List(_) => text,
        _ => json!(text).to_string(),
    })
}

fn from_csv(error: csv::Error) -> Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => Error { io: Some(cause.kind()), ..Error::new(cause) },
        _ => Error::new(error),
    }
}

pub(in crate::files) fn write(
    file: Replacement,
    schema: &Schema,
    batches: &mut dyn Iterator<Item = Result<RecordBatch>>,
    separator: u8,
    guards_formulas: bool,
) -> Result<Replacement> {
    let mut writer =
        csv::WriterBuilder::new().delimiter(separator).buffer_capacity(1 << 16).from_writer(file);
    let mut text = String::new();
    let mut write_row = |row: &mut dyn Iterator<Item = (Cell<'_>, bool)>| {
        for (cell, may_be_text) in row {
            text.clear();
            spell(&cell, &mut text).map_err(Error::new)?;
            if guards_formulas
                && may_be_text
                && matches!(cell, Cell::Text(_))
                && looks_like_formula(&text)
            {
                text.insert(0, '\'');
            }
            writer.write_field(&text).map_err(from_csv)?;
        }
        writer.write_record(None::<&str>).map_err(from_csv)
    };
    write_row(&mut schema.fields().iter().map(|it| (Cell::Text(it.name().into()), true)))?;
    for batch in batches {
        let batch = batch?;
        let columns = batch.columns().iter().zip(schema.fields()).map(|(array, column)| {
            let cells = cells(array).map_err(|cause| Error::new(cause).in_column(column.name()))?;
            Ok((cells, !DataType::is_numeric(column.data_type())))
        });
        let columns = columns.collect::<Result<Vec<_>>>()?;
        for row in 0..batch.num_rows() {
            write_row(&mut columns.iter().map(|(cells, may_be_text)| (cells(row), *may_be_text)))?;
        }
    }
    writer.into_inner().map_err(|error| error.into_error().into())
}
