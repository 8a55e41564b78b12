//! Relations under their registered names.

use std::any::TypeId;

use super::{Kind, Link, Relation, graph::End};
use crate::{
    Entity, Error, World,
    types::{
        error::{Misuse, OrRaise},
        names::{check_stable, short},
        registry::Registry,
        sorting,
    },
};

/// Each name with its relation. A relation's later names are aliases.
#[derive(Clone, Default)]
struct RelationNames(Vec<(String, Kind)>);

impl Registry {
    pub fn add_relation<R: Relation>(&mut self, name: &str) {
        self.extension_mut::<RelationNames>().0.push((name.into(), Kind::of::<R>()));
    }

    pub fn relations(&self) -> impl Iterator<Item = &(String, Kind)> {
        self.extensions::<RelationNames>().flat_map(|names| &names.0)
    }

    fn relation_named(&self, name: &str) -> Result<&Kind, Misuse> {
        let found = self.relations().find(|(known, _)| known == name);
        found.map(|(_, kind)| kind).ok_or_else(|| {
            Misuse(format!(
                "no relation is registered as `{name}`; check the spelling, or call \
                 `register_relation` first"
            ))
        })
    }

    /// A relation's registered name, or else that of its type.
    pub fn relation_label(&self, kind: &Kind) -> String {
        self.relation_name(kind).map_or_else(|_| short(kind.name), str::to_owned)
    }

    pub fn relation_name(&self, kind: &Kind) -> Result<&str, Misuse> {
        let mut known = self.relations().filter(|(_, known)| known.id == kind.id);
        known.next().map(|(name, _)| name.as_str()).ok_or_else(|| {
            let name = short(kind.name);
            Misuse(format!(
                "`{name}` is not registered; add `world.register_relation::<{name}>(\"{name}\")`"
            ))
        })
    }
}

impl World {
    /// Gives a relation a stable name, for hashes and saves. Further names are aliases.
    ///
    /// # Panics
    /// If another relation has the name, or it is empty or starts with `shoal::`.
    #[track_caller]
    pub fn register_relation<R: Relation>(&mut self, name: &str) {
        let holder =
            self.registry.relations().find(|(known, _)| known == name).map(|(_, kind)| *kind);
        match holder {
            Some(holder) => assert!(
                holder.id == TypeId::of::<R>(),
                "two relations are registered as `{name}`: `{}` and `{}`; rename one",
                holder.name,
                std::any::type_name::<R>()
            ),
            None => check_stable(name).or_raise(),
        }
        self.registry.add_relation::<R>(name);
    }

    /// The name that a save gives each [registered](Self::register_relation) relation, sorted.
    /// Aliases are left out. [`ChildOf`](crate::ChildOf) is `shoal::ChildOf` unless you name it.
    ///
    /// ```
    /// # use shoal_ecs::prelude::*;
    /// let mut world = World::new();
    /// let [child, parent] = [(); 2].map(|()| world.spawn(()));
    /// assert_eq!(world.relation_names(), ["shoal::ChildOf"]);
    /// world.link_batch_by_name("shoal::ChildOf", [(child, parent)])?;
    /// assert_eq!(world.links_by_name("shoal::ChildOf")?, [(child, parent).into()]);
    /// # Ok::<(), shoal_ecs::Error>(())
    /// ```
    pub fn relation_names(&self) -> Vec<&str> {
        let first_name = |(_, kind): &(_, Kind)| self.registry.relation_name(kind).ok();
        let mut names: Vec<_> = self.registry.relations().filter_map(first_name).collect();
        sorting::sort(&mut names);
        names.dedup();
        names
    }

    /// Each link of the relation with this name or alias. Linking them in this order reproduces
    /// the order at both ends. O(links).
    ///
    /// # Errors
    /// If no relation has the name.
    pub fn links_by_name(&self, name: &str) -> Result<Vec<Link>, Error> {
        let id = self.registry.relation_named(name)?.id;
        let network = self.networks().iter().find(|network| network.kind.id == id);
        let history = network.map(|network| network.graph().history()).unwrap_or_default();
        Ok(history.iter().map(|pair| pair.link(self.storage.roster())).collect())
    }

    /// The links of one entity, for each relation in use: those to its targets and then those from its
    /// sources, oldest first. A relation that is not registered has its type's name. O(1) for each link.
    ///
    /// ```
    /// # use shoal_ecs::prelude::*;
    /// let mut world = World::new();
    /// let [child, parent] = [(); 2].map(|()| world.spawn(()));
    /// world.link::<ChildOf>(child, parent)?;
    /// let (relation, links) = world.links_of(parent)?.next().unwrap();
    /// assert_eq!(relation, "shoal::ChildOf");
    /// assert!(links.eq([(child, parent).into()]));
    /// # Ok::<(), shoal_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the entity is not alive.
    pub fn links_of(
        &self,
        entity: Entity,
    ) -> Result<impl Iterator<Item = (String, impl Iterator<Item = Link>)>, Error> {
        self.locate(entity)?;
        let other = move |end: End| self.storage.roster().entity(end.slot);
        Ok(self.networks().iter().map(move |network| {
            let graph = network.graph();
            let outgoing = graph.targets.of(entity.index());
            let incoming = graph.sources.of(entity.index());
            let outgoing = outgoing.map(move |end| (entity, other(end), end.weight).into());
            // A link to itself is among its outgoing ones.
            let incoming = incoming.filter(move |end| end.slot != entity.index());
            let incoming = incoming.map(move |end| (other(end), entity, end.weight).into());
            (self.registry.relation_label(&network.kind), outgoing.chain(incoming))
        }))
    }

    /// [`link_batch`](Self::link_batch) for the relation with this name or alias.
    ///
    /// # Errors
    /// If no relation has the name, or as `link_batch` fails.
    pub fn link_batch_by_name(
        &mut self,
        name: &str,
        links: impl IntoIterator<Item = impl Into<Link>>,
    ) -> Result<(), Error> {
        let kind = *self.registry.relation_named(name)?;
        self.link_many(kind, links.into_iter().map(Into::into))
    }
}
