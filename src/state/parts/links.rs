//! Links and their unread changes, as parts of the state.

use std::{hash::Hasher, sync::Arc};

use super::{Hashes, Part, held::hash_backlog};
use crate::{
    Entity, LinkChange, World,
    interactions::{
        events::{Channel, Readership},
        relations::{Kind, Network, RelationStore, graph::Graph},
    },
    types::{component::Owned, error::Misuse},
    world::Attachment,
};

/// It shares each graph with the world, which copies only the pieces that it goes on to change.
#[derive(Clone)]
pub(crate) struct LinksImage(pub Vec<(Kind, Arc<Graph>)>);

impl Part for LinksImage {
    const ATTACHMENTS: &[usize] = &[RelationStore::INDEX];

    fn capture(world: &World) -> Result<Self, Misuse> {
        Ok(Self(world.networks().iter().map(|it| (it.kind, it.graph().clone())).collect()))
    }

    fn duplicate(&self, _: &World) -> Self {
        self.clone()
    }

    /// It leaves no feed. A network whose graph is unchanged keeps what it has worked out.
    fn install(self, world: &mut World) {
        if self.0.is_empty() {
            return world.attachments.set(None::<RelationStore>);
        }
        let mut old = std::mem::take(world.attachments.get_or_default::<RelationStore>());
        let networks = self.0.into_iter().map(|(kind, graph)| {
            let mut network = std::mem::replace(old.network_mut(kind), Network::new(kind));
            network.feed = None;
            network.set_graph(graph);
            network
        });
        world.attachments.set(Some(RelationStore(networks.collect())));
    }

    fn fork_settings(_: &World, _: &mut World) {}

    fn hash(world: &World, hashes: &mut Hashes) -> Result<(), Misuse> {
        let roster = world.storage.roster();
        for network in world.networks().iter().filter(|network| network.graph().len() > 0) {
            let (name, graph) = (world.registry.relation_name(&network.kind)?, network.graph());
            hashes.add(format!("relation {name}"), |hasher| {
                for side in [&graph.targets, &graph.sources] {
                    for owner in side.owners() {
                        side.of(owner).for_each(|end| {
                            let pair = [roster.entity(owner), roster.entity(end.slot)];
                            hasher.write(Entity::as_bytes(&pair));
                        });
                    }
                }
                Ok(())
            })?;
            if graph.is_weighted() {
                hashes.add(format!("weights of relation {name}"), |hasher| {
                    graph.pairs().for_each(|pair| hasher.write_u32(pair.weight.to_bits()));
                    Ok(())
                })?;
            }
        }
        Ok(())
    }
}

/// The feeds lie beside the graphs, so this part is installed after [`LinksImage`].
#[derive(Clone)]
pub(crate) struct LinkFeedsImage(pub Vec<(Kind, Vec<LinkChange>, Readership)>);

impl Part for LinkFeedsImage {
    const ATTACHMENTS: &[usize] = &[];

    fn capture(world: &World) -> Result<Self, Misuse> {
        let copy = |(kind, feed): (_, &Channel)| {
            (kind, feed.waiting().typed().to_vec(), feed.readership())
        };
        Ok(Self(feeds(world).map(copy).collect()))
    }

    fn duplicate(&self, _: &World) -> Self {
        self.clone()
    }

    fn install(self, world: &mut World) {
        for (kind, changes, readership) in self.0 {
            let network = world.attachments.get_or_default::<RelationStore>().network_mut(kind);
            network.feed = Some(Channel::rebuild(Box::new(Owned(changes)), readership));
        }
    }

    fn fork_settings(_: &World, _: &mut World) {}

    fn hash(world: &World, hashes: &mut Hashes) -> Result<(), Misuse> {
        for (kind, feed) in feeds(world).filter(|(_, feed)| feed.waiting().len() > 0) {
            let name = world.registry.relation_name(&kind)?;
            hashes.add(format!("changes of relation {name}"), |hasher| {
                hash_backlog(&feed.readership(), hasher);
                let changes = feed.waiting().typed::<LinkChange>().iter();
                changes.flat_map(|change| change.to_numbers()).for_each(|it| hasher.write_u64(it));
                Ok(())
            })?;
        }
        Ok(())
    }
}

fn feeds(world: &World) -> impl Iterator<Item = (Kind, &Channel)> {
    world.networks().iter().filter_map(|network| Some((network.kind, network.feed.as_ref()?)))
}
