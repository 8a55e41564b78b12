//! Comparing two worlds whose rows are in another order, and whose agents may have other handles.

use std::collections::{BTreeMap, BTreeSet};

use shoal_ecs::{ColumnView, Difference, DifferenceKind, Entity, Error, Link, Tree, Uid, World};

use super::{
    Mismatch,
    compare::{link_mismatch, relation_in},
};

/// How `World::diff` starts the names of lists that follow the order of rows or of systems. What is in a
/// queue shows once a system has acted on it.
const ORDERED_LISTS: [&str; 4] =
    ["the next entity ids", "events ", "removals of ", "changes of relation "];

const REFERENCE: usize = 0;
const TWIN: usize = 1;

/// The reference and the twin, each with its agents.
struct Sides<'w> {
    worlds: [&'w World; 2],
    agents: [BTreeMap<Uid, Entity>; 2],
}

pub(super) fn first_mismatch(worlds: [&World; 2]) -> Result<Option<Mismatch>, Error> {
    let agents = worlds.map(|world| {
        world.query::<(&Uid, Entity)>().into_iter().map(|(&uid, agent)| (uid, agent)).collect()
    });
    let sides = Sides { worlds, agents };
    let differences = worlds[REFERENCE].diff(worlds[TWIN], usize::MAX)?;
    let mut differences = differences.into_iter().filter(|it| it.kind != DifferenceKind::Order);
    if worlds[REFERENCE].digest()? != worlds[TWIN].digest()? {
        let uids = BTreeSet::from_iter(sides.agents.iter().flat_map(BTreeMap::keys));
        let by_value = uids.into_iter().find_map(|&uid| sides.agent_mismatch(uid));
        // A type that can only be hashed has no values to go by, but a diff sees it under one handle.
        let by_hash = || {
            let found = differences.find(|it| sides.is_one_agent(it.entity) && it.first.is_none());
            found.map(|difference| Mismatch::of_difference(difference, worlds))
        };
        let unplaced = Mismatch::of_subject("the digest of the agents", DifferenceKind::Value);
        return Ok(Some(by_value.or_else(by_hash).unwrap_or(unplaced)));
    }
    differences.find_map(|difference| sides.confirm(difference).transpose()).transpose()
}

impl<'w> Sides<'w> {
    fn uid(&self, side: usize, entity: Entity) -> Option<Uid> {
        self.worlds[side].get(entity).ok().copied()
    }

    fn is_one_agent(&self, entity: Option<Entity>) -> bool {
        let [reference, twin] = [REFERENCE, TWIN].map(|side| self.uid(side, entity?));
        reference.is_some() && reference == twin
    }

    /// The handle under which the reference knows an entity of either side.
    fn common_handle(&self, side: usize, entity: Entity) -> Entity {
        let agent = self.uid(side, entity).and_then(|uid| self.agents[REFERENCE].get(&uid));
        match self.worlds[side].contains(entity) {
            true => agent.copied().unwrap_or(entity),
            false => Entity::DEAD,
        }
    }

    /// One value of each side, with common handles in it. `None` unless both have one that can be read.
    fn values(&self, view: impl Fn(usize) -> Option<ColumnView<'w>>) -> Option<[Tree; 2]> {
        let value = |side| {
            let view = view(side)?;
            let mut tree = view.tree(0).ok()?;
            tree.map_entities(|entity| self.common_handle(side, entity));
            Some(if view.is_enabled(0) { tree } else { disabled(tree) })
        };
        Some([value(REFERENCE)?, value(TWIN)?])
    }

    fn component(&self, side: usize, entity: Entity, name: &str) -> Option<ColumnView<'w>> {
        let world = self.worlds[side];
        world.view(entity, world.component_id_by_name(name)?).ok()
    }

    fn agent_mismatch(&self, uid: Uid) -> Option<Mismatch> {
        let found =
            |entity, mismatch| Mismatch { entity: Some(entity), uid: Some(uid), ..mismatch };
        let only_in = |side, subject| {
            let kind = [DifferenceKind::OnlyInFirst, DifferenceKind::OnlyInSecond][side];
            Mismatch::of_subject(subject, kind)
        };
        let handles = match self.agents.each_ref().map(|agents| agents.get(&uid).copied()) {
            [Some(reference), Some(twin)] => [reference, twin],
            [Some(lone), None] => return Some(found(lone, only_in(REFERENCE, "entity"))),
            [None, lone] => return Some(found(lone?, only_in(TWIN, "entity"))),
        };
        let names = [REFERENCE, TWIN].map(|side| component_names(self.worlds[side], handles[side]));
        let mismatch = names[REFERENCE].union(&names[TWIN]).find_map(|name| {
            match names.each_ref().map(|names| names.contains(name)) {
                [true, false] => Some(only_in(REFERENCE, name)),
                [false, _] => Some(only_in(TWIN, name)),
                [true, true] => {
                    let values = self.values(|side| self.component(side, handles[side], name))?;
                    Mismatch::of_values(name, &values)
                }
            }
        });
        Some(found(handles[REFERENCE], mismatch?))
    }

    /// Keeps a difference only if order and handles do not account for it. The agents are known to agree.
    fn confirm(&self, difference: Difference) -> Result<Option<Mismatch>, Error> {
        let subject = difference.subject.as_str();
        if let Some(relation) = relation_in(&difference) {
            let links = [self.links(REFERENCE, relation)?, self.links(TWIN, relation)?];
            return Ok(link_mismatch(relation, &links, self.worlds));
        }
        let values = match difference.entity {
            Some(entity) if self.uid(REFERENCE, entity).or(self.uid(TWIN, entity)).is_some() => {
                return Ok(None);
            }
            Some(entity) => self.values(|side| self.component(side, entity, subject)),
            None if ORDERED_LISTS.iter().any(|list| subject.starts_with(list)) => return Ok(None),
            None => self.values(|side| {
                let name = subject.strip_prefix("resource ")?;
                let mut resources = self.worlds[side].resource_views().into_iter();
                resources.find(|view| view.erased_type().name() == name)
            }),
        };
        // With no field to show, the difference is in a part that only the type's hash sees.
        Ok(match values.filter(|_| difference.first.is_some()) {
            Some(values) => Mismatch::of_values(subject, &values)
                .map(|mismatch| mismatch.about(difference.entity, self.worlds)),
            None if self.shows_one_agent(&difference) => None,
            None => Some(Mismatch::of_difference(difference, self.worlds)),
        })
    }

    /// A `Local` has no view, so only its first field that differs can be looked at.
    fn shows_one_agent(&self, difference: &Difference) -> bool {
        let (Some(Tree::Entity(reference)), Some(Tree::Entity(twin))) =
            (&difference.first, &difference.second)
        else {
            return false;
        };
        self.common_handle(REFERENCE, *reference) == self.common_handle(TWIN, *twin)
    }

    fn links(&self, side: usize, relation: &str) -> Result<Vec<Link>, Error> {
        let mut links = self.worlds[side].links_by_name(relation)?;
        for link in &mut links {
            link.source = self.common_handle(side, link.source);
            link.target = self.common_handle(side, link.target);
        }
        links.sort_by_key(|link| (link.source, link.target));
        Ok(links)
    }
}

fn disabled(value: Tree) -> Tree {
    Tree::Variant("disabled".into(), Some(Box::new(value)))
}

/// The registered names of an entity's components.
fn component_names(world: &World, entity: Entity) -> BTreeSet<String> {
    let ids = world.components(entity).into_iter().flatten();
    ids.filter_map(|id| Some(world.component_type(id).ok()?.name().into())).collect()
}
