//! Making and removing links, at once or through commands.

use super::{
    Kind, Link, Relation,
    graph::{Pair, Pairs},
};
use crate::{
    CommandBuffer, CommandTarget, Entity, Error, World, storage::Roster, types::error::Misuse,
};

impl Link {
    #[inline(always)]
    fn checked(self, roster: Roster<'_>) -> Result<Pair, Error> {
        let slot = |entity| roster.slot(entity).ok_or(entity);
        match (slot(self.source), slot(self.target)) {
            (Err(dead), _) | (_, Err(dead)) => Err(Error::DeadEntity(dead)),
            _ if self.weight.is_nan() => Err(self.not_a_number()),
            (Ok(source), Ok(target)) => Ok(Pair { source, target, weight: self.weight }),
        }
    }

    #[cold]
    fn not_a_number(self) -> Error {
        let Self { source, target, .. } = self;
        Misuse(format!("the weight for the link from {source} to {target} is NaN")).into()
    }
}

impl World {
    /// Links two live entities, with a weight of 1. A link that is made again moves to the end of
    /// both orders, which is how children are reordered. Amortised O(1), plus the search for a cycle.
    pub fn link<R: Relation>(&mut self, source: Entity, target: Entity) -> Result<(), Error> {
        self.link_one(Kind::of::<R>(), (source, target).into())
    }

    fn link_one(&mut self, kind: Kind, link: Link) -> Result<(), Error> {
        let pair = link.checked(self.storage.roster())?;
        match self.change_network(kind, |network, handles| network.link(pair, handles)) {
            true => Ok(()),
            false => Err(self.cycle_error(kind, pair)),
        }
    }

    /// Makes each link in turn as [`link`](Self::link) does, but with its own weight. Near O(links),
    /// the searches for cycles included.
    ///
    /// A batch that is larger than what the relation holds is several times faster than a loop, if
    /// the relation has many targets, allows cycles and has no [feed](crate::LinkChanges).
    ///
    /// ```
    /// use shoal_ecs::{Relation, prelude::*};
    ///
    /// struct Road;
    ///
    /// impl Relation for Road {
    ///     const MANY_TARGETS: bool = true;
    /// }
    ///
    /// let mut world = World::new();
    /// let [port, mill, farm] = [(); 3].map(|()| world.spawn(()));
    /// world.link_batch::<Road>([(port, mill, 2.5), (port, farm, 7.0)])?;
    /// assert_eq!(world.relations::<Road>().weight(port, farm), Some(7.0));
    /// # Ok::<(), shoal_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// At the first link that has a dead end, has NaN as its weight or closes a forbidden cycle.
    /// The links before it stay.
    pub fn link_batch<R: Relation>(
        &mut self,
        links: impl IntoIterator<Item = impl Into<Link>>,
    ) -> Result<(), Error> {
        self.link_many(Kind::of::<R>(), links.into_iter().map(Into::into))
    }

    pub(super) fn link_many(
        &mut self,
        kind: Kind,
        mut links: impl Iterator<Item = Link>,
    ) -> Result<(), Error> {
        let (roster, mut pairs) =
            (self.storage.roster(), Pairs::with_capacity(links.size_hint().0));
        let checked = links.try_for_each(|link| link.checked(roster).map(|pair| pairs.push(pair)));
        self.link_pairs(kind, &pairs).and(checked)
    }

    fn link_pairs(&mut self, kind: Kind, pairs: &Pairs) -> Result<(), Error> {
        if pairs.len() == 0 {
            return Ok(());
        }
        let linked = self.change_network(kind, |network, handles| network.link_all(pairs, handles));
        linked.map_err(|at| self.cycle_error(kind, pairs.get(at)))
    }

    fn cycle_error(&self, kind: Kind, pair: Pair) -> Error {
        let Link { source, target, .. } = pair.link(self.storage.roster());
        Error::RelationCycle { relation: kind.name.into(), source, target }
    }

    /// Changes the weight of a link, which keeps its place in both orders. O(1).
    ///
    /// # Errors
    /// If an end is dead, the weight is NaN or there is no such link.
    pub fn set_link_weight<R: Relation>(
        &mut self,
        source: Entity,
        target: Entity,
        weight: f32,
    ) -> Result<(), Error> {
        let (kind, link) = (Kind::of::<R>(), Link { source, target, weight });
        let pair = link.checked(self.storage.roster())?;
        if !self.relations::<R>().contains(source, target) {
            let name = self.registry.relation_label(&kind);
            return Err(Misuse(format!(
                "{source} has no `{name}` link to {target}; link them first"
            ))
            .into());
        }
        self.change_network(kind, |network, handles| network.reweigh(pair, handles));
        Ok(())
    }

    /// Removes a link, and says whether it was there. Both entities stay. Amortised O(1).
    pub fn unlink<R: Relation>(&mut self, source: Entity, target: Entity) -> bool {
        self.relations::<R>().contains(source, target)
            && self.change_network(Kind::of::<R>(), |network, handles| {
                network.unlink(source.index(), target.index(), handles)
            })
    }

    /// Removes the links from `source` to all its targets. For [`ChildOf`](crate::ChildOf), it
    /// leaves its parent.
    pub fn unlink_targets<R: Relation>(&mut self, source: Entity) {
        if self.relations::<R>().target_count(source) > 0 {
            self.change_network(Kind::of::<R>(), |network, handles| {
                network.unlink_targets(source.index(), handles);
            });
        }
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

    /// Records a [`World::set_link_weight`]. It is skipped if there is no such link by then, or if
    /// the weight is NaN.
    pub fn set_link_weight<R: Relation>(
        &mut self,
        source: impl Into<CommandTarget>,
        target: impl Into<CommandTarget>,
        weight: f32,
    ) {
        let target = target.into();
        self.record_call(source.into(), move |source, world| {
            world.set_link_weight::<R>(source, world.resolve_target(target), weight).is_ok()
        });
    }
}
