//! What a registration says about saving a type, across its versions.

use std::sync::{Arc, LazyLock};

use bytemuck::Pod;
use serde::{Serialize, de::DeserializeOwned};

use super::{
    SaveError,
    column::Typed,
    decode::{Decoded, Encoded, decode_described, decode_pod, decode_serde},
    encode::Encoders,
    fault::require,
    hash::{PlainSignatures, hash},
    trees,
};
use crate::{
    Registration,
    types::{
        component::{Owned, Slice, Values},
        memory,
        memory::OUT_OF_MEMORY,
        registry::{Entry, StableHasher},
        serial::{Allowance, TOO_DEEP, TOO_LARGE},
    },
};

type Decode =
    Arc<dyn Fn(&Encoded<'_>, Allowance) -> Result<Box<dyn Values>, SaveError> + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct Schema {
    pub(super) version: u32,
    pub(super) encoders: Option<Encoders>,
    plain_signatures: PlainSignatures,
    /// By version, where `None` is the present one, and by whether they read raw bytes.
    decoders: Vec<(Option<u32>, bool, Decode)>,
}

impl Schema {
    pub fn grant_pod<T: Pod + Send + Sync>(&mut self) {
        self.add_decoder(None, true, decode_pod::<T>);
    }

    pub(super) fn decoder(&self, version: Option<u32>, raw: bool) -> Option<&Decode> {
        self.decoders.iter().find(|one| (one.0, one.1) == (version, raw)).map(|one| &one.2)
    }

    fn add_decoder<T: Send + Sync + 'static>(
        &mut self,
        version: Option<u32>,
        raw: bool,
        decode: impl Fn(&Encoded<'_>, Allowance) -> Decoded<T> + Send + Sync + 'static,
    ) {
        let decode: Decode =
            Arc::new(move |encoded, allowance| Ok(Box::new(decode(encoded, allowance)?)));
        self.decoders.insert(0, (version, raw, decode));
    }
}

fn upgraded<Old, T>(
    mut old: Owned<Old>,
    upgrade: impl Fn(Old) -> T,
    left: Allowance,
) -> Decoded<T> {
    require!(old.len() <= left.most_of_size(size_of::<T>()), "{TOO_LARGE}");
    let mut new = Owned::default();
    memory::reserve(&mut new, old.len())?;
    // Taken from the end, those that remain still have their owner if `upgrade` panics.
    old.reverse();
    while let Some(value) = old.pop() {
        new.push(upgrade(value));
    }
    Ok(new)
}

impl Entry {
    pub(super) fn schema(&self) -> &Schema {
        static UNSAVED: LazyLock<Schema> = LazyLock::new(Schema::default);
        self.extensions.get::<Schema>().unwrap_or(&UNSAVED)
    }

    pub(in crate::state) fn schema_mut(&mut self) -> &mut Schema {
        self.extensions.get_or_insert_with(Schema::default)
    }

    fn hash_encoded(&self, values: Slice<'_>, hasher: &mut StableHasher) -> Result<(), String> {
        let Schema { encoders, plain_signatures, .. } = self.schema();
        hash(encoders.expect("`serde` sets both"), plain_signatures, values, hasher)
    }

    /// A migration from the present version would never run, and old values would pass for new.
    pub(super) fn check_migrations(&self) -> Result<(), SaveError> {
        let (name, present) = (&self.name, self.schema().version);
        require!(
            self.schema().decoders.iter().all(|&(version, ..)| version != Some(present)),
            "`{name}` has a migration from version {present}, which is its present one; raise its \
             `.version(..)`"
        );
        Ok(())
    }

    pub(super) fn decode(
        &self,
        encoded: &Encoded<'_>,
        version: u32,
        allowance: Allowance,
    ) -> Result<Box<dyn Values>, SaveError> {
        let (name, present) = (&self.name, self.schema().version);
        let raw = matches!(encoded, Encoded::Bytes { .. });
        let wanted = (version != present).then_some(version);
        let migrate = migration(raw);
        let Some(decode) = self.schema().decoder(wanted, raw) else {
            if let Some(described) = self.described.as_ref().filter(|_| raw && wanted.is_none()) {
                let values = decode_described(described, encoded, allowance);
                return values.map_err(|error| self.misfit(error, version, raw));
            }
            require!(
                version <= present,
                "`{name}` is at version {version} in the save, but this program knows only up to {present}"
            );
            require!(
                version == present,
                "`{name}` is at version {version} in the save and {present} here; register `.{migrate}({version}, ..)`"
            );
            let ability = if raw { "pod" } else { "serde" };
            return Err(SaveError::new(format_args!(
                "`{name}` was saved through `.{ability}()`, which its registration lacks"
            )));
        };
        decode(encoded, allowance).map_err(|error| self.misfit(error, version, raw))
    }

    /// Names the type in an error about its saved values, and says how to migrate them.
    pub(super) fn misfit(&self, error: SaveError, version: u32, raw: bool) -> SaveError {
        let (name, migrate) = (&self.name, migration(raw));
        let cause = match error.cause.as_str() {
            limit @ (TOO_DEEP | TOO_LARGE | OUT_OF_MEMORY) => format!("`{name}`: {limit}"),
            cause => format!(
                "`{name}`: {cause}. If the type has changed, raise its `.version(..)` and \
                 register `.{migrate}({version}, ..)`"
            ),
        };
        SaveError { cause, ..error }
    }
}

fn migration(raw: bool) -> &'static str {
    if raw { "migrate_pod" } else { "migrate" }
}

impl<T: Send + Sync + 'static> Registration<'_, T> {
    /// Saves go through serde, and so does the state hash if it has no better way.
    ///
    /// A field that is added with `#[serde(default)]` needs no migration. The exception is a binary
    /// save of a [`pod`](Self::pod) type.
    pub fn serde(self) -> Self
    where
        T: Serialize + DeserializeOwned,
    {
        self.with(|entry| {
            entry.trees_by_serde = Some(trees::BY_SERDE);
            entry.hash_by_serde = Some(Entry::hash_encoded);
            entry.schema_mut().encoders = Some(Encoders::of::<T>());
            entry.schema_mut().add_decoder(None, false, |encoded, allowance| {
                decode_serde(Typed::<T>::also_written(), encoded, allowance)
            });
        })
    }

    /// Sets the version of the type's schema, which starts at 0. Raise it when old saves need a
    /// [`migrate`](Self::migrate).
    pub fn version(self, version: u32) -> Self {
        self.with(|entry| entry.schema_mut().version = version)
    }

    /// Reads values that were saved through serde at `version` as `Old`, and upgrades them.
    /// Saving and loading fail if that is still the type's own [`version`](Self::version).
    pub fn migrate<Old: DeserializeOwned + 'static>(
        self,
        version: u32,
        upgrade: impl Fn(Old) -> T + Send + Sync + 'static,
    ) -> Self {
        self.with(|entry| {
            entry.schema_mut().add_decoder(Some(version), false, move |encoded, allowance| {
                upgraded(decode_serde(Typed::only_read(), encoded, allowance)?, &upgrade, allowance)
            });
        })
    }

    /// [`migrate`](Self::migrate) for values that were saved as the bytes of `Old`.
    pub fn migrate_pod<Old: Pod>(
        self,
        version: u32,
        upgrade: impl Fn(Old) -> T + Send + Sync + 'static,
    ) -> Self {
        self.with(|entry| {
            entry.schema_mut().add_decoder(Some(version), true, move |encoded, allowance| {
                upgraded(decode_pod(encoded, allowance)?, &upgrade, allowance)
            });
        })
    }
}
