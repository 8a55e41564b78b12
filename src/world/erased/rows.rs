//! The one way to put values into entities when their types are known only at run time.
//!
//! Invariant: a writer's `Plan` lists the types of its sources and then the fields of its typed
//! bundle, and is used only in the world that it was made in.
#![allow(unsafe_code)]

use std::{alloc::Layout, any::TypeId, collections::BTreeSet, ops::Range, ptr::NonNull};

use crate::{
    Bundle, Entity,
    columns::Source,
    storage::{ArchetypeId, Block, Bundles, Passage, Table},
    types::{
        bundle::{EditType, Fields, Unplaced},
        component::ValueType,
        error::Misuse,
        panic::HeldPanic,
    },
    world::{
        Spawned, World,
        edits::edges::{Edge, EditFields, resolve_fields},
    },
};

/// Lays `kinds` out one after another, as a struct would.
pub(super) fn lay_out<'a>(kinds: impl Iterator<Item = &'a ValueType>) -> (Fields, Layout) {
    let (mut fields, mut layout) = (Fields::default(), Layout::new::<()>());
    for kind in kinds {
        let (longer, offset) = layout.extend(kind.layout).expect("a row is too large for memory");
        fields.0.push((kind.clone(), offset));
        layout = longer;
    }
    (fields, layout)
}

/// When the commands that hooks queue for a row are applied.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum HookCommands {
    AfterEachRow,
    #[cfg_attr(not(feature = "save"), expect(dead_code))]
    LeftToCaller,
}

struct Plan {
    world: u64,
    fields: EditFields,
    /// Room to put one row together.
    row: Block,
    typed_offset: usize,
    /// The last edge used, with its source and the generation of the world's edges.
    last_edge: Option<((ArchetypeId, u64), Edge)>,
}

impl Plan {
    fn new(
        world: &mut World,
        sources: &[&mut dyn Source],
        (typed, typed_layout): (&EditType, Layout),
    ) -> Result<Self, Misuse> {
        let (mut fields, layout) = lay_out(sources.iter().map(|source| source.kind()));
        let (layout, typed_offset) = layout.extend(typed_layout).expect("a row fits in memory");
        (typed.inserted)(typed_offset, &mut fields);
        let inserted = resolve_fields(&fields, &mut world.storage, &mut world.catalog)?;
        Ok(Self {
            world: world.identity.world,
            fields: EditFields { removed: [].into(), inserted },
            row: Block::new(layout),
            typed_offset,
            last_edge: None,
        })
    }

    fn edge(&mut self, world: &mut World, source: ArchetypeId) -> Edge {
        assert_eq!(self.world, world.identity.world, "a plan belongs to one world");
        let key = (source, world.edges.generation());
        if self.last_edge.is_none_or(|(known, _)| known != key) {
            self.last_edge = Some((key, world.edge_for_fields(self.fields.clone(), source)));
        }
        self.last_edge.expect("it was just set").1
    }
}

/// Makes rows from one value of each source, followed by a typed bundle. Hooks see the components
/// in that order. Panics of user code are held for the caller to settle.
pub(crate) struct RowWriter<'a> {
    sources: Vec<&'a mut dyn Source>,
    typed: (&'static EditType, Layout),
    plan: Plan,
    /// For each source that has any, its place and the rows that are to be switched off.
    disabled: Vec<(usize, BTreeSet<usize>)>,
    next_row: usize,
}

impl<'a> RowWriter<'a> {
    /// After an error the sources are as they were.
    pub fn new<B: Bundle>(
        world: &mut World,
        sources: Vec<&'a mut dyn Source>,
    ) -> Result<Self, Misuse> {
        Self::with_typed(world, sources, (EditType::of::<(), B>(), Layout::new::<B>()))
    }

    fn with_typed(
        world: &mut World,
        mut sources: Vec<&'a mut dyn Source>,
        typed: (&'static EditType, Layout),
    ) -> Result<Self, Misuse> {
        let plan = Plan::new(world, &sources, typed)?;
        let disabled = sources.iter_mut().map(|source| source.take_disabled()).enumerate();
        let disabled = disabled.filter(|(_, rows)| !rows.is_empty()).collect();
        Ok(Self { sources, typed, plan, disabled, next_row: 0 })
    }

    fn assert_made_for<B: Bundle>(&self) {
        assert_eq!(self.typed.0.key, TypeId::of::<((), B)>(), "it was made for another bundle");
    }

    /// Applies what hooks queued. That may put another world in this one's place.
    pub fn flush(&mut self, world: &mut World) -> Result<(), Misuse> {
        world.flush_hook_commands();
        if self.plan.world != world.identity.world {
            self.plan = Plan::new(world, &self.sources, self.typed)?;
        }
        Ok(())
    }

    /// It gives `None`, and leaves no value in the row, if a source had none.
    fn fill_row(&mut self, panic: &mut HeldPanic) -> Option<NonNull<u8>> {
        let (row, fields) = (self.plan.row.start(), &self.plan.fields.inserted);
        // SAFETY: the block has room for each field at its offset, and holds no value between rows.
        unsafe {
            let place = |index: usize| row.add(fields[index].offset);
            let mut sources = self.sources.iter_mut().enumerate();
            let Some(failed) =
                sources.position(|(index, it)| it.write(place(index), 1, panic) == 0)
            else {
                return Some(row);
            };
            for (index, source) in self.sources[..failed].iter().enumerate() {
                source.kind().drop.inspect(|drop| drop(place(index), 1, panic));
            }
        }
        None
    }

    fn finish_row(&mut self, world: &World, entity: Entity) {
        for (index, rows) in &self.disabled {
            let component = self.plan.fields.inserted[*index].component;
            if rows.contains(&self.next_row)
                && let Some(cell) = world.cell_of(entity, component)
            {
                cell.set_enabled(false);
            }
        }
        self.next_row += 1;
    }

    /// Spawns the next row. It gives `None` if a clone panicked.
    pub fn spawn<B: Bundle>(&mut self, world: &mut World, own: B) -> Option<Entity> {
        self.assert_made_for::<B>();
        let own = Unplaced::new(own);
        let Some(row) = self.fill_row(world.storage.held_panic()) else {
            world.storage.held_panic().catch(|| drop(own));
            return None;
        };
        let edge = self.plan.edge(world, ArchetypeId::EMPTY);
        // SAFETY: the row has room for a `B` there, and is then whole, as the edge describes it.
        let entity = unsafe {
            row.add(self.plan.typed_offset).cast().write(own.into_inner());
            world.spawn_unsettled(edge, row, 1)
        };
        self.finish_row(world, entity);
        Some(entity)
    }

    /// Inserts the next row on an entity. If that is dead, the row's values are dropped.
    pub fn insert(&mut self, world: &mut World, entity: Entity) {
        self.assert_made_for::<()>();
        let Some(row) = self.fill_row(world.storage.held_panic()) else { return };
        if let Some(at) = world.storage.locate(entity) {
            let edge = self.plan.edge(world, at.archetype);
            // SAFETY: the row is whole, as the edge from the entity's archetype describes it.
            unsafe { world.edit_unsettled(entity, at, edge, Bundles::inserting(row)) };
        } else {
            for (source, field) in self.sources.iter().zip(&self.plan.fields.inserted) {
                if let Some(drop) = source.kind().drop {
                    // SAFETY: the row holds this value, and nothing uses it afterwards.
                    unsafe { drop(row.add(field.offset), 1, world.storage.held_panic()) };
                }
            }
        }
        self.finish_row(world, entity);
    }

    /// Spawns a row for each of `own`, chunk by chunk unless a hook or a sparse set is involved.
    /// After a panic in a clone or in `own`, only whole entities stay.
    pub fn spawn_all<B: Bundle>(
        mut self,
        world: &mut World,
        mut own: impl Iterator<Item = B>,
        hook_commands: HookCommands,
    ) -> Result<NewRows, Misuse> {
        self.assert_made_for::<B>();
        let edge = self.plan.edge(world, ArchetypeId::EMPTY);
        let transition = &world.edges[edge];
        if !transition.spawns_in_bulk() {
            let mut spawned = Vec::new();
            while let Some(own) = world.storage.held_panic().catch(|| own.next()).flatten()
                && let Some(entity) = self.spawn(world, own)
            {
                spawned.push(entity);
                if hook_commands == HookCommands::AfterEachRow {
                    self.flush(world)?;
                }
            }
            return Ok(NewRows::Listed(spawned));
        }
        let (archetype, columns) =
            (transition.target(), Vec::from_iter(transition.written_columns()));
        let first = world.storage.table(archetype).len();
        // SAFETY: the transition spawns in bulk. Its fields are the sources' and then those of `B`.
        unsafe {
            world.storage.spawn_batch(transition, own, |table, rows, panic| {
                self.fill_span(&columns, table, rows, panic)
            });
        }
        self.disable_rows(world, archetype, first);
        world.index_rows(archetype, first..usize::MAX, Passage::Arrived);
        Ok(NewRows::AtTheEnd { archetype, first })
    }

    /// Completes `rows`, and says how many are whole. The values of the others are dropped.
    ///
    /// # Safety
    /// `rows` are spare rows of one chunk. The first `columns` are those of the sources and hold
    /// nothing there, and the rest hold values.
    unsafe fn fill_span(
        &mut self,
        columns: &[usize],
        table: &Table,
        mut rows: Range<usize>,
        panic: &mut HeldPanic,
    ) -> usize {
        let typed_columns = &columns[self.sources.len()..];
        for (index, (source, &column)) in self.sources.iter_mut().zip(columns).enumerate() {
            // SAFETY: passed on to the caller; the columns before this one hold `rows` by now.
            unsafe {
                let made = source.write(table.value(rows.start, column), rows.len(), panic);
                for &filled in columns[..index].iter().chain(typed_columns) {
                    table.drop_values(filled, rows.start + made..rows.end, panic);
                }
                rows.end = rows.start + made;
            }
        }
        rows.len()
    }

    fn disable_rows(&self, world: &World, archetype: ArchetypeId, first: usize) {
        let table = world.storage.table(archetype);
        for (index, rows) in &self.disabled {
            let component = self.plan.fields.inserted[*index].component;
            let entities = rows.range(..table.len() - first).map(|row| table.entity(first + row));
            let cells = entities.filter_map(|entity| world.cell_of(entity, component));
            cells.for_each(|cell| cell.set_enabled(false));
        }
    }
}

/// The entities that [`RowWriter::spawn_all`] made.
pub(crate) enum NewRows {
    AtTheEnd { archetype: ArchetypeId, first: usize },
    Listed(Vec<Entity>),
}

impl World {
    /// Ends a public call that spawned `rows`.
    pub(crate) fn settle_rows(
        &mut self,
        rows: Result<NewRows, Misuse>,
    ) -> Result<Spawned<'_>, Misuse> {
        if let Ok(NewRows::AtTheEnd { archetype, first }) = rows {
            return Ok(self.finish_batch(archetype, first));
        }
        self.settle();
        match rows? {
            NewRows::Listed(entities) => Ok(Spawned::list(entities)),
            NewRows::AtTheEnd { .. } => unreachable!("it was returned above"),
        }
    }
}
