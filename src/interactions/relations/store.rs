//! What a world keeps for each relation, and the changes to it.

use std::{
    any::{TypeId, type_name},
    sync::{Arc, OnceLock},
};

use super::{
    LinkChange, OnTargetDespawn, Relation,
    graph::{Graph, Pair},
    pass::Pass,
};
use crate::{
    Entity, Error, World,
    interactions::events::Channel,
    storage::Roster,
    types::error::ensure,
    world::{Attachment, Callbacks, Despawn, Resources, StateKey, WorldCell},
};

/// One kind of relation, with its type erased.
#[derive(Clone, Copy)]
pub(crate) struct Kind {
    pub id: TypeId,
    pub name: &'static str,
    pub many_targets: bool,
    pub acyclic: bool,
    on_target_despawn: OnTargetDespawn,
}

impl Kind {
    pub fn of<R: Relation>() -> Self {
        Self {
            id: TypeId::of::<R>(),
            name: type_name::<R>(),
            many_targets: R::MANY_TARGETS,
            acyclic: R::ACYCLIC,
            on_target_despawn: R::ON_TARGET_DESPAWN,
        }
    }
}

/// The links of one kind.
pub(crate) struct Network {
    pub kind: Kind,
    graph: Arc<Graph>,
    /// Changes are recorded once there is a feed.
    pub feed: Option<Channel>,
    /// Worked out from the graph at its first use after a change.
    pass: OnceLock<Pass>,
}

/// Turns slots into handles for a feed. A load has no entities yet, but no feed either.
pub(crate) type Handles<'a> = &'a dyn Fn(u32) -> Entity;

impl Network {
    pub fn new(kind: Kind) -> Self {
        Self { kind, graph: Arc::default(), feed: None, pass: OnceLock::new() }
    }

    #[inline]
    pub fn of<R: Relation>(world: WorldCell<'_>) -> Option<&Self> {
        let RelationStore(networks) = world.attachments().get()?;
        networks.iter().find(|network| network.kind.id == TypeId::of::<R>())
    }

    #[inline(always)]
    pub fn graph(&self) -> &Arc<Graph> {
        &self.graph
    }

    pub fn set_graph(&mut self, graph: Arc<Graph>) {
        if !Arc::ptr_eq(&self.graph, &graph) {
            self.pass.take();
            self.graph = graph;
        }
    }

    fn graph_mut(&mut self) -> &mut Graph {
        self.pass.take();
        Arc::make_mut(&mut self.graph)
    }

    pub(super) fn pass(&self) -> &Pass {
        self.pass.get_or_init(|| Pass::over(&self.graph))
    }

    /// Returns `false`, and changes nothing, if the link would close a forbidden cycle.
    pub(super) fn link(&mut self, pair: Pair, handles: Handles<'_>) -> bool {
        let is_lawful = !(self.kind.acyclic && self.graph.would_cycle(pair, &mut 0));
        if is_lawful {
            self.link_lawful(pair, handles);
        }
        is_lawful
    }

    pub(super) fn link_lawful(&mut self, pair: Pair, handles: Handles<'_>) {
        match self.kind.many_targets {
            true => _ = self.unlink(pair.source, pair.target, handles),
            false => self.unlink_targets(pair.source, handles),
        }
        self.graph_mut().insert(pair);
        self.report(|| LinkChange::Linked(handles(pair.source), handles(pair.target)));
    }

    pub(super) fn unlink(&mut self, source: u32, target: u32, handles: Handles<'_>) -> bool {
        let is_there = self.graph.weight(source, target).is_some();
        if is_there {
            self.graph_mut().remove(source, target);
            self.report(|| LinkChange::Unlinked(handles(source), handles(target)));
        }
        is_there
    }

    pub(super) fn unlink_targets(&mut self, source: u32, handles: Handles<'_>) {
        let targets = self.graph.targets.of(source);
        if !targets.is_empty() {
            if let Some(feed) = &mut self.feed {
                let changes =
                    targets.map(|it| LinkChange::Unlinked(handles(source), handles(it.slot)));
                feed.push(|waiting| waiting.extend(changes));
            }
            self.graph_mut().remove_targets(source);
        }
    }

    fn unlink_sources(&mut self, target: u32, handles: Handles<'_>) {
        let sources = self.graph.sources.of(target);
        if !sources.is_empty() {
            if let Some(feed) = &mut self.feed {
                let changes =
                    sources.map(|it| LinkChange::Unlinked(handles(it.slot), handles(target)));
                feed.push(|waiting| waiting.extend(changes));
            }
            self.graph_mut().remove_sources(target);
        }
    }

    pub(super) fn reweigh(&mut self, pair: Pair, handles: Handles<'_>) {
        let old = self.graph.weight(pair.source, pair.target);
        if old.is_some_and(|old| old.to_bits() != pair.weight.to_bits()) {
            // The order of the pass does not depend on weights.
            Arc::make_mut(&mut self.graph).reweigh(pair);
            self.report(|| LinkChange::Reweighted(handles(pair.source), handles(pair.target)));
        }
    }

    fn report(&mut self, change: impl FnOnce() -> LinkChange) {
        if let Some(feed) = &mut self.feed {
            feed.push(|waiting| waiting.push(change()));
        }
    }

    fn validate(&self, roster: Roster<'_>) -> Result<(), Error> {
        let (Kind { name, many_targets, acyclic, .. }, graph) = (self.kind, &self.graph);
        ensure!(graph.is_consistent(), "a link is listed at both ends", "`{name}`");
        ensure!(
            !(acyclic && graph.has_cycle()),
            "links obey their relation",
            "a cycle of `{name}`"
        );
        for Pair { source, target, .. } in graph.pairs() {
            let alive = [source, target].iter().all(|&slot| roster.entity(slot) != Entity::DEAD);
            ensure!(alive, "links join live entities", "`{name}` from slot {source} to {target}");
            let lawful = many_targets || graph.targets.of(source).len() == 1;
            ensure!(lawful, "links obey their relation", "`{name}` from slot {source} to {target}");
        }
        Ok(())
    }
}

/// Sorted by name, so that the order of a cascade does not depend on which kind was used first.
#[derive(Default)]
pub(crate) struct RelationStore(pub Vec<Network>);

impl RelationStore {
    pub fn network_mut(&mut self, kind: Kind) -> &mut Network {
        let index = self.0.iter().position(|it| it.kind.id == kind.id).unwrap_or_else(|| {
            let index = self.0.partition_point(|it| it.kind.name <= kind.name);
            self.0.insert(index, Network::new(kind));
            index
        });
        &mut self.0[index]
    }

    fn feeds(&mut self) -> impl Iterator<Item = &mut Channel> {
        self.0.iter_mut().filter_map(|network| network.feed.as_mut())
    }
}

impl Attachment for RelationStore {
    const INDEX: usize = 4;
    const WATCHES_DESPAWNS: bool = true;
    const WATCHES_STEPS: bool = true;
}

impl Callbacks for RelationStore {
    fn validate(&self, world: &World) -> Result<(), Error> {
        self.0.iter().try_for_each(|network| network.validate(world.storage.roster()))
    }

    fn watches_any_of(&self, entities: &[Entity]) -> bool {
        self.0.iter().map(Network::graph).filter(|graph| graph.len() > 0).any(|graph| {
            let slots = entities.iter().map(|entity| entity.index());
            slots.filter(|&slot| (slot as usize) < graph.slot_count()).any(|slot| {
                !(graph.targets.of(slot).is_empty() && graph.sources.of(slot).is_empty())
            })
        })
    }

    /// Removes every link of the entity, and lists the entities that should die with it.
    fn on_despawn(&mut self, despawn: &mut Despawn<'_>) {
        let (slot, roster) = (despawn.entity.index(), despawn.roster);
        let handles = |slot| roster.entity(slot);
        for network in &mut self.0 {
            if network.kind.on_target_despawn == OnTargetDespawn::Despawn {
                let sources = network.graph.sources.of(slot);
                sources.for_each(|source| despawn.doomed.push_back(handles(source.slot)));
            }
            network.unlink_targets(slot, &handles);
            network.unlink_sources(slot, &handles);
        }
    }

    fn end_step(&mut self, _: &mut Resources) {
        self.feeds().for_each(Channel::end_step);
    }

    fn forget_parameters(&mut self, _: &mut Resources, is_gone: &dyn Fn(&StateKey) -> bool) {
        self.feeds().for_each(|feed| feed.forget_readers(is_gone));
    }
}

impl World {
    /// Each relation that has been used.
    pub(crate) fn networks(&self) -> &[Network] {
        self.attachments.get::<RelationStore>().map_or(&[], |store| &store.0)
    }

    pub(crate) fn change_network<T>(
        &mut self,
        kind: Kind,
        change: impl FnOnce(&mut Network, Handles<'_>) -> T,
    ) -> T {
        let roster = self.storage.roster();
        let network = self.attachments.get_or_default::<RelationStore>().network_mut(kind);
        change(network, &|slot| roster.entity(slot))
    }
}
