use std::{
    any::{TypeId, type_name},
    sync::Arc,
};

use super::{OnTargetDespawn, Relation, graph::Graph};
use crate::{
    Entity, Error, World,
    types::error::ensure,
    world::{Attachment, Callbacks, Despawn},
};

/// One kind of relation, with its type erased.
#[derive(Clone)]
pub(crate) struct Kind {
    pub id: TypeId,
    pub name: &'static str,
    pub many_targets: bool,
    pub acyclic: bool,
    on_target_despawn: OnTargetDespawn,
    /// Shared with snapshots until it is next changed.
    pub graph: Arc<Graph>,
}

impl Kind {
    pub fn of<R: Relation>() -> Self {
        Self {
            id: TypeId::of::<R>(),
            name: type_name::<R>(),
            many_targets: R::MANY_TARGETS,
            acyclic: R::ACYCLIC,
            on_target_despawn: R::ON_TARGET_DESPAWN,
            graph: Arc::default(),
        }
    }

    /// Returns `false`, and changes nothing, if the link would close a forbidden cycle.
    pub fn link(&mut self, source: Entity, target: Entity) -> bool {
        if self.acyclic && self.graph.would_cycle(source, target) {
            return false;
        }
        let graph = Arc::make_mut(&mut self.graph);
        if !self.many_targets {
            graph.remove_targets(source);
        }
        graph.insert(source, target);
        true
    }
}

/// Sorted by name, so that the order of a cascade does not depend on which kind was used first.
#[derive(Clone, Default)]
pub(crate) struct RelationStore(pub Vec<Kind>);

impl RelationStore {
    pub fn find(&self, id: TypeId) -> Option<&Kind> {
        self.0.iter().find(|kind| kind.id == id)
    }

    pub fn kind_mut(&mut self, id: TypeId, new: impl FnOnce() -> Kind) -> &mut Kind {
        let index = self.0.iter().position(|kind| kind.id == id).unwrap_or_else(|| {
            let new = new();
            let index = self.0.partition_point(|kind| kind.name <= new.name);
            self.0.insert(index, new);
            index
        });
        &mut self.0[index]
    }

    /// Takes over links between entities that had none.
    #[cfg(feature = "save")]
    pub fn absorb(&mut self, other: Self) {
        for kind in other.0 {
            let own = self.kind_mut(kind.id, || Kind { graph: Arc::default(), ..kind });
            let graph = Arc::make_mut(&mut own.graph);
            kind.graph
                .links()
                .into_iter()
                .for_each(|(source, target)| graph.insert(source, target));
        }
    }
}

impl Attachment for RelationStore {
    const INDEX: usize = 4;
    const WATCHES_DESPAWNS: bool = true;
}

impl Callbacks for RelationStore {
    fn validate(&self, world: &World) -> Result<(), Error> {
        for kind in &self.0 {
            let (name, graph) = (kind.name, &kind.graph);
            ensure!(graph.is_consistent(), "a link is listed at both ends", "`{name}`");
            let order = graph.targets_first();
            let rank: rustc_hash::FxHashMap<_, usize> = order.into_iter().zip(0..).collect();
            for (source, target) in graph.links() {
                let alive = world.contains(source) && world.contains(target);
                ensure!(alive, "links join live entities", "`{name}` from {source} to {target}");
                let lawful = (kind.many_targets || graph.targets.of(source).nth(1).is_none())
                    && (!kind.acyclic || rank[&target] < rank[&source]);
                ensure!(lawful, "links obey their relation", "`{name}` from {source} to {target}");
            }
        }
        Ok(())
    }

    /// Removes every link of the entity, and lists the entities that should die with it.
    fn on_despawn(&mut self, despawn: &mut Despawn<'_>) {
        let entity = despawn.entity;
        for kind in self.0.iter_mut().filter(|kind| kind.graph.touches(entity)) {
            if kind.on_target_despawn == OnTargetDespawn::Despawn {
                despawn.doomed.extend(kind.graph.sources.of(entity));
            }
            let graph = Arc::make_mut(&mut kind.graph);
            graph.remove_targets(entity);
            graph.remove_sources(entity);
        }
    }
}
