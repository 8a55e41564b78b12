//! Making checked edits in a replica. Nothing here can fail.
//!
//! They are ordinary edits, so change ticks, feeds and indexes follow them. The rows and the
//! archetypes are put in the sender's order afterwards.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::read::{Patch, PatchedNetwork};
use crate::{
    ComponentId, Entity, World,
    columns::{LooseValues, Source},
    state::save::load::AfterLoad,
    types::{
        component::{ValueType, Values},
        error::OrRaise,
        panic::HeldPanic,
        registry::Entry,
    },
    world::{RowWriter, as_sources},
};

/// Where each archetype was in the sender's order when a delta last said so, by its components.
pub(super) type Positions = FxHashMap<Box<[ComponentId]>, u32>;

impl Patch<'_> {
    /// A destructor's panic resumes once everything is in place.
    pub fn apply(self, world: &mut World, known_positions: &mut Positions) {
        let Self {
            despawned,
            spawned,
            ids,
            removals,
            writes,
            resources,
            networks,
            rows,
            positions,
        } = self;
        let mut panic = HeldPanic::default();
        world.without_hooks(|world| {
            // The new graphs already lack the links of the despawned, and may link their successors.
            for network in &networks {
                world.change_network(network.kind, |own, _| own.set_graph(Arc::default()));
            }
            world.despawn_exactly(&despawned);
            world.storage.spawn_as(&spawned, &ids);
            networks.into_iter().for_each(|network| network.install(world));
            for (kind, entities) in removals {
                let Some(id) = world.catalog.find(&kind) else { continue };
                // The replica's own schedule may have removed a one-frame component already.
                entities
                    .into_iter()
                    .for_each(|entity| _ = panic.catch(|| world.remove_by_id(entity, id)));
            }
            for (entities, columns) in writes {
                panic.catch(|| write(world, &entities, columns));
            }
        });
        for (entry, value) in resources {
            panic.catch(|| set_resource(world, &entry, value));
            for (_, task) in
                AfterLoad::tasks(world).iter().filter(|it| Some(it.0) == entry.value.id)
            {
                panic.catch(|| task(world));
            }
        }
        rows.into_iter().for_each(|(sparse, rows)| order_rows(world, sparse, &rows));
        order_archetypes(world, &positions, known_positions);
        panic.absorb(world.storage.held_panic());
        panic.resume();
    }
}

impl PatchedNetwork {
    fn install(self, world: &mut World) {
        world.change_network(self.kind, |own, _| {
            own.set_graph(Arc::new(self.graph));
            if let Some(feed) = &mut own.feed {
                feed.push(|waiting| waiting.extend(self.changes));
            }
        });
    }
}

fn write(world: &mut World, entities: &[Entity], mut columns: Vec<LooseValues<'_>>) {
    // An overwritten value keeps its enable bit, and the writer only switches bits off.
    let known = columns.iter().filter_map(|column| world.catalog.find(column.kind()));
    for id in known.filter(|&id| world.catalog[id].switchable) {
        let cells = entities.iter().filter_map(|&entity| world.cell_of(entity, id));
        cells.for_each(|cell| cell.set_enabled(true));
    }
    let mut writer = RowWriter::new::<()>(world, as_sources(&mut columns)).or_raise();
    entities.iter().for_each(|&entity| writer.insert(world, entity));
}

fn set_resource(world: &mut World, entry: &Entry, value: Option<Box<dyn Values>>) {
    if let Some(value) = value {
        world.insert_erased_resource(entry, value);
    } else if let Some(place) = entry.value.id.and_then(|id| world.resources.find_erased(id)) {
        drop(world.resources.take(place));
    }
}

fn order_rows(world: &mut World, sparse: Option<ValueType>, rows: &[(Entity, u32)]) {
    let (storage, catalog) = (&mut world.storage, &world.catalog);
    let Some(kind) = sparse else {
        return rows.iter().for_each(|&(entity, row)| storage.swap_into_row(entity, row as usize));
    };
    if let Some(set) = catalog.find(&kind).and_then(|id| catalog[id].sparse_set) {
        for &(entity, row) in rows {
            storage.swap_into_sparse_row(set as usize, entity, row as usize);
        }
    }
}

fn order_archetypes(world: &mut World, positions: &[(Entity, u32)], known: &mut Positions) {
    for &(entity, position) in positions {
        if let Some(at) = world.storage.locate(entity) {
            known.insert(
                world.storage.archetypes()[at.archetype.index()].components().into(),
                position,
            );
        }
    }
    if !positions.is_empty()
        && world
            .storage
            .sort_archetypes(&|it| known.get(it.components()).copied().unwrap_or(u32::MAX))
    {
        world.forget_caches();
    }
}
