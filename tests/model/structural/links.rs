//! Relations: their model, which is a plain list, and the comparison with a world.

use std::any::type_name;

use arbitrary::Arbitrary;
use shoal_ecs::{ChildOf, Entity, OnTargetDespawn, Relation, World};

#[derive(Arbitrary, Clone, Copy, Debug, PartialEq, Eq)]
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

/// Kind, source and target, oldest first.
#[derive(Clone, Default)]
pub struct Links(Vec<(Link, Entity, Entity)>);

impl Links {
    pub fn targets(&self, link: Link, of: Entity) -> Vec<Entity> {
        self.0.iter().filter(|it| (it.0, it.1) == (link, of)).map(|it| it.2).collect()
    }

    pub fn sources(&self, link: Link, of: Entity) -> Vec<Entity> {
        self.0.iter().filter(|it| (it.0, it.2) == (link, of)).map(|it| it.1).collect()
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
    pub fn link(&mut self, link: Link, source: Entity, target: Entity) -> bool {
        let acyclic = matches!(link, Link::ChildOf | Link::Owes);
        if acyclic && Self::walk(target, |it| self.targets(link, it)).contains(&source) {
            return false;
        }
        let one_target = matches!(link, Link::ChildOf | Link::Follows);
        self.0.retain(|it| !((it.0, it.1) == (link, source) && (one_target || it.2 == target)));
        self.0.push((link, source, target));
        true
    }

    pub fn unlink(&mut self, link: Link, source: Entity, target: Entity) -> bool {
        self.0.extract_if(.., |it| *it == (link, source, target)).count() > 0
    }

    pub fn unlink_targets(&mut self, link: Link, source: Entity) {
        self.0.retain(|it| (it.0, it.1) != (link, source));
    }

    pub fn cut(&mut self, entity: Entity) {
        self.0.retain(|it| it.1 != entity && it.2 != entity);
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
        let links: Vec<_> = self.0.iter().filter(|it| it.0 == link).collect();
        assert_eq!(found.len(), links.len(), "number of {link:?} links");
        for &&(_, source, target) in &links {
            assert!(found.contains(source, target), "{source} does not {link:?} {target}");
        }
        // The walks are slow, so only the newest links get them.
        for &&(_, source, target) in links.iter().rev().take(3) {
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
