//! Relations.

use ron::value::RawValue;

use super::Reader;
use crate::{
    Entity, World,
    interactions::relations::RelationStore,
    state::save::{
        SaveError,
        census::Census,
        fault::require,
        manifest,
        parts::{ReadPart, Saved},
    },
    types::memory,
};

/// The most memory that a link takes, while the tables that hold it are growing.
pub(in crate::state::save) const LINK_BYTES: usize = 256;

impl ReadPart for RelationStore {
    type Loaded = Self;

    fn read(
        reader: &Reader<'_, '_>,
        saved: Saved<'_, '_>,
        live: &Census,
    ) -> Result<Self, SaveError> {
        let mut store = Self::default();
        let map = |saved| reader.map.as_ref().map_or(saved, |map| map[&saved]);
        reader.link(saved.relations, live, map, &mut store)?;
        Ok(store)
    }

    fn resolve(loaded: Self, _: &mut World) -> Self {
        loaded
    }

    fn merge(loaded: Self, world: &mut World) {
        if !loaded.0.is_empty() {
            world.attachments.get_or_default::<Self>().absorb(loaded);
        }
    }
}

impl Reader<'_, '_> {
    /// Adds the saved links to `store`, with each end passed through `map`.
    fn link(
        &self,
        saved: &[manifest::Links<&RawValue>],
        live: &Census,
        map: impl Fn(Entity) -> Entity,
        store: &mut RelationStore,
    ) -> Result<(), SaveError> {
        for manifest::Links { name, sources, targets } in saved {
            let known = || self.world.registry.relations();
            let kind = self.at(sources, || {
                let unknown = || {
                    SaveError::unknown(
                        "relation",
                        name,
                        known().map(|(name, _)| name.as_str()),
                        "call `register_relation` before loading",
                    )
                };
                known().find(|(known, _)| known == name).ok_or_else(unknown)
            })?;
            let kind = store.kind_mut(kind.1.id, || kind.1.clone());
            let all_live =
                |entities: &[Entity]| entities.iter().try_for_each(|&entity| live.require(entity));
            let sources = self.plain(sources, all_live)?;
            self.plain(targets, |targets| {
                all_live(targets)?;
                require!(
                    sources.len() == targets.len(),
                    "`{name}` has {} sources for {} targets",
                    sources.len(),
                    targets.len()
                );
                memory::check_room(sources.len(), LINK_BYTES)?;
                for (&source, &target) in sources.iter().zip(targets) {
                    let has_room =
                        kind.many_targets || kind.graph.targets.of(map(source)).next().is_none();
                    require!(has_room, "{source} has two targets, and `{name}` allows one");
                    require!(
                        kind.link(map(source), map(target)),
                        "linking {source} to {target} closes a cycle of `{name}`"
                    );
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}
