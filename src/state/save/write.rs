//! From a world to a manifest, handing each array to the format on the way.

use super::{
    SaveError,
    array::{Output, Written},
    fault::require,
    manifest::{
        Column, Held, Links, Manifest, Parameter, Queue, Role, State, Table, VERSION,
        implied_systems,
    },
    parts::{Draft, WritePart},
};
use crate::{
    Entity, LinkChange, World,
    interactions::{
        events::{DEFAULT_CAPACITY, Readership},
        relations::graph::Pair,
    },
    state::{
        parts::{FeedsImage, HeldImage, LinkFeedsImage, LinksImage, Part, SystemsImage},
        snapshot::NamedTable,
    },
    systems::enabling::NameSet,
    world::{Owner, StateKey},
};

/// How much of a world is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    Whole,
    Scene,
}

pub(super) fn manifest(
    world: &World,
    extent: Extent,
    out: &mut Output<'_>,
) -> Result<Manifest<Written>, SaveError> {
    let mut manifest = Manifest {
        shoal: VERSION,
        archetypes: Vec::new(),
        sparse: Vec::new(),
        relations: Vec::new(),
        state: None,
    };
    for named in world.named_tables(extent == Extent::Whole)? {
        let list = if named.sparse { &mut manifest.sparse } else { &mut manifest.archetypes };
        list.push(table(&named, extent, out)?);
    }
    let mut draft = Draft::of(world, extent, out)?;
    manifest.relations = std::mem::take(&mut draft.relations);
    if extent == Extent::Whole {
        manifest.state = Some(state(world, draft, out)?);
    }
    Ok(manifest)
}

fn table(
    named: &NamedTable<'_>,
    extent: Extent,
    out: &mut Output<'_>,
) -> Result<Table<Written>, SaveError> {
    let rows = named.table;
    let entities: Vec<_> = rows.spans(0..rows.len()).map(|span| rows.entities(span)).collect();
    let mut table = Table { entities: out.plain(&entities)?, columns: Vec::new() };
    for column in &named.columns {
        let values = out.values(&column.entry, &column.values)?;
        let ticks = rows.ticks(column.index).filter(|_| extent == Extent::Whole);
        let ticks = ticks.into_iter().flat_map(|ticks| {
            (0..rows.len()).flat_map(|row| [ticks.added().get(row), ticks.changed().get(row)])
        });
        let mut numbers =
            |numbers: Vec<u64>| (!numbers.is_empty()).then(|| out.plain(&[&numbers])).transpose();
        table.columns.push(Column {
            name: column.entry.name.clone(),
            version: column.entry.schema().version,
            values,
            disabled: numbers(named.disabled_rows(column).into_iter().map(u64::from).collect())?,
            ticks: numbers(ticks.collect())?,
        });
    }
    Ok(table)
}

fn state(world: &World, draft: Draft, out: &mut Output<'_>) -> Result<State<Written>, SaveError> {
    // A tracked type without a name has no rows, and the system that filters on it tracks it anew.
    let tracked = world.catalog.iter().filter(|(_, descriptor)| descriptor.tracked);
    let mut tracked: Vec<_> =
        tracked.filter_map(|(id, _)| Some(world.entry_of(id).ok()?.name.clone())).collect();
    tracked.sort_unstable();
    // A copy, since the writer is user code and must not run under the lock.
    let (free, retired) = {
        let allocator = world.storage.allocator();
        if !allocator.reserved.is_empty() {
            let cause =
                "a system has reserved ids that are not yet live; save after the sync point";
            return Err(crate::types::error::Misuse(cause.into()).into());
        }
        (allocator.free.clone(), allocator.retired.clone())
    };
    let Draft { relations: _, held, switched_off, systems } = draft;
    let (tick, free) = (world.storage.tick(), out.plain(&[&free])?);
    Ok(State { tick, free, retired, tracked, switched_off, systems, held })
}

impl WritePart for LinksImage {
    const IN_SCENES: bool = true;

    fn write(world: &World, draft: &mut Draft, out: &mut Output<'_>) -> Result<(), SaveError> {
        let roster = world.storage.roster();
        for network in world.networks().iter().filter(|network| network.graph().len() > 0) {
            let history = network.graph().history();
            let mut ends = |slot: fn(Pair) -> u32| {
                out.plain(&[&Vec::from_iter(history.iter().map(|pair| roster.entity(slot(pair))))])
            };
            let weights = || Vec::from_iter(history.iter().map(|pair| pair.weight));
            draft.relations.push(Links {
                name: world.registry.relation_name(&network.kind)?.into(),
                sources: ends(|pair| pair.source)?,
                targets: ends(|pair| pair.target)?,
                weights: history.is_weighted().then(|| out.plain(&[&weights()])).transpose()?,
            });
        }
        Ok(())
    }
}

impl WritePart for LinkFeedsImage {
    const IN_SCENES: bool = false;

    fn write(world: &World, draft: &mut Draft, out: &mut Output<'_>) -> Result<(), SaveError> {
        for (kind, changes, readership) in Self::capture(world)?.0 {
            let numbers: Vec<_> = changes.into_iter().flat_map(LinkChange::to_numbers).collect();
            draft.held.push(Held {
                name: world.registry.relation_name(&kind)?.into(),
                version: 0,
                role: Role::LinkChanges(queue(&readership)?),
                values: out.plain(&[&numbers])?,
            });
        }
        Ok(())
    }
}

impl WritePart for HeldImage {
    const IN_SCENES: bool = false;

    fn write(world: &World, draft: &mut Draft, out: &mut Output<'_>) -> Result<(), SaveError> {
        world.check_no_post()?;
        for one in world.held()? {
            let role = match (&one.owner, &one.readership) {
                (_, Some(readership)) => Role::Events(queue(readership)?),
                (Owner::System(key), None) => Role::Local(parameter(key)?),
                (_, None) => Role::Resource,
            };
            let values = out.values(&one.entry, &[one.values])?;
            draft.held.push(Held {
                name: one.entry.name.clone(),
                version: one.entry.schema().version,
                role,
                values,
            });
        }
        Ok(())
    }
}

impl WritePart for FeedsImage {
    const IN_SCENES: bool = false;

    fn write(world: &World, draft: &mut Draft, out: &mut Output<'_>) -> Result<(), SaveError> {
        let feeds = world.removal_feeds().filter(|&(id, _)| !world.is_transient(id));
        let mut feeds = feeds
            .map(|(id, feed)| Ok((world.entry_of(id)?.name.clone(), feed)))
            .collect::<Result<Vec<_>, SaveError>>()?;
        feeds.sort_by(|a, b| a.0.cmp(&b.0));
        for (name, feed) in feeds {
            let values = out.plain(&[feed.waiting().typed::<Entity>()])?;
            draft.held.push(Held {
                name,
                version: 0,
                role: Role::Removals(queue(&feed.readership())?),
                values,
            });
        }
        Ok(())
    }
}

/// It comes after the parts that fill `held`, since it leaves out the names that those imply.
impl WritePart for SystemsImage {
    const IN_SCENES: bool = false;

    fn write(world: &World, draft: &mut Draft, _: &mut Output<'_>) -> Result<(), SaveError> {
        let Self { disabled, known } = Self::capture(world)?;
        draft.switched_off = disabled.iter().map(|name| name.to_string()).collect();
        let implied: NameSet =
            implied_systems(&draft.switched_off, &draft.held).map(Into::into).collect();
        let others = known.iter().filter(|name| !implied.contains(name));
        draft.systems = others.map(|name| name.to_string()).collect();
        Ok(())
    }
}

fn queue(readership: &Readership) -> Result<Queue, SaveError> {
    let readers = readership.readers.iter().map(|(key, behind)| Ok((parameter(key)?, *behind)));
    Ok(Queue {
        capacity: readership.capacity.unwrap_or(DEFAULT_CAPACITY) as u64,
        capacity_is_set: readership.capacity == Some(DEFAULT_CAPACITY),
        fresh: readership.fresh,
        lost: readership.lost,
        readers: readers.collect::<Result<_, SaveError>>()?,
    })
}

fn parameter(key: &StateKey) -> Result<Parameter, SaveError> {
    let (schedule, system) = (key.system.schedule.to_string(), key.system.system.to_string());
    require!(
        key.system.unnamed.is_none(),
        "system `{system}` of the schedule `{schedule}` keeps state (a `Local`, a reader or a change filter), \
         which a save can hold only under a name that stays put; add it with `.named(\"{system}\")`"
    );
    Ok(Parameter { schedule, system, index: key.parameter })
}
