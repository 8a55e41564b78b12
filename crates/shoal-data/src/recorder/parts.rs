//! One recorded table on disk: a folder of Parquet files, each named by its first and last step.
//!
//! At every moment the folder holds whole steps, each once, up to some step. So parts appear by a
//! rename, and go from the last to the first.

use std::{
    fs,
    ops::RangeInclusive,
    path::{Path, PathBuf},
};

use arrow_array::{RecordBatch, RecordBatchReader, cast::AsArray, types::UInt64Type};
use arrow_schema::SchemaRef;
use arrow_select::concat::concat_batches;

use crate::{
    Error,
    error::Result,
    files::{ParquetWriter, Replacement, read_parquet},
};

/// A part ends with the step that passes either of these.
const PART_STEPS: usize = 1024;
const PART_BYTES: usize = 8 << 20;

pub(super) struct Parts {
    folder: PathBuf,
    /// The steps of each file, in order.
    written: Vec<RangeInclusive<u64>>,
    has_checked_columns: bool,
    /// What is not in a file yet, by step.
    held: Vec<(u64, RecordBatch)>,
    held_bytes: usize,
    /// Once too much is held: a file with all of that, and the rest of the step that is under way.
    overflow: Option<ParquetWriter>,
}

fn steps_in(name: &str) -> Option<RangeInclusive<u64>> {
    let (first, last) = name.strip_suffix(".parquet")?.split_once('-')?;
    let steps = first.parse().ok()?..=last.parse().ok()?;
    (name_of(&steps) == name).then_some(steps)
}

fn name_of(steps: &RangeInclusive<u64>) -> String {
    format!("{:010}-{:010}.parquet", steps.start(), steps.end())
}

impl Parts {
    pub fn open(folder: PathBuf) -> Result<Self> {
        fs::create_dir_all(&folder)?;
        let mut written = Vec::new();
        for entry in fs::read_dir(&folder)? {
            written.extend(entry?.file_name().to_str().and_then(steps_in));
        }
        written.sort_by_key(|steps| *steps.start());
        Ok(Self {
            folder,
            written,
            has_checked_columns: false,
            held: Vec::new(),
            held_bytes: 0,
            overflow: None,
        })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn path(&self, steps: &RangeInclusive<u64>) -> PathBuf {
        self.folder.join(name_of(steps))
    }

    /// It is made outside the folder, where no reader of the table can meet it.
    fn new_file(&self, schema: SchemaRef) -> Result<ParquetWriter> {
        ParquetWriter::new(
            Replacement::new(&self.folder.join("part"), self.folder.parent())?,
            schema,
        )
    }

    /// Forgets this step and all later ones.
    pub fn cut_from(&mut self, step: u64) -> Result<()> {
        self.overflow = None;
        while let Some((_, batch)) = self.held.pop_if(|held| held.0 >= step) {
            self.held_bytes -= batch.get_array_memory_size();
        }
        while let Some(steps) = self.written.pop_if(|steps| *steps.end() >= step) {
            if *steps.start() >= step {
                fs::remove_file(self.path(&steps))?;
            } else {
                let kept = *steps.start()..=step - 1;
                // Under the old name first: with both names there, a crash would leave steps twice.
                self.copy_before(step, &self.path(&steps))
                    .map_err(|it| it.in_file(&self.path(&steps)))?;
                fs::rename(self.path(&steps), self.path(&kept))?;
                self.written.push(kept);
            }
            Replacement::sync_folder(&self.folder)?;
        }
        Ok(())
    }

    fn copy_before(&self, step: u64, path: &Path) -> Result<()> {
        let batches = read_parquet(path)?;
        let mut file = self.new_file(batches.schema())?;
        for batch in batches {
            let batch = batch?;
            let steps =
                batch.column_by_name("step").and_then(|it| it.as_primitive_opt::<UInt64Type>());
            let steps = steps.ok_or_else(|| Error::new("it has no column of steps"))?;
            file.write(&batch.slice(0, steps.values().partition_point(|&it| it < step)))?;
        }
        file.finish()?.put_at(path)
    }

    fn check_columns(&self, schema: &SchemaRef) -> Result<()> {
        let Some(last) = self.written.last().map(|steps| self.path(steps)) else { return Ok(()) };
        let old = read_parquet(&last).map_err(|error| error.in_file(&last))?.schema();
        if old.fields() != schema.fields() {
            return Err(Error::new(
                "its earlier steps have other columns; record to another folder",
            ));
        }
        Ok(())
    }

    pub fn add(&mut self, step: u64, batch: RecordBatch) -> Result<()> {
        if !std::mem::replace(&mut self.has_checked_columns, true) {
            self.check_columns(batch.schema_ref())?;
        }
        if let Some(file) = &mut self.overflow {
            return file.write(&batch);
        }
        self.held_bytes += batch.get_array_memory_size();
        self.held.push((step, batch));
        if self.held_bytes >= PART_BYTES {
            self.overflow = Some(self.file_of_held()?);
        }
        Ok(())
    }

    fn file_of_held(&self) -> Result<ParquetWriter> {
        let schema = self.held[0].1.schema();
        let mut file = self.new_file(schema.clone())?;
        file.write(&concat_batches(&schema, self.held.iter().map(|held| &held.1))?)?;
        Ok(file)
    }

    pub fn end_step(&mut self) -> Result<()> {
        if self.overflow.is_some() || self.held.len() >= PART_STEPS { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<()> {
        let Some((first, last)) = self.held.first().zip(self.held.last()) else { return Ok(()) };
        let steps = first.0..=last.0;
        let file = self.overflow.take().map_or_else(|| self.file_of_held(), Ok)?;
        file.finish()?.put_at(&self.path(&steps))?;
        self.written.push(steps);
        (self.held, self.held_bytes) = (Vec::new(), 0);
        Ok(())
    }
}
