//! The description of a type that is saved as bytes, so that a change to its fields is noticed.

use std::alloc::Layout;

use serde::{Deserialize, Serialize};

use super::{SaveError, fault::require};
use crate::{DescribedKind, Description, Entity, Error, NumberKind};

/// Part of the save format.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) enum SavedLayout {
    Number(NumberKind),
    Bool,
    Entity,
    Array(usize, Box<SavedLayout>),
    /// Its size, and each field's name, offset and layout.
    Struct(usize, Vec<(String, usize, SavedLayout)>),
    /// Its size, and each variant's name and number.
    Enum(usize, Vec<(String, u64)>),
}

impl SavedLayout {
    pub fn of(description: &Description) -> Self {
        let size = description.layout().size();
        match description.kind() {
            &DescribedKind::Number(number) => Self::Number(number),
            DescribedKind::Bool => Self::Bool,
            DescribedKind::Entity => Self::Entity,
            DescribedKind::Array(item, len) => Self::Array(*len, Self::of(item).into()),
            DescribedKind::Struct(fields) => Self::Struct(
                size,
                fields
                    .iter()
                    .map(|it| (it.name.clone(), it.offset, Self::of(&it.description)))
                    .collect(),
            ),
            DescribedKind::Enum(variants) => Self::Enum(size, variants.clone()),
        }
    }

    /// Fails unless it is a possible layout for values of `size` bytes.
    pub fn description(&self, size: usize) -> Result<Description, SaveError> {
        let description = self.checked().map_err(SaveError::new)?;
        require!(description.layout().size() == size, "its layout is not one of {size} bytes");
        Ok(description)
    }

    fn checked(&self) -> Result<Description, Error> {
        use crate::Describe;
        match self {
            &Self::Number(number) => Ok(Description::of_number(number)),
            Self::Bool => Ok(bool::description()),
            Self::Entity => Ok(Entity::description()),
            Self::Array(len, item) => Description::of_array(item.checked()?, *len),
            Self::Struct(size, fields) => {
                let fields =
                    fields.iter().map(|(name, offset, it)| Ok((name, *offset, it.checked()?)));
                let layout =
                    Layout::array::<u8>(*size).map_err(|it| Error::Misuse(it.to_string()))?;
                Description::of_struct(layout, fields.collect::<Result<Vec<_>, Error>>()?)
            }
            Self::Enum(size, variants) => Description::of_enum(*size, variants.iter().cloned()),
        }
    }
}

/// Fails unless bytes that were saved as one mean the same as the other. An enum may gain variants.
pub(super) fn require_same(
    saved: &Description,
    here: &Description,
    path: &str,
) -> Result<(), SaveError> {
    use DescribedKind::{Array, Enum, Struct};
    let inside = |name: &str| if path.is_empty() { name.into() } else { format!("{path}.{name}") };
    let subject =
        || if path.is_empty() { "the value".into() } else { format!("the field `{path}`") };
    match (saved.kind(), here.kind()) {
        (Struct(old), Struct(new)) => {
            for field in old {
                let name = inside(&field.name);
                let Some(same) = new.iter().find(|new| new.name == field.name) else {
                    return Err(SaveError::new(format_args!(
                        "the save has a field `{name}`, which the type lacks"
                    )));
                };
                let (was, is) = (field.offset, same.offset);
                require_same(&field.description, &same.description, &name)?;
                require!(
                    was == is,
                    "the field `{name}` is at byte {was} in the save and {is} here"
                );
            }
            let added = new.iter().find(|new| old.iter().all(|old| old.name != new.name));
            let added = added.map(|field| inside(&field.name)).unwrap_or_default();
            require!(added.is_empty(), "the type has a field `{added}`, which the save lacks");
        }
        (Array(old, len), Array(new, same)) if len == same => require_same(old, new, &inside("0"))?,
        (Enum(old), Enum(new)) => {
            let changed =
                old.iter().find(|variant| !new.contains(variant)).map(|variant| &*variant.0);
            let (name, subject) = (changed.unwrap_or_default(), subject());
            require!(
                changed.is_none(),
                "the variant `{name}` of {subject} is gone or has another number"
            );
        }
        (old, new) => {
            require!(old == new, "{} is a {saved} in the save and a {here} here", subject())
        }
    }
    let is_same_size = saved.layout().size() == here.layout().size();
    require!(is_same_size, "{} is a {saved} in the save and a {here} here", subject());
    Ok(())
}
