//! Loading and merging: read and check everything, and only then touch the world.

use std::cell::Cell;

use ron::value::RawValue;

use super::{
    LoadLimits, SaveError,
    array::ArrayReader,
    binary::{BinaryReader, MAGIC},
    decode::Allowance,
    entity::{EntityMap, with_map},
    fault::require,
    manifest::Manifest,
    read::Reader,
    text::{self, TextReader},
};
use crate::{Entity, World, panic::HeldPanic, relations::RelationStore};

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
        let reader = Reader { world, arrays, allowance: Cell::new(allowance) };
        // A `Deserialize` impl may itself be loading a world, inside someone else's merge.
        let (entities, live, holders) = with_map(&mut None, || {
            let (entities, live) = reader.entities(&manifest.archetypes)?;
            let holders = reader.sparse_entities(&manifest.sparse, &live)?;
            Ok::<_, SaveError>((entities, live, holders))
        })?;
        match self {
            Self::Replace => {
                let Some(state) = &manifest.state else {
                    return Err(SaveError::new(
                        "it is a scene, not a whole world; use `merge_scene`",
                    ));
                };
                let mut relations = RelationStore::default();
                let (archetypes, sparse, state) = with_map(&mut None, || {
                    let archetypes =
                        reader.tables(&manifest.archetypes, entities, Some(false), state.tick)?;
                    let sparse =
                        reader.tables(&manifest.sparse, holders, Some(true), state.tick)?;
                    reader.link(&manifest.relations, &live, |entity| entity, &mut relations)?;
                    Ok::<_, SaveError>((archetypes, sparse, reader.state(state, live)?))
                })?;
                // An old value's destructor may panic, once the new contents are in place.
                let mut panic = HeldPanic::default();
                panic.catch(|| world.replace_contents(archetypes, sparse, relations, state));
                #[cfg(feature = "prefab")]
                panic.catch(|| world.build_saved_prefabs());
                panic.resume();
                Ok(Vec::new())
            }
            Self::Merge => {
                // The new ids are needed to read the values, before any may be given out.
                let upcoming = world.storage.allocator.lock().upcoming(live.count);
                let pairs: Vec<_> = entities.iter().flatten().copied().zip(upcoming).collect();
                require!(
                    pairs.len() == live.count,
                    "the world has no room for {} more entities",
                    live.count
                );
                let mut map = Some(EntityMap::from_iter(pairs.iter().copied()));
                let (archetypes, sparse) = with_map(&mut map, || {
                    let archetypes =
                        reader.tables(&manifest.archetypes, entities, None, u64::MAX)?;
                    Ok::<_, SaveError>((
                        archetypes,
                        reader.tables(&manifest.sparse, holders, None, u64::MAX)?,
                    ))
                })?;
                let map = map.unwrap_or_default();
                let mut links = RelationStore::default();
                with_map(&mut None, || {
                    reader.link(&manifest.relations, &live, |saved| map[&saved], &mut links)
                })?;
                archetypes.into_iter().for_each(|table| world.add_rows(table, None));
                sparse
                    .into_iter()
                    .for_each(|table| world.add_rows(table, Some(&|saved| map[&saved])));
                world.relations.absorb(links);
                world.settle();
                Ok(pairs)
            }
        }
    }
}
