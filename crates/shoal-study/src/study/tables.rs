//! From the files of the runs to the tables of a study, one run in memory at a time.

use std::{iter::repeat_n, sync::Arc};

use arrow_array::{ArrayRef, RecordBatch, StringArray, new_null_array};
use arrow_select::concat::concat_batches;
use shoal_data::DataFile;

use super::{
    Failure, Results, bands,
    folder::{Ending, Folder, Record},
};
use crate::{
    Outcome,
    values::{self, Named, counts},
};

pub(super) struct Tables<'a> {
    /// A row for each point.
    pub points: RecordBatch,
    pub seeds: &'a [u64],
    /// The columns of a run's series, with no rows.
    pub no_series: RecordBatch,
}

impl<'a> Tables<'a> {
    /// Fails if two columns would share a name, before any run has cost time.
    pub fn new(points: RecordBatch, seeds: &'a [u64], no_series: RecordBatch) -> Outcome<Self> {
        let record = Record {
            start: None,
            steps: 0,
            ending: Ending::Failed(String::new()),
            series: no_series.clone(),
        };
        let tables = Self { points, seeds, no_series };
        tables.row_of(0, &record)?;
        tables.series_of(0, &record)?;
        Ok(tables)
    }

    fn seed(&self, run: usize) -> u64 {
        self.seeds[run % self.seeds.len()]
    }

    /// The columns that say which run it is.
    fn labels(&self, run: usize, rows: usize) -> Outcome<Vec<Named>> {
        let mut labels = vec![counts("run", repeat_n(run as u64, rows))];
        labels.extend(values::taken(&self.points, repeat_n(run / self.seeds.len(), rows))?);
        labels.push(counts("seed", repeat_n(self.seed(run), rows)));
        Ok(labels)
    }

    fn series_of(&self, run: usize, Record { series, .. }: &Record) -> Outcome<RecordBatch> {
        values::table(
            self.labels(run, series.num_rows())?.into_iter().chain(values::columns(series)),
        )
    }

    fn row_of(
        &self,
        run: usize,
        Record { steps, ending, series, .. }: &Record,
    ) -> Outcome<RecordBatch> {
        let (hash, error) = match ending {
            Ending::Hashed(hash) => (Some(format!("{hash:016x}")), None),
            Ending::Unhashed(_) => (None, None),
            Ending::Failed(cause) => (None, Some(cause.clone())),
        };
        let last = match series.num_rows().checked_sub(1).filter(|_| error.is_none()) {
            Some(row) => values::taken(series, [row])?,
            None => values::columns(series)
                .map(|(name, it)| (name, new_null_array(it.data_type(), 1)))
                .collect(),
        };
        let text = |name: &str, text| {
            (name.to_owned(), Arc::new(StringArray::from(vec![text])) as ArrayRef)
        };
        let mut row = self.labels(run, 1)?;
        row.push(counts("steps", [*steps]));
        row.extend(last.into_iter().skip(1).chain([text("hash", hash), text("error", error)]));
        values::table(row)
    }

    pub fn write(&self, folder: &Folder) -> Outcome<Results> {
        /// A batch of one row takes kilobytes, so they are joined this often.
        const ROWS_JOINED: usize = 1024;
        let count = self.points.num_rows() * self.seeds.len();
        let label = super::bands::labeller(&self.points);
        let (mut joined, mut rows, mut failures, mut unhashed) =
            (Vec::new(), Vec::new(), Vec::new(), None);
        let mut longest = 0;
        let mut series_of = |run| -> Outcome<RecordBatch> {
            let record =
                folder.read(run).map_err(|error| format!("cannot read back run {run}: {error}"))?;
            rows.push(self.row_of(run, &record)?);
            if rows.len() == ROWS_JOINED || run + 1 == count {
                joined.push(concat_batches(rows[0].schema_ref(), &rows)?);
                rows.clear();
            }
            longest = record.steps.max(longest);
            let series = self.series_of(run, &record);
            match record.ending {
                Ending::Failed(cause) => {
                    let point = label(run / self.seeds.len());
                    failures.push(Failure { run, point, seed: self.seed(run), cause })
                }
                Ending::Unhashed(cause) => _ = unhashed.get_or_insert(cause),
                Ending::Hashed(_) => {}
            }
            series
        };
        let all = (0..count).map(|run| Ok(series_of(run).map_err(std::io::Error::other)?));
        DataFile::new(folder.path.join("series.parquet")).write(all)?;
        bands::plot(self, folder, longest)?.write(&folder.path.join("series.svg"))?;
        let runs = concat_batches(joined[0].schema_ref(), &joined)?;
        // Last, so that whoever finds this file finds the others too.
        DataFile::new(folder.path.join("runs.parquet")).write([Ok(runs.clone())])?;
        Ok(Results { runs, failures, resumed: 0, unhashed })
    }
}
