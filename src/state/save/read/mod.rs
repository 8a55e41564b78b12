//! From a manifest to checked, decoded contents. Nothing here changes the world.

mod links;
mod state;
mod tables;

use std::{borrow::Cow, cell::Cell, sync::Arc};

use ron::value::RawValue;

pub(super) use links::link_bytes;
pub(super) use state::State;
pub(super) use tables::Table;

use super::{
    SaveError,
    array::{ArrayReader, Plain},
    column::Typed,
    decode::{Encoded, decode_serde},
    fault::require,
    layout::require_same,
};
use crate::{
    Entity, World,
    types::{
        component::{Descriptor, Values},
        describe::Survey,
        memory,
        registry::Entry,
        serial::{Allowance, EntityMap, TOO_LARGE, with_map},
    },
};

pub(super) struct Reader<'w, 'a> {
    pub world: &'w World,
    pub arrays: &'a dyn ArrayReader,
    pub allowance: Cell<Allowance>,
    /// In a merge, what becomes of the handles inside values.
    pub map: Option<EntityMap>,
}

impl<'a> Reader<'_, 'a> {
    /// An array of `entry`'s values. Bytes whose layout is known are checked against the type's,
    /// and in a merge their handles are redirected.
    fn encoded(
        &self,
        entry: &Entry,
        array: &'a RawValue,
        version: u32,
    ) -> Result<Encoded<'a>, SaveError> {
        let mut encoded = self.arrays.encoded(array)?;
        let Encoded::Bytes { bytes, size, layout, count: 1.. } = &mut encoded else {
            return Ok(encoded);
        };
        let present = entry.described.as_deref().filter(|_| version == entry.schema().version);
        let here = present.map(|described| described.description());
        let saved = layout.as_ref().map(|layout| layout.description(*size)).transpose()?;
        if let (Some(saved), Some(here)) = (&saved, here) {
            require_same(saved, here, "").map_err(|error| entry.misfit(error, version, true))?;
        }
        let description = saved.as_ref().or(here.filter(|here| here.layout().size() == *size));
        if let (Some(map), Some(description)) = (&self.map, description) {
            let survey = Survey::of(&description.clone().over_plain_bytes());
            if survey.has_entities() {
                let mut copy = memory::collect(bytes.len(), bytes.iter().copied())?;
                survey.map_entities(&mut copy, *size, &mut |old| {
                    *map.get(&old).unwrap_or(&Entity::DEAD)
                });
                *bytes = copy.into();
            }
        }
        Ok(encoded)
    }

    /// Gives an error about `array` its place in the file.
    fn at<T>(
        &self,
        array: &RawValue,
        read: impl FnOnce() -> Result<T, SaveError>,
    ) -> Result<T, SaveError> {
        read().map_err(|error| SaveError {
            position: self.arrays.locate(array, error.position),
            ..error
        })
    }

    fn spend(&self, count: usize, size: usize) -> Result<(), SaveError> {
        let allowance = self.allowance.get();
        require!(count <= allowance.most_of_size(size), "{TOO_LARGE}");
        self.allowance.set(Allowance { bytes: allowance.bytes - count * size.max(1), ..allowance });
        Ok(())
    }

    fn plain<T: Plain>(
        &self,
        array: &RawValue,
        check: impl FnOnce(&[T]) -> Result<(), SaveError>,
    ) -> Result<Vec<T>, SaveError> {
        self.at(array, || {
            let values = self.decode_plain(&self.arrays.encoded(array)?)?;
            check(&values).map(|()| values)
        })
    }

    fn decode_plain<T: Plain>(&self, encoded: &Encoded<'_>) -> Result<Vec<T>, SaveError> {
        let allowance = self.allowance.get();
        let values = match encoded {
            Encoded::Bytes { .. } => T::from_bytes(encoded, allowance)?,
            _ => std::mem::take(&mut *decode_serde(Typed::only_read(), encoded, allowance)?),
        };
        self.spend(values.len(), size_of::<T>()).map(|()| values)
    }

    /// They are left in the file if they are aligned there.
    fn handles(&self, array: &'a RawValue) -> Result<Cow<'a, [Entity]>, SaveError> {
        self.at(array, || match self.arrays.encoded(array)? {
            Encoded::Bytes { bytes: Cow::Borrowed(bytes), count, size, .. }
                if size == size_of::<Entity>()
                    && let Some(handles) = Entity::in_bytes(bytes) =>
            {
                self.spend(count, size).map(|()| handles.into())
            }
            encoded => self.decode_plain(&encoded).map(Cow::Owned),
        })
    }

    pub fn decode(
        &self,
        entry: &Entry,
        encoded: &Encoded<'_>,
        version: u32,
    ) -> Result<Box<dyn Values>, SaveError> {
        let allowance = self.allowance.get();
        let decode = || entry.decode(encoded, version, allowance);
        let values = self.map.as_ref().map_or_else(decode, |map| with_map(map, &decode))?;
        self.spend(values.as_slice().len(), entry.value.layout.size())?;
        Ok(values)
    }

    fn entry(&self, name: &str) -> Result<Arc<Entry>, SaveError> {
        let world = self.world;
        if let Some(id) = world.catalog.id_named(name) {
            return Ok(world.entry_of(id)?);
        }
        let fix = "register a type under that name before loading, give it as an `alias`, or \
                   define it with `ComponentConfig::run_time`";
        let entry = world.registry.named(name).cloned().ok_or_else(|| {
            let values = world.catalog.iter().map(|(_, descriptor)| &descriptor.value);
            let run_time = values.filter(|value| value.id.is_none()).map(|value| &*value.name);
            SaveError::unknown("type", name, world.registry.names().chain(run_time), fix)
        })?;
        entry.check_migrations().map(|()| entry)
    }

    /// The entry of a resource, an event or a system's state, which only a Rust type can be.
    pub fn rust_entry(&self, name: &str) -> Result<Arc<Entry>, SaveError> {
        let entry = self.entry(name)?;
        require!(
            entry.value.id.is_some(),
            "`{name}` is a run-time component here, and no resource, event or `Local`; register a \
             Rust type under that name instead"
        );
        Ok(entry)
    }

    /// The entry of a component, and how this world stores it or would.
    pub fn component(&self, name: &str) -> Result<(Arc<Entry>, Descriptor), SaveError> {
        let (entry, catalog) = (self.entry(name)?, &self.world.catalog);
        entry.value.check_spelling()?;
        let known = catalog.find(&entry.value).map(|id| catalog[id].clone());
        let descriptor = known.unwrap_or_else(|| catalog.default_descriptor(&entry.value));
        Ok((entry, descriptor))
    }
}
