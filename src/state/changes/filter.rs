//! Limiting a comparison to some types.

use std::any::TypeId;

use crate::{
    World,
    types::{component::ValueType, error::Misuse},
};

/// The components, resources and relations that [`World::changes_since`] or a delta looks at.
/// Spawns and despawns are always included.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TypeFilter(Option<Vec<String>>);

impl TypeFilter {
    /// Every type that a snapshot holds.
    pub const ALL: Self = Self(None);

    /// Only the types, run-time components and relations with these [registered](World::register)
    /// names. A call that is given an unknown name fails. O(names).
    pub fn only(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(Some(names.into_iter().map(Into::into).collect()))
    }

    #[cfg(feature = "save")]
    pub(crate) fn is_all(&self) -> bool {
        self.0.is_none()
    }

    pub(super) fn resolve(&self, world: &World) -> Result<Wanted<'_>, Misuse> {
        let Some(names) = &self.0 else { return Ok(Wanted::All) };
        let (mut types, mut relations) = (Vec::new(), Vec::new());
        for name in names {
            let known = types.len() + relations.len();
            types.extend(world.registry.named(name).and_then(|entry| entry.value.id));
            let namesakes = world.registry.relations().filter(|(own, _)| own == name);
            relations.extend(namesakes.map(|(_, kind)| kind.id));
            if types.len() + relations.len() == known && world.catalog.id_named(name).is_none() {
                return Err(Misuse(format!(
                    "the filter names `{name}`, which is no type, relation or run-time component \
                     here; check the spelling, or register it first"
                )));
            }
        }
        Ok(Wanted::Only { names, types, relations })
    }
}

/// A filter, as one world understands it.
pub(super) enum Wanted<'a> {
    All,
    Only { names: &'a [String], types: Vec<TypeId>, relations: Vec<TypeId> },
}

impl Wanted<'_> {
    pub fn has_type(&self, value: &ValueType) -> bool {
        match (self, value.id) {
            (Self::All, _) => true,
            (Self::Only { types, .. }, Some(id)) => types.contains(&id),
            (Self::Only { names, .. }, None) => names.iter().any(|name| *name == value.name),
        }
    }

    pub fn has_relation(&self, id: TypeId) -> bool {
        match self {
            Self::All => true,
            Self::Only { relations, .. } => relations.contains(&id),
        }
    }
}
