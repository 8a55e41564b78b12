//! Whether there is memory for the last phase of a load, which has no way to stop half way.

use super::read::{State, Table, link_bytes};
use crate::{
    World,
    state::parts::LinksImage,
    storage::{LARGEST_SLAB, MOST_SPARE_BYTES},
    types::memory::{OutOfMemory, check_room},
};

/// An entity's location, in a list that is copied to one of twice the length as it grows.
const SLOT_BYTES: usize = 16;
/// The same for an entry in the index of a sparse set.
const INDEX_BYTES: usize = 12;
const TICK_BYTES: usize = 17;

/// An upper bound for one table. Each slab doubles it, up to the largest size of slab.
fn table_bytes(table: &Table<'_>, is_tracked: impl Fn(&str) -> bool) -> usize {
    let value_bytes = table.columns.iter().map(|column| {
        column.entry.value.layout.size() + usize::from(is_tracked(&column.entry.name)) * TICK_BYTES
    });
    let row_bytes = size_of::<crate::Entity>() + value_bytes.sum::<usize>();
    let bytes = table.entities.len().saturating_mul(row_bytes);
    bytes.saturating_add(bytes.min(LARGEST_SLAB))
}

pub(super) fn to_replace(
    world: &World,
    archetypes: &[Table<'_>],
    sparse: &[Table<'_>],
    state: &State,
) -> Result<(), OutOfMemory> {
    let is_tracked = |name: &str| state.tracked.iter().any(|entry| entry.name == name);
    let tables = archetypes.iter().chain(sparse).map(|table| table_bytes(table, is_tracked));
    let highest = |set: &Table<'_>| set.entities.iter().map(|entity| entity.index()).max();
    let indexes = sparse.iter().filter_map(highest).map(|index| index as usize * INDEX_BYTES);
    let slots = state.allocator.slots as usize * SLOT_BYTES;
    let needed = tables.chain(indexes).fold(slots, usize::saturating_add);
    // The old rows go first.
    let freed = world.storage.slab_bytes().saturating_sub(MOST_SPARE_BYTES);
    check_room(needed.saturating_sub(freed), 1)
}

/// What the world already holds may have to grow too, but that is as likely at any spawn.
pub(super) fn to_merge(
    world: &World,
    archetypes: &[Table<'_>],
    sparse: &[Table<'_>],
    links: &LinksImage,
) -> Result<(), OutOfMemory> {
    let is_tracked =
        |name: &str| world.component_id_by_name(name).is_some_and(|id| world.catalog[id].tracked);
    let tables = archetypes.iter().chain(sparse).map(|table| table_bytes(table, is_tracked));
    let spawned: usize = archetypes.iter().map(|table| table.entities.len()).sum();
    let per_entity = SLOT_BYTES + size_of::<crate::Entity>() + sparse.len() * INDEX_BYTES;
    let links = links.0.iter().map(|(_, graph)| link_bytes(graph.len(), graph.slot_count()));
    check_room(
        tables.chain(links).fold(spawned.saturating_mul(per_entity), usize::saturating_add),
        1,
    )
}
