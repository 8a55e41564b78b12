//! What images need to know of component types: how to copy each, and whether two worlds agree.

use super::image::Copier;
use crate::{
    storage::{Storage, StorageImage},
    types::{
        component::{Catalog, Descriptor},
        error::Misuse,
        registry::{Registry, Sharing},
    },
};

/// Whether snapshots leave the component out.
pub(super) fn is_transient(descriptor: &Descriptor, registry: &Registry) -> bool {
    descriptor.value.id.is_some_and(|id| registry.is_transient(id))
}

impl Copier {
    pub(super) fn of(descriptor: &Descriptor, registry: &Registry) -> Result<Self, Misuse> {
        let value = &descriptor.value;
        let Some(type_id) = value.id else { return Ok(Self::Bitwise(value.clone())) };
        let entry = registry.entry(type_id, &value.name)?;
        Ok(match entry.sharing {
            Sharing::Bitwise => Self::Bitwise(value.clone()),
            sharing => Self::Clone {
                value: value.clone(),
                clone: entry.cloner()?,
                frozen: sharing == Sharing::Frozen,
            },
        })
    }
}

impl Storage {
    /// Succeeds only if an image's chunk size and component ids mean the same here. Unconfigured
    /// components that only the image's world has met are added to the catalog.
    pub fn adopt_descriptors(
        &mut self,
        image: &StorageImage,
        catalog: &mut Catalog,
    ) -> Result<(), Misuse> {
        let (chunk_shift, descriptors) = (image.chunk_shift, &image.descriptors);
        let refuse = |reason: &str| {
            Misuse(format!("the snapshot is of a world {reason}; use `fork`, or save and load"))
        };
        if chunk_shift != self.chunk_shift {
            return Err(refuse("with another chunk size"));
        }
        let known = catalog.iter().count();
        for (index, theirs) in descriptors.iter().enumerate() {
            let fits = match catalog.find(&theirs.value) {
                Some(id) => id.index() == index && catalog[id].stores_like(theirs),
                None => {
                    index >= known && catalog.default_descriptor(&theirs.value).stores_like(theirs)
                }
            };
            if !fits {
                let name = theirs.value.short_name();
                return Err(refuse(&format!("where `{name}` was set up differently")));
            }
        }
        for theirs in descriptors.iter().skip(known) {
            self.meet(catalog, &theirs.value)?;
        }
        Ok(())
    }
}
