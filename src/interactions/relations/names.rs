//! Relations under their registered names.

use std::any::TypeId;

use super::{Kind, Relation};
use crate::{
    World,
    types::{
        error::{Misuse, OrRaise},
        names::{check_stable, short},
        registry::Registry,
    },
};

/// Each name with a relation that has no links. A relation's later names are aliases.
#[derive(Clone, Default)]
struct RelationNames(Vec<(String, Kind)>);

impl Registry {
    pub fn add_relation<R: Relation>(&mut self, name: &str) {
        self.extension_mut::<RelationNames>().0.push((name.into(), Kind::of::<R>()));
    }

    pub fn relations(&self) -> impl Iterator<Item = &(String, Kind)> {
        self.extensions::<RelationNames>().flat_map(|names| &names.0)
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
            self.registry.relations().find(|(known, _)| known == name).map(|(_, kind)| kind.id);
        match holder {
            Some(id) => assert!(
                id == TypeId::of::<R>(),
                "two relations are registered as `{name}`; rename one"
            ),
            None => check_stable(name).or_raise(),
        }
        self.registry.add_relation::<R>(name);
    }
}
