//! Everything that differs between two snapshots, as both a report and a delta need it.

use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;

use super::{TypeFilter, filter::Wanted, tables::TableChanges, values::are_same};
use crate::{
    Entity, Snapshot, World,
    interactions::relations::{
        Kind,
        graph::{Graph, LinkDifference},
    },
    state::parts::{Held, HeldCopy},
    storage::StorageImage,
    types::{component::Slice, error::Misuse, registry::Entry, sorting},
    world::Owner,
};

pub(crate) struct Comparison<'a> {
    pub tables: TableChanges<'a>,
    /// By name, each with its new value unless it was removed.
    pub resources: Vec<(&'a Arc<Entry>, Option<Slice<'a>>)>,
    /// Each with the graph that the difference applies to.
    pub links: Vec<(Kind, &'a Graph, LinkDifference)>,
}

/// The entity in a slot, among some that are sorted.
pub(crate) fn in_slot(entities: &[Entity], slot: u32) -> Option<Entity> {
    let search = || entities.binary_search_by_key(&slot, |entity| entity.index()).ok();
    // A whole world often fills its slots from 0 on, and a search of so many would miss the cache.
    let guess = entities.get(slot as usize).filter(|entity| entity.index() == slot);
    guess.copied().or_else(|| search().map(|at| entities[at]))
}

impl<'a> Comparison<'a> {
    /// With no `old`, everything is new. `world` lends the registrations, and need be in neither state.
    pub fn between(
        old: Option<&'a Snapshot>,
        new: &'a Snapshot,
        world: &mut World,
        filter: &TypeFilter,
    ) -> Result<Self, Misuse> {
        static NO_ENTITIES: LazyLock<StorageImage> = LazyLock::new(StorageImage::default);
        let wanted = filter.resolve(world)?;
        for snapshot in old.into_iter().chain([new]) {
            world.storage.adopt_descriptors(&snapshot.0.storage, &mut world.catalog)?;
        }
        let images = [old.map_or(&*NO_ENTITIES, |old| &old.0.storage), &new.0.storage];
        let tables = TableChanges::between(images, world, &wanted)?;
        let states = [old, Some(new)].map(|snapshot| Some(&snapshot?.0.state));
        let held = states.map(|state| state.map_or(&[][..], |state| &state.held.0));
        let graphs = states.map(|state| state.map_or(&[][..], |state| &state.links.0));
        let links = compare_links(graphs, &tables, &wanted);
        Ok(Self { tables, resources: compare_resources(held, &wanted), links })
    }
}

fn compare_resources<'a>(
    held: [&'a [Held<HeldCopy>]; 2],
    wanted: &Wanted<'_>,
) -> Vec<(&'a Arc<Entry>, Option<Slice<'a>>)> {
    let is_wanted = |one: &&Held<_>| one.owner == Owner::World && wanted.has_type(&one.entry.value);
    let [old, new] = held.map(|held| held.iter().filter(is_wanted));
    let mut unmatched = FxHashMap::from_iter(old.map(|old| (old.entry.value.id, old)));
    let mut found = Vec::new();
    for Held { entry, values, .. } in new {
        let is_same = unmatched.remove(&entry.value.id).is_some_and(|old| {
            old.values.is_shared_with(values)
                || are_same(entry, old.values.as_slice(), values.as_slice())
        });
        found.extend((!is_same).then(|| (entry, Some(values.as_slice()))));
    }
    found.extend(unmatched.into_values().map(|old| (&old.entry, None)));
    sorting::sort_by(&mut found, |a, b| a.0.name.cmp(&b.0.name));
    found
}

fn compare_links<'a>(
    [old, new]: [&'a [(Kind, Arc<Graph>)]; 2],
    tables: &TableChanges<'_>,
    wanted: &Wanted<'_>,
) -> Vec<(Kind, &'a Graph, LinkDifference)> {
    static NO_LINKS: LazyLock<Graph> = LazyLock::new(Graph::default);
    let find = |graphs: &'a [(Kind, Arc<Graph>)], kind: Kind| {
        graphs.iter().find(|(own, _)| own.id == kind.id).map(|(_, graph)| &**graph)
    };
    let emptied = tables.despawned.iter().map(|entity| entity.index());
    let reused = Vec::from_iter(emptied.filter(|&slot| in_slot(&tables.spawned, slot).is_some()));
    let only_old = old.iter().filter(|(kind, _)| find(new, *kind).is_none());
    let kinds = new.iter().chain(only_old).map(|(kind, _)| *kind);
    let compare = |kind| {
        let [old, new] = [old, new].map(|graphs| find(graphs, kind).unwrap_or(&NO_LINKS));
        (kind, old, LinkDifference::between(old, new, &reused))
    };
    let all = kinds.filter(|kind| wanted.has_relation(kind.id)).map(compare);
    all.filter(|(.., difference)| !difference.is_empty()).collect()
}
