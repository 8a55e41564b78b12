//! Rows from anywhere, and how an error points at one.

use std::collections::HashMap;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchReader};

use super::{Fault, Matched};
use crate::{
    Error,
    columns::{Field, Plan},
    error::Result,
    files::Rules,
};

/// Some rows.
pub(crate) struct Block {
    pub len: usize,
    /// For each field, unless the file lacks it.
    pub arrays: Vec<Option<ArrayRef>>,
    /// For a CSV, the line of each row.
    pub lines: Vec<u64>,
}

pub(crate) struct Source<'a> {
    pub matched: Matched,
    pub blocks: Box<dyn Iterator<Item = Result<Block>> + 'a>,
    pub rules: Rules,
}

impl<'a> Source<'a> {
    pub fn of_batches(fields: &[Field], batches: impl RecordBatchReader + 'a) -> Result<Self> {
        Ok(Self::of_matched(Matched::of_schema(fields, &batches.schema())?, batches))
    }

    pub fn of_matched(matched: Matched, batches: impl RecordBatchReader + 'a) -> Self {
        let wanted =
            Vec::from_iter(matched.columns.iter().map(|it| it.map(|it| matched.names[it].clone())));
        let blocks = batches.map(move |batch| Block::of_batch(&batch?, &wanted));
        Self { matched, blocks: Box::new(blocks), rules: Rules::default() }
    }
}

impl Block {
    /// `wanted` has the name of each field's column.
    fn of_batch(batch: &RecordBatch, wanted: &[Option<String>]) -> Result<Self> {
        let names = batch.schema_ref().fields().iter().map(|field| field.name());
        let by_name: HashMap<_, _> = names.zip(batch.columns()).collect();
        let array = |name: &String| match by_name.get(name) {
            Some(&array) => Ok(array.clone()),
            None => Err(Error::new("one of the batches lacks it").in_column(name)),
        };
        let arrays = wanted.iter().map(|name| name.as_ref().map(array).transpose());
        Ok(Self {
            len: batch.num_rows(),
            arrays: arrays.collect::<Result<_>>()?,
            lines: Vec::new(),
        })
    }
}

/// What the user calls each row and each column.
pub(super) struct Places {
    columns: Vec<String>,
    /// Each row whose line does not follow that of the row before it, with that line.
    jumps: Vec<(u32, u64)>,
}

impl Places {
    pub fn new(plan: &Plan, matched: &Matched) -> Self {
        let name = |(field, column): (&Field, &Option<usize>)| {
            column.map_or(&field.name, |column| &matched.names[column]).clone()
        };
        Self {
            columns: plan.fields.iter().zip(&matched.columns).map(name).collect(),
            jumps: vec![(0, 1)],
        }
    }

    /// Rows come in order.
    pub fn note(&mut self, row: u32, line: Option<u64>) {
        let (first, first_line) = self.jumps[self.jumps.len() - 1];
        self.jumps.extend(
            line.filter(|&it| it != first_line + u64::from(row - first)).map(|it| (row, it)),
        );
    }

    pub fn row(&self, row: u32) -> u64 {
        let (first, line) = self.jumps[self.jumps.partition_point(|jump| jump.0 <= row) - 1];
        line + u64::from(row - first)
    }

    pub fn column(&self, field: usize) -> &str {
        &self.columns[field]
    }

    pub fn blame(&self, row: u32, Fault { field, cause }: Fault) -> Error {
        Error { column: self.columns.get(field).cloned(), ..Error::new(cause) }
            .in_row(self.row(row))
    }
}
