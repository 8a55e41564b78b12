//! Queries that are put together at run time.
//!
//! Invariant: term `i` of the plan is `columns[i]`, whose component is plain bytes.
#![allow(unsafe_code)]

use std::fmt;

use super::{
    loops::{cursor::Cursor, span::View},
    planning::plan::Plan,
    terms::shape::{Predicate, Shape, Terms, Test, Usage},
};
use crate::{ComponentId, Entity, Error, World, types::error::Misuse, world::Identity};

/// A query over component ids that yields bytes, for scripts and editors.
///
/// It is validated, cached and ordered as a typed [`Query`](crate::Query) is. It reads and writes
/// components that are defined at run time, registered as [`pod`](crate::Registration::pod) or
/// configured as [`plain_bytes`](crate::ComponentConfig::plain_bytes), and filters on any.
///
/// ```
/// use shoal_ecs::{ComponentConfig, DynamicColumn, DynamicQuery, prelude::*};
///
/// let mut world = World::new();
/// let mana = world.configure(ComponentConfig::run_time("Mana", std::alloc::Layout::new::<f32>()))?;
/// let wizard = world.spawn_bytes(&[(mana, &1.5f32.to_ne_bytes())])?;
/// DynamicQuery::new().write(mana).chunks(&mut world, |_entities, columns| {
///     if let [DynamicColumn::Write(bytes)] = columns {
///         bytemuck::cast_slice_mut(bytes).iter_mut().for_each(|mana: &mut f32| *mana *= 2.0);
///     }
/// })?;
/// assert_eq!(world.get_bytes(wizard, mana)?, 3.0f32.to_ne_bytes());
/// # Ok::<(), shoal_ecs::Error>(())
/// ```
#[derive(Default)]
pub struct DynamicQuery {
    columns: Vec<Wanted>,
    filters: Vec<(ComponentId, Test)>,
    plan: Option<(Identity, Plan)>,
}

#[derive(Clone, Copy, Debug)]
struct Wanted {
    component: ComponentId,
    usage: Usage,
    optional: bool,
}

/// One term's values for a span of entities, aligned as the component is.
#[derive(Debug)]
#[non_exhaustive]
pub enum DynamicColumn<'a> {
    /// A term that reads.
    Read(&'a [u8]),
    /// A term that writes.
    Write(&'a mut [u8]),
    /// An optional term that these entities lack.
    Absent,
}

impl DynamicQuery {
    /// A query that matches every entity and has no column.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a column like `&T`.
    #[must_use]
    pub fn read(self, component: ComponentId) -> Self {
        self.column(Wanted { component, usage: Usage::Read, optional: false })
    }

    /// Adds a column like `&mut T`.
    #[must_use]
    pub fn write(self, component: ComponentId) -> Self {
        self.column(Wanted { component, usage: Usage::Write, optional: false })
    }

    /// Adds a column like `Option<&T>`.
    #[must_use]
    pub fn read_optional(self, component: ComponentId) -> Self {
        self.column(Wanted { component, usage: Usage::Read, optional: true })
    }

    /// Adds a column like `Option<&mut T>`.
    #[must_use]
    pub fn write_optional(self, component: ComponentId) -> Self {
        self.column(Wanted { component, usage: Usage::Write, optional: true })
    }

    /// Adds a filter like [`With`](crate::With).
    #[must_use]
    pub fn with(self, component: ComponentId) -> Self {
        self.filter(component, Test::Present)
    }

    /// Adds a filter like [`Without`](crate::Without).
    #[must_use]
    pub fn without(self, component: ComponentId) -> Self {
        self.filter(component, Test::Absent)
    }

    /// Adds a filter like [`Enabled`](crate::Enabled), or like [`Disabled`](crate::Disabled).
    #[must_use]
    pub fn enabled(self, component: ComponentId, enabled: bool) -> Self {
        self.filter(component, if enabled { Test::Enabled } else { Test::Disabled })
    }

    /// Calls `visit` with each span of matching entities and its columns, in the order that they
    /// were added. A query that aliases, or names an unsuitable component, is an error.
    pub fn chunks(
        &mut self,
        world: &mut World,
        mut visit: impl FnMut(&[Entity], &mut [DynamicColumn<'_>]),
    ) -> Result<(), Error> {
        let mut plan = match self.plan.take() {
            Some((identity, plan)) if identity.world == world.identity.world => plan,
            _ => Plan::new(self.shape(world)?),
        };
        if !plan.is_current(world.as_cell()) {
            plan.refresh(world.as_cell())?;
        }
        let plan = &self.plan.insert((world.identity, plan)).1;
        let view = View { storage: &world.storage, plan, since: 0, tick: world.storage.tick() };
        let mut columns = Vec::with_capacity(self.columns.len());
        for span in Cursor::new(view) {
            #[cfg(feature = "lab")]
            view.note_rows(span.len);
            columns.clear();
            for (term, wanted) in self.columns.iter().enumerate() {
                let bytes = span.len * plan.shape.terms[term].value.layout.size();
                // SAFETY: the world is borrowed exclusively, the validator saw no aliasing, and
                // spans share no row. A span's values are adjacent, plain bytes.
                columns.push(unsafe {
                    match span.cell(term).map(|cell| cell.address().as_ptr()) {
                        Some(start) if wanted.usage.writes() => {
                            span.note_write(term);
                            DynamicColumn::Write(std::slice::from_raw_parts_mut(start, bytes))
                        }
                        Some(start) => {
                            DynamicColumn::Read(std::slice::from_raw_parts(start, bytes))
                        }
                        None => DynamicColumn::Absent,
                    }
                });
            }
            // SAFETY: the span's rows are live and adjacent.
            visit(
                unsafe { std::slice::from_raw_parts(span.entities().as_ptr(), span.len) },
                &mut columns,
            );
        }
        Ok(())
    }

    fn column(mut self, wanted: Wanted) -> Self {
        self.columns.push(wanted);
        Self { plan: None, ..self }
    }

    fn filter(mut self, component: ComponentId, test: Test) -> Self {
        self.filters.push((component, test));
        Self { plan: None, ..self }
    }

    fn shape(&self, world: &World) -> Result<Shape, Misuse> {
        self.columns
            .iter()
            .try_for_each(|wanted| world.stored().plain_type(wanted.component).map(drop))?;
        self.filters.iter().try_for_each(|&(id, _)| world.catalog.get(id).map(drop))?;
        let term = |terms: &mut Terms, id: ComponentId, usage, test| {
            terms.test_value(world.catalog[id].value.clone(), usage, test)
        };
        let data = |terms: &mut Terms| {
            Predicate::all(
                self.columns
                    .iter()
                    .filter_map(|wanted| {
                        let present = term(terms, wanted.component, wanted.usage, Test::Present);
                        (!wanted.optional).then_some(present)
                    })
                    .collect(),
            )
        };
        Shape::new("DynamicQuery", &data, &|terms| {
            Predicate::all(
                self.filters
                    .iter()
                    .map(|&(id, test)| term(terms, id, Usage::Presence, test))
                    .collect(),
            )
        })
    }
}

impl fmt::Debug for DynamicQuery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DynamicQuery")
            .field("columns", &self.columns)
            .field("filters", &self.filters)
            .finish_non_exhaustive()
    }
}
