//! Relations: their model, which is a plain list, and the comparison with a world.

use std::{any::type_name, collections::BTreeSet};

use arbitrary::Arbitrary;
use shoal_ecs::{ChildOf, Entity, LinkChange, OnTargetDespawn, Relation, World};

#[derive(Arbitrary, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Link {
    ChildOf,
    Follows,
    Needs,
    Owes,
}

pub struct Follows;
pub struct Needs;
pub struct Owes;

impl Relation for Follows {}

impl Relation for Needs {
    const MANY_TARGETS: bool = true;
    const ON_TARGET_DESPAWN: OnTargetDespawn = OnTargetDespawn::Despawn;
}

impl Relation for Owes {
    const MANY_TARGETS: bool = true;
    const ACYCLIC: bool = true;
}

/// Evaluates `$body` with `$R` as the type of `$link`.
macro_rules! with_relation {
    ($link:expr, $R:ident => $body:expr) => {
        with_relation!($link, $R => $body; ChildOf: shoal_ecs::ChildOf,
            Follows: super::links::Follows, Needs: super::links::Needs, Owes: super::links::Owes)
    };
    ($link:expr, $R:ident => $body:expr; $($name:ident: $type:ty),*) => {
        match $link {
            $(super::links::Link::$name => {
                type $R = $type;
                $body
            })*
        }
    };
}
pub(super) use with_relation;

#[derive(Clone, Default)]
pub struct Links {
    /// Kind, source, target and weight, oldest first.
    all: Vec<(Link, Entity, Entity, f32)>,
    /// What has happened since the feeds were last brought up to date.
    pub changes: Vec<(Link, LinkChange)>,
}

impl Links {
    pub fn targets(&self, link: Link, of: Entity) -> Vec<Entity> {
        self.all.iter().filter(|it| (it.0, it.1) == (link, of)).map(|it| it.2).collect()
    }

    pub fn sources(&self, link: Link, of: Entity) -> Vec<Entity> {
        self.all.iter().filter(|it| (it.0, it.2) == (link, of)).map(|it| it.1).collect()
    }

    /// `start`, and then all that `next` leads to, depth first.
    fn walk(start: Entity, next: impl Fn(Entity) -> Vec<Entity>) -> Vec<Entity> {
        let (mut seen, mut waiting) = (Vec::new(), vec![start]);
        while let Some(entity) = waiting.pop() {
            if !seen.contains(&entity) {
                seen.push(entity);
                waiting.extend(next(entity).into_iter().rev());
            }
        }
        seen
    }

    /// Returns `false` if it would close a forbidden cycle.
    pub fn link(&mut self, link: Link, source: Entity, target: Entity, weight: f32) -> bool {
        let acyclic = matches!(link, Link::ChildOf | Link::Owes);
        if acyclic && Self::walk(target, |it| self.targets(link, it)).contains(&source) {
            return false;
        }
        let one_target = matches!(link, Link::ChildOf | Link::Follows);
        self.remove(|kind, from, to| {
            (kind, from) == (link, source) && (one_target || to == target)
        });
        self.all.push((link, source, target, weight));
        self.changes.push((link, LinkChange::Linked(source, target)));
        true
    }

    /// Returns whether any was removed.
    fn remove(&mut self, goes: impl Fn(Link, Entity, Entity) -> bool) -> bool {
        let before = self.all.len();
        let gone = self.all.extract_if(.., |it| goes(it.0, it.1, it.2));
        self.changes.extend(gone.map(|it| (it.0, LinkChange::Unlinked(it.1, it.2))));
        self.all.len() < before
    }

    pub fn unlink(&mut self, link: Link, source: Entity, target: Entity) -> bool {
        self.remove(|kind, from, to| (kind, from, to) == (link, source, target))
    }

    pub fn unlink_targets(&mut self, link: Link, source: Entity) {
        self.remove(|kind, from, _| (kind, from) == (link, source));
    }

    pub fn cut(&mut self, entity: Entity) {
        self.remove(|_, source, _| source == entity);
        self.remove(|_, _, target| target == entity);
    }

    /// Returns `false` if there is no such link, or the weight is NaN.
    pub fn reweigh(&mut self, link: Link, source: Entity, target: Entity, weight: f32) -> bool {
        let found = self.all.iter_mut().find(|it| (it.0, it.1, it.2) == (link, source, target));
        let Some((.., old)) = found.filter(|_| !weight.is_nan()) else { return false };
        if std::mem::replace(old, weight).to_bits() != weight.to_bits() {
            self.changes.push((link, LinkChange::Reweighted(source, target)));
        }
        true
    }

    /// Each child with each of its parents, after every pair in which that parent is the child.
    pub fn parents_first(&self, link: Link) -> Vec<(Entity, Entity)> {
        let of_kind = || self.all.iter().filter(|it| it.0 == link);
        let mut waiting = BTreeSet::from_iter(of_kind().map(|it| it.1));
        let mut pairs = Vec::new();
        loop {
            let blocked = of_kind().filter(|it| waiting.contains(&it.2)).map(|it| it.1);
            let blocked = BTreeSet::from_iter(blocked);
            if blocked == waiting {
                return pairs;
            }
            let ready = of_kind().filter(|it| waiting.contains(&it.1) && !blocked.contains(&it.1));
            pairs.extend(ready.map(|it| (it.1, it.2)));
            waiting = blocked;
        }
    }

    /// The entities that die with `target`. Kinds cascade in the order of their type names.
    pub fn dependants(&self, target: Entity) -> Vec<Entity> {
        let mut kinds =
            [(type_name::<ChildOf>(), Link::ChildOf), (type_name::<Needs>(), Link::Needs)];
        kinds.sort_by_key(|&(name, _)| name);
        kinds.into_iter().flat_map(|(_, link)| self.sources(link, target)).collect()
    }

    pub fn compare(&self, world: &World) {
        for link in [Link::ChildOf, Link::Follows, Link::Needs, Link::Owes] {
            with_relation!(link, R => self.compare_kind::<R>(link, world));
        }
    }

    fn compare_kind<R: Relation>(&self, link: Link, world: &World) {
        let found = world.relations::<R>();
        let links: Vec<_> = self.all.iter().filter(|it| it.0 == link).collect();
        assert_eq!(found.len(), links.len(), "number of {link:?} links");
        for &&(_, source, target, weight) in &links {
            assert!(found.contains(source, target), "{source} does not {link:?} {target}");
            assert_eq!(found.weight(source, target).map(f32::to_bits), Some(weight.to_bits()));
        }
        let sources = BTreeSet::from_iter(links.iter().map(|it| it.1));
        let targets = BTreeSet::from_iter(links.iter().map(|it| it.2));
        assert!(found.roots().eq(targets.difference(&sources).copied()), "roots of {link:?}");
        // The walks are slow, so only the newest links get them.
        for &&(_, source, target, _) in links.iter().rev().take(3) {
            let outgoing = links.iter().filter(|it| it.1 == source).map(|it| (it.2, it.3));
            assert!(found.outgoing(source).map(|it| (it.entity(), it.weight())).eq(outgoing));
            let incoming = links.iter().filter(|it| it.2 == target).map(|it| (it.1.index(), it.3));
            assert!(found.incoming(target).map(|it| (it.index(), it.weight())).eq(incoming));
            let counts = [found.target_count(source), found.source_count(target)];
            assert_eq!(
                counts,
                [self.targets(link, source).len(), self.sources(link, target).len()]
            );
            assert!((0..).map_while(|nth| found.nth_target(source, nth)).eq(found.targets(source)));
            assert!((0..).map_while(|nth| found.nth_source(target, nth)).eq(found.sources(target)));
            assert_eq!(Vec::from_iter(found.targets(source)), self.targets(link, source));
            assert_eq!(Vec::from_iter(found.sources(target)), self.sources(link, target));
            let ancestors = Self::walk(source, |it| self.targets(link, it));
            assert_eq!(Vec::from_iter(found.ancestors(source)), ancestors[1..]);
            let descendants = Self::walk(target, |it| self.sources(link, it));
            assert_eq!(Vec::from_iter(found.descendants(target)), descendants[1..]);
        }
        if R::ACYCLIC {
            let order = found.parents_first();
            let place = |entity| order.iter().position(|&it| it == entity).unwrap();
            assert!(links.iter().all(|it| place(it.2) < place(it.1)), "parents first: {order:?}");
        }
    }
}
