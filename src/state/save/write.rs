//! From a world to a manifest, handing each array to the format on the way.

use super::{
    SaveError,
    array::{Output, Written},
    fault::require,
    manifest::{Column, Held, Links, Manifest, Parameter, Queue, Role, State, Table, VERSION},
};
use crate::{
    Entity, World,
    interactions::events::DEFAULT_CAPACITY,
    state::snapshot::{NamedTable, state::Readership},
    world::{NameSet, Owner, StateKey},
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
    let linked = world.relations.0.iter().filter(|kind| kind.graph.len() > 0);
    for kind in linked {
        let (sources, targets): (Vec<_>, Vec<_>) = kind.graph.links().into_iter().unzip();
        let name = world.registry.relation_name(kind)?.into();
        manifest.relations.push(Links {
            name,
            sources: out.plain(&[&sources])?,
            targets: out.plain(&[&targets])?,
        });
    }
    if extent == Extent::Whole {
        manifest.state = Some(state(world, out)?);
    }
    Ok(manifest)
}

fn table(
    named: &NamedTable<'_>,
    extent: Extent,
    out: &mut Output<'_>,
) -> Result<Table<Written>, SaveError> {
    let rows = named.table;
    let entities: Vec<_> = rows.spans(0..rows.len()).map(|run| rows.entities(run)).collect();
    let mut table = Table { entities: out.plain(&entities)?, columns: Vec::new() };
    for column in &named.columns {
        let values = out.values(&column.entry, &column.values)?;
        let marks = &rows.columns[column.index].marks;
        let ticked_rows =
            if marks.ticks.is_some() && extent == Extent::Whole { rows.len() } else { 0 };
        let ticks = (0..ticked_rows)
            .map(|row| marks.get(row))
            .flat_map(|marks| [marks.added, marks.changed]);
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

fn state(world: &World, out: &mut Output<'_>) -> Result<State<Written>, SaveError> {
    let mut held = Vec::new();
    for one in world.held()? {
        let role = match (&one.owner, &one.readership) {
            (_, Some(readership)) => Role::Events(queue(readership)?),
            (Owner::System(key), None) => Role::Local(parameter(key)?),
            (_, None) => Role::Resource,
        };
        let values = out.values(&one.entry, &[one.values])?;
        held.push(Held {
            name: one.entry.name.clone(),
            version: one.entry.schema().version,
            role,
            values,
        });
    }
    let feeds = world.observers.feeds.iter().filter(|&(&id, _)| !world.is_transient(id));
    let mut feeds = feeds
        .map(|(&id, feed)| Ok((world.entry_of(id)?.name.clone(), feed)))
        .collect::<Result<Vec<_>, SaveError>>()?;
    feeds.sort_by(|a, b| a.0.cmp(&b.0));
    for (name, feed) in feeds {
        let values = out.plain(&[feed.waiting().typed::<Entity>()])?;
        held.push(Held {
            name,
            version: 0,
            role: Role::Removals(queue(&feed.readership())?),
            values,
        });
    }
    // A tracked type without a name has no rows, and the system that filters on it tracks it anew.
    let tracked = world.catalog.iter().filter(|(_, descriptor)| descriptor.tracked);
    let mut tracked: Vec<_> =
        tracked.filter_map(|(id, _)| Some(world.entry_of(id).ok()?.name.clone())).collect();
    tracked.sort_unstable();
    // A copy, since the writer is user code and must not run under the lock.
    let (free, retired) = {
        let allocator = world.storage.allocator.lock();
        (allocator.free.clone(), allocator.retired.clone())
    };
    let mut state = State {
        tick: world.storage.tick,
        free: out.plain(&[&free])?,
        retired,
        tracked,
        switched_off: world.switches.off.iter().map(|name| name.to_string()).collect(),
        systems: Vec::new(),
        held,
    };
    let implied: NameSet = state.implied_systems().map(Into::into).collect();
    let others = world.switches.known.iter().filter(|name| !implied.contains(name));
    state.systems = others.map(|name| name.to_string()).collect();
    Ok(state)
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
