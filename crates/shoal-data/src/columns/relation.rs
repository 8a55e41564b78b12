//! A relation without its Rust type.

use shoal_ecs::{Entity, Error, Link, Relation, World};

#[derive(Clone, Copy, Debug)]
pub(crate) struct RelationCalls {
    pub has_many_targets: bool,
    pub is_acyclic: bool,
    pub links: fn(&World) -> Box<dyn Iterator<Item = Link> + '_>,
    pub target: fn(&World, Entity) -> Option<Entity>,
    pub targets: fn(&World, Entity) -> Vec<Entity>,
    pub link_all: fn(&mut World, &[Link]) -> Result<(), Error>,
}

impl RelationCalls {
    pub fn of<R: Relation>() -> Self {
        Self {
            has_many_targets: R::MANY_TARGETS,
            is_acyclic: R::ACYCLIC,
            links: links::<R>,
            target: |world, source| world.relations::<R>().target(source),
            targets: |world, source| world.relations::<R>().targets(source).collect(),
            link_all: |world, links| world.link_batch::<R>(links.iter().copied()),
        }
    }
}

/// Grouped by one end, which keeps that end's order with no list of all links. Where a source has
/// one target, that leaves no order to lose.
fn links<R: Relation>(world: &World) -> Box<dyn Iterator<Item = Link> + '_> {
    let (relations, entities) = (world.relations::<R>(), world.query::<Entity>().into_iter());
    if R::MANY_TARGETS {
        Box::new(entities.flat_map(move |source| {
            relations.outgoing(source).map(move |to| (source, to.entity(), to.weight()).into())
        }))
    } else {
        Box::new(entities.flat_map(move |target| {
            relations
                .incoming(target)
                .map(move |from| (from.entity(), target, from.weight()).into())
        }))
    }
}
