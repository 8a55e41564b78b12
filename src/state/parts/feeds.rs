//! The unread removals of components, as a part of the state.

use std::hash::Hasher;

use super::{Hashes, Part, held::hash_backlog};
use crate::{
    ComponentId, Entity, World,
    interactions::events::{Channel, Readership, RemovalFeeds},
    types::{component::Owned, error::Misuse},
    world::Attachment,
};

pub(crate) struct FeedsImage(pub Vec<(ComponentId, Vec<Entity>, Readership)>);

impl Part for FeedsImage {
    const ATTACHMENTS: &[usize] = &[RemovalFeeds::INDEX];

    fn capture(world: &World) -> Result<Self, Misuse> {
        let copy =
            |(id, feed): (_, &Channel)| (id, feed.waiting().typed().to_vec(), feed.readership());
        Ok(Self(world.removal_feeds().map(copy).collect()))
    }

    fn duplicate(&self, _: &World) -> Self {
        Self(self.0.clone())
    }

    fn install(self, world: &mut World) {
        let feeds = self.0.into_iter().map(|(id, removed, readership)| {
            (id, Channel::rebuild(Box::new(Owned(removed)), readership))
        });
        world.attachments.set((feeds.len() > 0).then(|| RemovalFeeds(feeds.collect())));
    }

    fn fork_settings(_: &World, _: &mut World) {}

    fn hash(world: &World, hashes: &mut Hashes) -> Result<(), Misuse> {
        for (id, feed) in world.removal_feeds() {
            if feed.waiting().len() > 0 && !world.is_transient(id) {
                hashes.add(format!("removals of {}", world.entry_of(id)?.name), |hasher| {
                    hash_backlog(&feed.readership(), hasher);
                    hasher.write(Entity::as_bytes(feed.waiting().typed()));
                    Ok(())
                })?;
            }
        }
        Ok(())
    }
}
