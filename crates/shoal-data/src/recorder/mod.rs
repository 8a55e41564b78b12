//! Recording a run as Parquet data sets.

mod parts;
mod queue;
mod seat;
mod writer;

use std::{fmt, num::NonZeroU64, path::Path, sync::Arc};

use arrow_array::{ArrayRef, RecordBatch, UInt64Array};
use arrow_schema::{DataType, Field, Schema};
use parking_lot::Mutex;
use shoal_ecs::{Column, Component, IntoSystem, Schedule, World};

use self::{
    parts::Parts,
    seat::Seat,
    writer::{Message, Writer},
};
use crate::{
    Error, RowType, Table,
    columns::{Content, Plan},
    error::{Result, quoted},
    export::batch_of_values,
    rows::batch_maker,
};

type Emit<'a> = dyn FnMut(RecordBatch) -> Result<()> + 'a;
/// Emits one table's rows for a step.
type Take = Box<dyn FnMut(&World, u64, &mut Emit<'_>) -> Result<()> + Send>;

struct State {
    seat: Seat,
    tables: Vec<(String, Take)>,
    writer: Writer,
}

/// Appends series, agents and events to Parquet data sets as a model runs. Each gets a folder of its
/// own, and a first column `step`.
///
/// Recording step *k* replaces all that was recorded from *k* on, so the output follows a rollback or
/// a resume. Another thread does the writing. A clone is the same recorder.
#[derive(Clone)]
pub struct Recorder(Arc<Mutex<State>>);

fn with_step(step: u64, batch: &RecordBatch) -> Result<RecordBatch> {
    if batch.column_by_name("step").is_some() {
        return Err(
            Error::new("the recorder adds a column of this name; rename yours").in_column("step")
        );
    }
    let field = Arc::new(Field::new("step", DataType::UInt64, false));
    let steps: ArrayRef = Arc::new(UInt64Array::from_value(step, batch.num_rows()));
    let fields = Vec::from_iter([field].iter().chain(batch.schema_ref().fields()).cloned());
    Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), [&[steps], batch.columns()].concat())?)
}

impl Recorder {
    /// Makes the folder if need be. What it holds stays until those steps are recorded again.
    ///
    /// # Errors
    /// If it cannot be written, or another recorder has it.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        Self::open_rank(folder, 0, 1)
    }

    /// [`open`](Self::open) for one of the `ranks` that share a world. Each table is one data set of the
    /// rows of all of them, except that only rank 0 records series. A resumed run may have other ranks.
    ///
    /// # Errors
    /// As for `open`, or if `rank` is not below `ranks`.
    pub fn open_rank(folder: impl AsRef<Path>, rank: usize, ranks: usize) -> Result<Self> {
        let seat = Seat::new(folder.as_ref(), rank, ranks)?;
        let writer = Writer::start(&seat).map_err(|error| error.in_file(&seat.folder))?;
        Ok(Self(Arc::new(Mutex::new(State { seat, tables: Vec::new(), writer }))))
    }

    fn add(&self, name: &str, take: Take) -> Result<&Self> {
        let state = &mut *self.0.lock();
        if name.is_empty() || !name.chars().all(|it| it.is_alphanumeric() || "_-".contains(it)) {
            return Err(Error::new(format!(
                "the name {} must be letters, digits, `_` and `-`",
                quoted(name)
            )));
        }
        // Some disks take names that differ in case for one.
        if state.tables.iter().any(|table| table.0.to_lowercase() == name.to_lowercase()) {
            return Err(Error::new(format!("the recorder has a table `{name}` already")));
        }
        let folder = state.seat.folder.join(name);
        let parts = Parts::open(folder.clone(), state.seat.clone())
            .map_err(|error| error.in_file(&folder))?;
        state.writer.send(Message::AddTable(parts.into()))?;
        state.tables.push((name.into(), take));
        Ok(self)
    }

    /// Records one row at each step, with a column for each field of what `measure` gives.
    pub fn series<T: RowType>(
        &self,
        name: &str,
        mut measure: impl FnMut(&World) -> Result<T, Box<dyn std::error::Error + Send + Sync>>
        + Send
        + 'static,
    ) -> Result<&Self> {
        let to_batch = batch_maker()?;
        if self.0.lock().seat.rank > 0 {
            return self.add(name, Box::new(|_, _, _| Ok(())));
        }
        self.add(
            name,
            Box::new(move |world, _, emit| {
                emit(to_batch(vec![measure(world).map_err(Error::new)?])?)
            }),
        )
    }

    /// Records the rows of `table` at each step that is a multiple of `every`.
    pub fn agents(&self, name: &str, table: Table, every: u64) -> Result<&Self> {
        let every =
            NonZeroU64::new(every).ok_or_else(|| Error::new("`every` must be at least 1"))?;
        self.add(
            name,
            Box::new(move |world, step, emit| match step % every {
                0 => table.batches(world)?.try_for_each(|batch| emit(batch?)),
                _ => Ok(()),
            }),
        )
    }

    /// Records each event of type `T` that `world` sends from now on, under the next step that is
    /// recorded. `table` is `Table::of::<&T>()`, with any names and ids. It enrols no reader.
    pub fn events<T: Component + Clone>(
        &self,
        name: &str,
        table: Table,
        world: &mut World,
    ) -> Result<&Self> {
        let (plan, erased) = (Plan::new(&table, world)?, world.erased_type::<T>()?);
        let is_of_events = |content: &Content| matches!(content, Content::Component(it) if it.erased.name() == erased.name());
        if plan.parts.len() != 1
            || !is_of_events(&plan.parts[0].content)
            || !table.filters.is_empty()
        {
            let name = erased.name();
            return Err(Error::new(format!(
                "the table for these events must be `Table::of::<&{name}>()`"
            )));
        }
        let mut tap = world.tap_events::<T>();
        let take = move |world: &World, _, emit: &mut Emit<'_>| {
            const EVENTS_IN_A_BATCH: usize = 16_384;
            let (plan, events) = (Plan::new(&table, world)?, tap.read(world)?);
            // A step with no events gives an empty batch, so that the table has its columns on disk.
            events
                .chunks(EVENTS_IN_A_BATCH)
                .chain(events.is_empty().then_some(events))
                .try_for_each(|events| {
                    let events = Column::from(events.to_vec());
                    emit(batch_of_values(&plan, &world.view_column(&events)?, Some(world))?)
                })
        };
        self.add(name, Box::new(take))
    }

    /// Adds a system that records at the end of each run, in a last stage of its own, so that it moves
    /// no sync point. `step` must read the number of the step from the world, as `Random::step` does,
    /// for it to follow a rollback.
    pub fn add_to(
        &self,
        schedule: &mut Schedule,
        step: impl Fn(&World) -> Result<u64, shoal_ecs::Error> + Send + Sync + 'static,
    ) {
        let recorder = self.clone();
        let record = move |world: &mut World| recorder.record(world, step(world)?);
        schedule.add_last_stage("record").add(record.named("record").in_stage("record"));
    }

    /// Call it before the first step of a run, new or resumed. At step 0 it records the world. At a
    /// later one it only removes what came after, since that step was recorded before its checkpoint.
    pub fn start_at(&self, world: &World, step: u64) -> Result<()> {
        match step {
            0 => self.record(world, 0),
            _ => self.0.lock().writer.send(Message::CutFrom(step.saturating_add(1))),
        }
    }

    /// Records the world as it is, as this step. It costs the making of the rows, and waits only
    /// while 64 MiB of them are unwritten.
    ///
    /// # Errors
    /// If the rows cannot be made; then no table has the step. Or if an earlier write failed, as on a
    /// full disk; then every later call fails too, and the files hold whole steps up to some point.
    pub fn record(&self, world: &World, step: u64) -> Result<()> {
        /// Takes back the step unless it ends well, even if a user's function panics.
        struct Step<'a>(&'a mut Writer, Option<u64>);
        impl Drop for Step<'_> {
            fn drop(&mut self) {
                self.1.map(|step| self.0.send(Message::CutFrom(step)));
            }
        }
        let State { seat, tables, writer } = &mut *self.0.lock();
        writer.send(Message::CutFrom(step))?;
        let mut open = Step(writer, Some(step));
        for (table, (name, take)) in tables.iter_mut().enumerate() {
            let mut emit =
                |batch| open.0.send(Message::Rows { table, step, batch: with_step(step, &batch)? });
            take(world, step, &mut emit).map_err(|error| error.in_file(&seat.folder.join(name)))?;
        }
        open.1 = None;
        open.0.send(Message::EndStep)
    }

    /// Waits until every recorded step is safe on disk. Call it before you save a checkpoint, and at
    /// the end: dropping the last clone flushes too, but can only print an error.
    pub fn flush(&self) -> Result<()> {
        self.0.lock().writer.flush()
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder").finish_non_exhaustive()
    }
}
