//! From the outline of a delta to checked, decoded edits. Nothing here changes the world.

use std::{cell::Cell, sync::Arc};

use ron::extensions::Extensions;

use super::format::{Array, Column, Form, Outline, Write, layout_checksum};
use crate::{
    Entity, LinkChange, World,
    columns::{LooseValues, Source},
    interactions::relations::{
        Kind,
        graph::{Graph, LinkDifference},
    },
    state::{
        changes::in_slot,
        save::{
            SaveError, array,
            binary::BinaryReader,
            decode::{Encoded, Encoding},
            encode::BinaryForm,
            fault::require,
            read::{Reader, link_bytes},
        },
    },
    types::{
        component::{ValueType, Values},
        entity::IdChanges,
        memory,
        registry::Entry,
        serial::Allowance,
    },
};

/// A spawned entity's location, and its row among those with no components, in lists that double.
const SPAWN_BYTES: usize = 48;

/// Edits that fit the world that they were checked against, as long as that has not changed.
pub(super) struct Patch<'a> {
    pub despawned: Vec<Entity>,
    pub spawned: Vec<Entity>,
    pub ids: IdChanges,
    pub removals: Vec<(ValueType, Vec<Entity>)>,
    /// The columns of each are of distinct types, and have a value for each entity.
    pub writes: Vec<(Vec<Entity>, Vec<LooseValues<'a>>)>,
    pub resources: Vec<(Arc<Entry>, Option<Box<dyn Values>>)>,
    pub networks: Vec<PatchedNetwork>,
    pub rows: Vec<(Option<ValueType>, Vec<(Entity, u32)>)>,
    pub positions: Vec<(Entity, u32)>,
}

pub(super) struct PatchedNetwork {
    pub kind: Kind,
    pub graph: Graph,
    /// Empty unless the relation has a feed.
    pub changes: Vec<LinkChange>,
}

struct Checker<'w, 'a> {
    reader: Reader<'w, 'w>,
    despawned: &'w [Entity],
    spawned: &'w [Entity],
    /// The bytes of the arrays that are still to be read.
    unread: &'a [u8],
}

impl<'a> Patch<'a> {
    pub fn read(
        outline: Outline,
        arrays: &'a [u8],
        world: &World,
        allowance: Allowance,
    ) -> Result<Self, SaveError> {
        let Outline { despawned, spawned, ids, removals, writes, resources, links, rows, .. } =
            outline;
        check_entities(world, &despawned, &spawned, &ids)?;
        // A delta finds its arrays by itself, and needs a save's reader only to decode them.
        let no_sections = BinaryReader::default();
        let reader =
            Reader { world, arrays: &no_sections, allowance: Cell::new(allowance), map: None };
        let mut checker =
            Checker { reader, despawned: &despawned, spawned: &spawned, unread: arrays };
        let removals = try_map(removals, |(name, entities)| {
            checker.require_live(&entities)?;
            Ok((checker.component_type(&name)?, entities))
        })?;
        let writes = try_map(writes, |write| checker.write(write))?;
        let resources = try_map(resources, |(name, value)| checker.resource(&name, value))?;
        require!(checker.unread.is_empty(), "bytes are left over after its values");
        let made = links.iter().map(|(_, difference)| difference.made.len()).sum();
        memory::check_room(link_bytes(made, ids.slots as usize), 1)?;
        let mut networks = Vec::new();
        for (name, difference) in &links {
            networks.push(checker.network(name, difference, &networks)?);
        }
        let rows = try_map(rows, |(name, rows)| {
            Ok((name.map(|name| checker.component_type(&name)).transpose()?, rows))
        })?;
        let positions = outline.positions;
        let patch = Self {
            despawned,
            spawned,
            ids,
            removals,
            writes,
            resources,
            networks,
            rows,
            positions,
        };
        patch.check_room()?;
        Ok(patch)
    }

    /// Applying it cannot stop half way. A table may double to take its new rows.
    fn check_room(&self) -> Result<(), SaveError> {
        let columns = self.writes.iter().flat_map(|(_, columns)| columns);
        let values = columns.map(|it| it.len().saturating_mul(it.kind().layout.size()));
        Ok(memory::check_room(
            values.fold(self.spawned.len() * SPAWN_BYTES, usize::saturating_add),
            2,
        )?)
    }
}

fn try_map<A, B>(
    items: Vec<A>,
    convert: impl FnMut(A) -> Result<B, SaveError>,
) -> Result<Vec<B>, SaveError> {
    items.into_iter().map(convert).collect()
}

/// The usual reason why a delta that is whole, and next in line, does not fit.
const EDITED: &str = "only deltas may spawn, despawn or link in a replica, so start a new one";

fn check_entities(
    world: &World,
    despawned: &[Entity],
    spawned: &[Entity],
    ids: &IdChanges,
) -> Result<(), SaveError> {
    let rise = |list: &[Entity]| list.is_sorted_by(|a, b| a.index() < b.index());
    require!(rise(despawned) && rise(spawned), "it lists entities out of order");
    for entity in despawned {
        require!(
            world.contains(*entity),
            "it despawns {entity}, which is not alive here; {EDITED}"
        );
    }
    let fits = ids.fit(&world.storage.allocator(), despawned, spawned);
    require!(fits, "its entity ids do not fit those of the replica; {EDITED}");
    Ok(())
}

impl<'a> Checker<'_, 'a> {
    /// The entity in a slot once the delta is applied.
    fn later_in(&self, slot: u32) -> Option<Entity> {
        let present = self.reader.world.storage.roster().entity(slot);
        let stays = || present != Entity::DEAD && in_slot(self.despawned, slot).is_none();
        in_slot(self.spawned, slot).or_else(|| stays().then_some(present))
    }

    fn require_live(&self, entities: &[Entity]) -> Result<(), SaveError> {
        for &entity in entities {
            let is_live = self.later_in(entity.index()) == Some(entity);
            require!(is_live, "it edits {entity}, which is not alive here; {EDITED}");
        }
        Ok(())
    }

    fn component_type(&self, name: &str) -> Result<ValueType, SaveError> {
        Ok(self.reader.component(name)?.1.value)
    }

    fn write(
        &mut self,
        Write { entities, columns }: Write,
    ) -> Result<(Vec<Entity>, Vec<LooseValues<'a>>), SaveError> {
        self.require_live(&entities)?;
        let (mut read, rows) = (Vec::<LooseValues<'a>>::new(), entities.len());
        for Column { name, values, disabled } in columns {
            let (entry, descriptor) = self.reader.component(&name)?;
            let is_new = read.iter().all(|earlier| !earlier.kind().is_same_type(&entry.value));
            require!(is_new, "it writes `{name}` twice at once");
            require!(
                disabled.iter().all(|&at| at < rows),
                "`{name}` disables a row beyond its {rows}"
            );
            if !disabled.is_empty() {
                descriptor.check_switchable()?;
            }
            let (version, encoded) = (values.version, self.encoded(&entry, values, rows)?);
            let values = self.reader.component_values((&name, &entry), encoded, version, rows)?;
            read.push_mut(values).disabled.extend(disabled);
        }
        Ok((entities, read))
    }

    fn resource(
        &mut self,
        name: &str,
        value: Option<Array>,
    ) -> Result<(Arc<Entry>, Option<Box<dyn Values>>), SaveError> {
        let entry = self.reader.rust_entry(name)?;
        let Some(value) = value else { return Ok((entry, None)) };
        let (version, encoded) = (value.version, self.encoded(&entry, value, 1)?);
        let value = self.reader.decode(&entry, &encoded, version)?;
        let count = value.as_slice().len();
        // Values that are refused go before the error is made, since their destructors may panic.
        let value = (count == 1).then_some(value);
        require!(value.is_some(), "`{name}` has {count} values, not one");
        Ok((entry, value))
    }

    /// Takes the next array's bytes.
    fn encoded(
        &mut self,
        entry: &Entry,
        array: Array,
        count: usize,
    ) -> Result<Encoded<'a>, SaveError> {
        let split = self.unread.split_at_checked(array.len);
        let bytes;
        (bytes, self.unread) = split.ok_or_else(|| SaveError::new("its values are cut short"))?;
        let binary = |encoding| Ok(Encoded::Binary { bytes: bytes.into(), count, encoding });
        match array.form {
            Form::Raw { size, big_endian, layout } => {
                let here =
                    layout_checksum(entry).filter(|_| array.version == entry.schema().version);
                if layout.zip(here).is_some_and(|(sent, here)| sent != here) {
                    let error = SaveError::new("its fields are not those that the sender has");
                    return Err(entry.misfit(error, array.version, true));
                }
                array::raw(bytes, count, size, big_endian, None)
            }
            Form::Serde(BinaryForm::Shaped(shape)) => binary(Encoding::Shaped(shape)),
            Form::Serde(BinaryForm::ByPosition(shape)) => binary(Encoding::ByPosition(shape)),
            Form::Serde(BinaryForm::Tagged) => binary(Encoding::Tagged),
            Form::Serde(BinaryForm::Ron) => Ok(Encoded::Text(
                str::from_utf8(bytes).map_err(SaveError::new)?,
                Extensions::empty(),
            )),
        }
    }

    fn network(
        &self,
        name: &str,
        difference: &LinkDifference,
        earlier: &[PatchedNetwork],
    ) -> Result<PatchedNetwork, SaveError> {
        let (world, kind) = (self.reader.world, self.reader.relation(name)?);
        require!(earlier.iter().all(|it| it.kind.id != kind.id), "it has `{name}` twice");
        let (network, no_links) =
            (world.networks().iter().find(|it| it.kind.id == kind.id), Graph::default());
        let old = network.map_or(&no_links, |network| network.graph());
        let mut gone = self.despawned.iter().map(|entity| entity.index());
        let graph = old
            .patched(difference, kind, &mut gone, &|slot| self.later_in(slot).is_some())
            .map_err(|refusal| SaveError::new(format_args!("`{name}` {refusal}; {EDITED}")))?;
        let before = |slot| world.storage.roster().entity(slot);
        let after = |slot| self.later_in(slot).unwrap_or(Entity::DEAD);
        let changes = match network.is_some_and(|network| network.feed.is_some()) {
            true => difference.changes(old, [&before, &after]),
            false => Vec::new(),
        };
        Ok(PatchedNetwork { kind, graph, changes })
    }
}
