//! Links as a part of the state. A copy shares each graph until it is changed.

use std::hash::Hasher;

use super::{Hashes, Part};
use crate::{
    Entity, World, interactions::relations::RelationStore, types::error::Misuse, world::Attachment,
};

impl Part for RelationStore {
    const ATTACHMENTS: &[usize] = &[Self::INDEX];

    fn capture(world: &World) -> Result<Self, Misuse> {
        Ok(Self(world.relation_kinds().to_vec()))
    }

    fn duplicate(&self) -> Self {
        self.clone()
    }

    fn install(self, world: &mut World) {
        world.attachments.set((!self.0.is_empty()).then_some(self));
    }

    fn fork_settings(_: &World, _: &mut World) {}

    fn hash(world: &World, hashes: &mut Hashes) -> Result<(), Misuse> {
        for kind in world.relation_kinds().iter().filter(|kind| kind.graph.len() > 0) {
            hashes.add(format!("relation {}", world.registry.relation_name(kind)?), |hasher| {
                for side in [&kind.graph.targets, &kind.graph.sources] {
                    side.pairs().for_each(|pair| hasher.write(Entity::as_bytes(&pair)));
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}
