//! From a comparison of two snapshots to the bytes of a delta.

use std::sync::Arc;

use super::format::{Array, Column, Form, Origin, Outline, Progress, Write, layout_checksum};
use crate::{
    ComponentId, Entity, World,
    state::{
        changes::{Comparison, Holder, TableChanges},
        save::{SaveError, array::Demand, encode::Outgoing},
    },
    types::{component::Slice, entity::IdChanges, registry::Entry, sorting},
};

/// `keeps_order` is for a replica that has every component, and so the same archetypes.
pub(super) fn encode(
    Comparison { tables, resources, links }: Comparison<'_>,
    ids: IdChanges,
    (number, origin): (u64, Origin),
    keeps_order: bool,
    world: &World,
) -> Result<(Vec<u8>, Progress), SaveError> {
    let mut arrays = Arrays { world, bytes: Vec::new(), demand: Demand::default() };
    let (removals, writes) = (removals(&tables, world), arrays.writes(&tables)?);
    let resources = resources.into_iter().map(|(entry, value)| {
        Ok((entry.name.clone(), value.map(|value| arrays.add(entry, vec![value])).transpose()?))
    });
    let resources = resources.collect::<Result<_, SaveError>>()?;
    let links = links.into_iter().map(|(kind, _, difference)| {
        Ok((world.registry.relation_name(&kind)?.to_owned(), difference))
    });
    let TableChanges { spawned, despawned, unsettled_rows, positions, .. } = tables;
    let rows = unsettled_rows.into_iter().filter(|_| keeps_order).map(|(sparse, holders)| {
        let rows = holders.iter().map(|holder| (holder.entity, holder.row as u32));
        (sparse.map(|id| world.component_label(id)), rows.collect())
    });
    let outline = Outline {
        number,
        origin,
        despawned,
        spawned,
        ids,
        removals,
        writes,
        resources,
        links: links.collect::<Result<_, SaveError>>()?,
        rows: rows.collect(),
        positions: if keeps_order { positions } else { Vec::new() },
    };
    let (bytes, progress) = outline.to_bytes(&arrays.bytes)?;
    arrays.demand.check(world.options.load_limits, "delta", bytes.len())?;
    Ok((bytes, progress))
}

/// Those of entities that live on, by name.
fn removals(tables: &TableChanges<'_>, world: &World) -> Vec<(String, Vec<Entity>)> {
    let lives_on = |entity: &Entity| tables.despawned.binary_search(entity).is_err();
    let mut removals = Vec::new();
    for (&id, edits) in &tables.edits {
        let entities = Vec::from_iter(edits.removed.iter().copied().filter(lives_on));
        removals.extend((!entities.is_empty()).then(|| (world.component_label(id), entities)));
    }
    sorting::sort_by(&mut removals, |a, b| a.0.cmp(&b.0));
    removals
}

/// The values of a delta, as they are written.
struct Arrays<'w> {
    world: &'w World,
    bytes: Vec<u8>,
    demand: Demand,
}

impl Arrays<'_> {
    /// New components and then changed ones, each by name.
    fn writes(&mut self, tables: &TableChanges<'_>) -> Result<Vec<Write>, SaveError> {
        let inserted = tables.inserted.iter().map(|(ids, holders)| (false, &ids[..], holders));
        let changed =
            tables.edits.iter().map(|(id, edits)| (true, std::slice::from_ref(id), &edits.changed));
        let mut named = Vec::new();
        for (is_change, ids, holders) in inserted.chain(changed).filter(|it| !it.2.is_empty()) {
            let entries = ids.iter().map(|&id| Ok((id, self.world.entry_of(id)?)));
            let mut entries = entries.collect::<Result<Vec<_>, SaveError>>()?;
            sorting::sort_by(&mut entries, |a, b| a.1.name.cmp(&b.1.name));
            named.push((is_change, entries, holders));
        }
        sorting::sort_by(&mut named, |a, b| {
            let names = [a, b].map(|write| write.1.iter().map(|(_, entry)| &entry.name));
            let [first, second] = names;
            a.0.cmp(&b.0).then_with(|| first.cmp(second))
        });
        let write = |(_, entries, holders): (_, Vec<(_, Arc<Entry>)>, &Vec<Holder<'_>>)| {
            let columns = entries.iter().map(|(id, entry)| self.column(*id, entry, holders));
            let entities = holders.iter().map(|holder| holder.entity).collect();
            Ok(Write { entities, columns: columns.collect::<Result<_, _>>()? })
        };
        named.into_iter().map(write).collect()
    }

    fn column(
        &mut self,
        id: ComponentId,
        entry: &Entry,
        holders: &[Holder<'_>],
    ) -> Result<Column, SaveError> {
        let (mut values, mut disabled) = (Vec::with_capacity(holders.len()), Vec::new());
        for (at, (value, is_enabled)) in holders.iter().map(|it| it.value(id)).enumerate() {
            values.push(value);
            disabled.extend((!is_enabled).then_some(at));
        }
        Ok(Column { name: entry.name.clone(), values: self.add(entry, values)?, disabled })
    }

    /// Each slice is one value.
    fn add(&mut self, entry: &Entry, values: Vec<Slice<'_>>) -> Result<Array, SaveError> {
        entry.check_migrations()?;
        let (start, size) = (self.bytes.len(), entry.value.layout.size());
        self.demand.add_values(values.len(), size);
        let form = if entry.bytes.is_some() || entry.described.is_some() {
            let raw = values.into_iter().filter_map(|value| entry.bytes_of(value));
            raw.for_each(|bytes| self.bytes.extend_from_slice(&bytes));
            Form::Raw {
                size,
                big_endian: cfg!(target_endian = "big"),
                layout: layout_checksum(entry),
            }
        } else {
            let lacking = || entry.lacks("sent", "`.pod()`, `.described()` or `.serde()`");
            let encoders = entry.schema().encoders.ok_or_else(lacking)?;
            let mut values = Outgoing::new(encoders, values, self.world.options.load_limits.depth);
            let (bytes, form) = values.binary().map_err(|error| {
                SaveError::new(format_args!("`{}` cannot be sent: {error}", entry.name))
            })?;
            self.demand.add_items(values.items);
            self.bytes.extend(bytes);
            Form::Serde(form)
        };
        Ok(Array { version: entry.schema().version, form, len: self.bytes.len() - start })
    }
}
