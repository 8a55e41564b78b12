//! Links between entities. They live outside the archetypes, so linking moves no row.

mod graph;
mod names;
mod store;

use std::{any::TypeId, fmt, marker::PhantomData, sync::Arc};

pub(crate) use store::{Kind, RelationStore};

use self::graph::Graph;
use crate::{CommandBuffer, CommandTarget, Entity, Error, World, world::Attachments};

/// A kind of link from a *source* entity to a *target*. The type only names the kind:
/// a link is no component, so filters such as `With` do not see it.
///
/// ```
/// use shoal_ecs::{Relation, prelude::*};
///
/// struct Likes;
///
/// impl Relation for Likes {
///     const MANY_TARGETS: bool = true;
/// }
///
/// let mut world = World::new();
/// let [cat, fish, milk] = [(); 3].map(|()| world.spawn(()));
/// world.link::<Likes>(cat, fish)?;
/// world.link::<Likes>(cat, milk)?;
/// world.despawn(fish)?;
/// assert!(world.relations::<Likes>().targets(cat).eq([milk]));
/// assert!(world.relations::<Likes>().sources(milk).eq([cat]));
/// # Ok::<(), shoal_ecs::Error>(())
/// ```
pub trait Relation: 'static {
    /// Whether a source may have several targets. If not, a new link replaces its old one.
    const MANY_TARGETS: bool = false;
    /// Whether a link that would close a cycle is refused.
    const ACYCLIC: bool = false;
    /// What becomes of a source when its target is despawned.
    const ON_TARGET_DESPAWN: OnTargetDespawn = OnTargetDespawn::Unlink;
}

/// What becomes of a link's source when its target is despawned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnTargetDespawn {
    /// It stays, without the link.
    Unlink,
    /// It is despawned in the same call, after its target and breadth first.
    Despawn,
}

/// The hierarchy: a child is the source and its one parent the target. Children keep the order in
/// which they were linked, and die with their parent.
#[derive(Clone, Copy, Debug)]
pub struct ChildOf;

impl Relation for ChildOf {
    const ACYCLIC: bool = true;
    const ON_TARGET_DESPAWN: OnTargetDespawn = OnTargetDespawn::Despawn;
}

/// The links of the relation `R`: a system parameter, or from [`World::relations`].
///
/// Links change only at sync points, so it conflicts with nothing. Every linked entity is alive.
/// Lookups are O(1), and list the oldest link first.
pub struct Relations<'w, R> {
    graph: Option<&'w Graph>,
    relation: PhantomData<fn() -> R>,
}

impl<'w, R: Relation> Relations<'w, R> {
    pub(super) fn new(attachments: &'w Attachments) -> Self {
        let kind =
            attachments.get::<RelationStore>().and_then(|store| store.find(TypeId::of::<R>()));
        Self { graph: kind.map(|kind| &*kind.graph), relation: PhantomData }
    }

    /// The first target of `source`. For [`ChildOf`], its parent.
    pub fn target(&self, source: Entity) -> Option<Entity> {
        self.graph?.targets.of(source).next()
    }

    /// The targets of `source`.
    pub fn targets(&self, source: Entity) -> impl DoubleEndedIterator<Item = Entity> + use<'w, R> {
        self.graph.into_iter().flat_map(move |graph| graph.targets.of(source))
    }

    /// The entities that link to `target`. For [`ChildOf`], its children in order.
    pub fn sources(&self, target: Entity) -> impl DoubleEndedIterator<Item = Entity> + use<'w, R> {
        self.graph.into_iter().flat_map(move |graph| graph.sources.of(target))
    }

    /// Whether `source` links to `target`. O(1).
    pub fn contains(&self, source: Entity, target: Entity) -> bool {
        self.graph.is_some_and(|graph| graph.contains(source, target))
    }

    /// Targets, their targets and so on, depth first and each once, without `source` itself.
    pub fn ancestors(&self, source: Entity) -> impl Iterator<Item = Entity> + use<'w, R> {
        self.graph.into_iter().flat_map(move |graph| graph.targets.reachable(source))
    }

    /// Sources, their sources and so on, depth first and each once, without `target` itself. In a
    /// tree, each parent comes before its children.
    pub fn descendants(&self, target: Entity) -> impl Iterator<Item = Entity> + use<'w, R> {
        self.graph.into_iter().flat_map(move |graph| graph.sources.reachable(target))
    }

    /// Every linked entity, each after all of its targets: roots in id order, then breadth first.
    /// Entities on or under a cycle come last, in id order. O(links log links).
    pub fn parents_first(&self) -> Vec<Entity> {
        self.graph.map(Graph::targets_first).unwrap_or_default()
    }

    /// The number of links.
    pub fn len(&self) -> usize {
        self.graph.map_or(0, Graph::len)
    }

    /// Whether there is no link.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<R> Clone for Relations<'_, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R> Copy for Relations<'_, R> {}

impl<R: Relation> fmt::Debug for Relations<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.graph.map(Graph::links).unwrap_or_default()).finish()
    }
}

impl World {
    /// Links two live entities. A link that is made again moves to the end of both orders, which
    /// is how children are reordered. O(1), plus the search for a cycle.
    pub fn link<R: Relation>(&mut self, source: Entity, target: Entity) -> Result<(), Error> {
        self.link_as(TypeId::of::<R>(), Kind::of::<R>, source, target)
    }

    #[inline]
    fn link_as(
        &mut self,
        id: TypeId,
        new: impl FnOnce() -> Kind,
        source: Entity,
        target: Entity,
    ) -> Result<(), Error> {
        self.locate(source)?;
        self.locate(target)?;
        let kind = self.attachments.get_or_default::<RelationStore>().kind_mut(id, new);
        match kind.link(source, target) {
            true => Ok(()),
            false => Err(Error::RelationCycle { relation: kind.name.into(), source, target }),
        }
    }

    /// Each relation that has been linked.
    pub(crate) fn relation_kinds(&self) -> &[Kind] {
        self.attachments.get::<RelationStore>().map_or(&[], |store| &store.0)
    }

    /// Removes a link, and says whether it was there. Both entities stay.
    pub fn unlink<R: Relation>(&mut self, source: Entity, target: Entity) -> bool {
        self.relations::<R>().contains(source, target) && {
            let store = self.attachments.get_or_default::<RelationStore>();
            let kind = store.kind_mut(TypeId::of::<R>(), Kind::of::<R>);
            Arc::make_mut(&mut kind.graph).remove(source, target)
        }
    }

    /// Removes the links from `source` to all its targets. For [`ChildOf`], it leaves its parent.
    pub fn unlink_targets<R: Relation>(&mut self, source: Entity) {
        while let Some(target) = self.relations::<R>().target(source) {
            self.unlink::<R>(source, target);
        }
    }

    /// The links of the relation `R`.
    pub fn relations<R: Relation>(&self) -> Relations<'_, R> {
        Relations::new(&self.attachments)
    }
}

impl CommandBuffer {
    /// Records a [`World::link`]. It is skipped if an end is dead by then or the link is refused;
    /// the source then stays as it was.
    pub fn link<R: Relation>(
        &mut self,
        source: impl Into<CommandTarget>,
        target: impl Into<CommandTarget>,
    ) {
        let target = target.into();
        self.record_call(source.into(), move |source, world| {
            world.link::<R>(source, world.resolve_target(target)).is_ok()
        });
    }

    /// Records a [`World::unlink_targets`].
    pub fn unlink_targets<R: Relation>(&mut self, source: impl Into<CommandTarget>) {
        self.record_call(source.into(), |source, world| {
            world.unlink_targets::<R>(source);
            world.contains(source)
        });
    }

    /// Records a [`World::unlink`]. It is skipped if there is no such link by then.
    pub fn unlink<R: Relation>(
        &mut self,
        source: impl Into<CommandTarget>,
        target: impl Into<CommandTarget>,
    ) {
        let target = target.into();
        self.record_call(source.into(), move |source, world| {
            world.unlink::<R>(source, world.resolve_target(target))
        });
    }
}
