//! Loading and merging: read and check everything, and only then touch the world.

use std::{any::TypeId, cell::Cell};

use ron::value::RawValue;
use rustc_hash::FxHashMap;

use super::{
    LoadLimits, SaveError,
    array::ArrayReader,
    binary::{BinaryReader, MAGIC},
    fault::require,
    manifest::Manifest,
    parts::{LoadedParts, Saved},
    read::Reader,
    room,
    text::{self, TextReader},
};
use crate::{
    Entity, World,
    types::{
        memory,
        memory::OutOfMemory,
        panic::HeldPanic,
        serial::{Allowance, EntityMap, without_map},
    },
};

/// A registry extension: what higher layers do to complete a resource of theirs, once a load or a
/// delta has put it in the world.
#[derive(Clone, Default)]
pub(crate) struct AfterLoad(pub Vec<(TypeId, fn(&mut World))>);

impl AfterLoad {
    pub(super) fn tasks(world: &World) -> Vec<(TypeId, fn(&mut World))> {
        world.registry.extensions::<Self>().flat_map(|tasks| tasks.0.clone()).collect()
    }
}

#[derive(Clone, Copy)]
pub(super) enum Mode {
    Replace,
    Merge,
}

/// Returns each merged entity's saved and new handle.
pub(super) fn load(
    world: &mut World,
    file: &[u8],
    mode: Mode,
    limits: LoadLimits,
) -> Result<Vec<(Entity, Entity)>, SaveError> {
    limits.check_size(file.len() as u64)?;
    let allowance = limits.allowance(file.len());
    if file.first() == MAGIC.first() {
        require!(
            MAGIC.starts_with(&file[..file.len().min(MAGIC.len())]),
            "it is not a Shoal save, or was altered as if it were text"
        );
        let (arrays, manifest) = BinaryReader::open(file, limits.depth)?;
        mode.apply(world, &arrays, &manifest, allowance)
    } else {
        let text = text::decode(file, "it is neither a binary save nor UTF-8 text")?;
        mode.apply(
            world,
            &TextReader::new(text),
            &text::read_manifest(text, limits.depth)?,
            allowance,
        )
    }
}

impl Mode {
    fn apply(
        self,
        world: &mut World,
        arrays: &dyn ArrayReader,
        manifest: &Manifest<&RawValue>,
        allowance: Allowance,
    ) -> Result<Vec<(Entity, Entity)>, SaveError> {
        without_map(|| match self {
            Self::Replace => replace(world, arrays, manifest, allowance).map(|()| Vec::new()),
            Self::Merge => merge(world, arrays, manifest, allowance),
        })
    }
}

fn replace(
    world: &mut World,
    arrays: &dyn ArrayReader,
    manifest: &Manifest<&RawValue>,
    allowance: Allowance,
) -> Result<(), SaveError> {
    let reader = Reader { world, arrays, allowance: Cell::new(allowance), map: None };
    let (entities, live) = reader.entities(&manifest.archetypes)?;
    let holders = reader.sparse_entities(&manifest.sparse, &live)?;
    let Some(state) = &manifest.state else {
        return Err(SaveError::new("it is a scene, not a whole world; use `merge_scene`"));
    };
    let archetypes = reader.tables(&manifest.archetypes, entities, Some(false), state.tick)?;
    let sparse = reader.tables(&manifest.sparse, holders, Some(true), state.tick)?;
    let saved = Saved {
        relations: &manifest.relations,
        held: &state.held,
        switched_off: &state.switched_off,
        systems: &state.systems,
    };
    let free = reader.free(state, &live)?;
    let parts = LoadedParts::read(&reader, saved, &live)?;
    let state = reader.state(state, free, live, parts)?;
    room::to_replace(world, &archetypes, &sparse, &state)?;
    // An old value's destructor may panic, once the new contents are in place.
    let mut panic = HeldPanic::default();
    panic.catch(|| world.replace_contents(archetypes, sparse, state));
    for (_, task) in AfterLoad::tasks(world) {
        panic.catch(|| task(world));
    }
    panic.resume();
    Ok(())
}

fn merge(
    world: &mut World,
    arrays: &dyn ArrayReader,
    manifest: &Manifest<&RawValue>,
    allowance: Allowance,
) -> Result<Vec<(Entity, Entity)>, SaveError> {
    let reader = Reader { world, arrays, allowance: Cell::new(allowance), map: None };
    let (entities, live) = reader.entities(&manifest.archetypes)?;
    let holders = reader.sparse_entities(&manifest.sparse, &live)?;
    // The new ids are needed to read the values, before any may be given out.
    let saved = entities.iter().flat_map(|list| list.iter().copied());
    let pairs = memory::collect(live.count, saved.zip(world.storage.allocator().upcoming()))?;
    require!(pairs.len() == live.count, "the world has no room for {} more entities", live.count);
    let mut map = FxHashMap::default();
    map.try_reserve(pairs.len()).map_err(|_| OutOfMemory)?;
    map.extend(pairs.iter().copied());
    let map = EntityMap::new(map);
    let reader = Reader { map: Some(map.clone()), ..reader };
    let archetypes = reader.tables(&manifest.archetypes, entities, None, u64::MAX)?;
    let sparse = reader.tables(&manifest.sparse, holders, None, u64::MAX)?;
    let saved = Saved { relations: &manifest.relations, ..Saved::default() };
    let parts = LoadedParts::read(&reader, saved, &live)?;
    room::to_merge(world, &archetypes, &sparse, &parts.links)?;
    archetypes.into_iter().for_each(|table| world.add_rows(table, None));
    sparse.into_iter().for_each(|table| world.add_rows(table, Some(&|saved| map[&saved])));
    parts.merge(world);
    world.settle();
    Ok(pairs)
}
