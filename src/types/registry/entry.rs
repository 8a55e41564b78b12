use std::{any::Any, hash::Hasher, sync::Arc};

use bytemuck::{Pod, pod_read_unaligned};

use super::StableHasher;
use crate::types::{
    component::{Descriptor, Owned, Slice, ValueType, Values},
    describe::Described,
    error::Misuse,
    extensions::Extensions,
};
use crate::{Tree, TreeShape};

/// Whether a chunk that was not written can be taken to equal its last snapshot.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sharing {
    Never,
    Frozen,
    /// The type is `Copy`, or plain bytes.
    Bitwise,
}

/// Trees for a type that has serde. The errors are causes, to follow the type's name.
#[derive(Clone, Copy)]
pub(crate) struct TreesBySerde {
    pub read: fn(&Entry, Slice<'_>, usize) -> Result<Tree, String>,
    pub write: fn(&Entry, &[Tree]) -> Result<Box<dyn Values>, String>,
    pub shape: fn(&Entry) -> Option<TreeShape>,
}

/// One registered type. Every function here was made for the type `value`.
#[derive(Clone)]
pub(crate) struct Entry {
    pub name: String,
    pub value: ValueType,
    pub sharing: Sharing,
    pub clone: Option<fn(Slice<'_>) -> Box<dyn Values>>,
    pub hash: Option<fn(Slice<'_>, &mut StableHasher)>,
    /// Present only if any bytes of the right size are a value.
    pub bytes: Option<fn(Slice<'_>) -> &[u8]>,
    /// The way back for a Rust type, given the bytes and the number of values.
    pub from_bytes: Option<fn(&[u8], usize) -> Box<dyn Values>>,
    /// Views a resource.
    pub view: fn(&dyn Any) -> Option<Slice<'_>>,
    /// Hashes values that have no faster way, or gives the reason why it cannot.
    pub hash_by_serde: Option<fn(&Entry, Slice<'_>, &mut StableHasher) -> Result<(), String>>,
    pub trees_by_serde: Option<TreesBySerde>,
    pub described: Option<Arc<Described>>,
    /// The abilities that higher layers define, such as a save's schema and a prefab's codec.
    #[cfg_attr(not(feature = "save"), expect(dead_code))]
    pub extensions: Extensions,
}

impl Entry {
    pub(super) fn of<T: Send + Sync + 'static>(name: &str) -> Self {
        Self {
            view: |value| Some(Slice::of(std::slice::from_ref(value.downcast_ref::<T>()?))),
            ..Self::without_abilities(name, ValueType::of::<T>())
        }
    }

    pub fn run_time(Descriptor { value, described, .. }: &Descriptor) -> Self {
        Self {
            described: described.clone(),
            sharing: Sharing::Bitwise,
            bytes: Some(|values| values.untyped_bytes()),
            ..Self::without_abilities(&value.name, value.clone())
        }
    }

    fn without_abilities(name: &str, value: ValueType) -> Self {
        Self {
            name: name.into(),
            value,
            sharing: Sharing::Never,
            clone: None,
            hash: None,
            bytes: None,
            from_bytes: None,
            view: |_| None,
            hash_by_serde: None,
            trees_by_serde: None,
            described: None,
            extensions: Extensions::default(),
        }
    }

    pub fn grant_pod<T: Pod + Send + Sync>(&mut self) {
        self.bytes = Some(|values| match size_of::<T>() {
            0 => &[],
            _ => bytemuck::cast_slice(values.typed::<T>()),
        });
        self.from_bytes = Some(|bytes, len| {
            let read =
                |row: usize| pod_read_unaligned(&bytes[row * size_of::<T>()..][..size_of::<T>()]);
            Box::new(Owned::<T>((0..len).map(read).collect()))
        });
    }

    pub fn lacks(&self, task: &str, abilities: &str) -> Misuse {
        Misuse(format!("`{}` cannot be {task}; add {abilities} to its registration", self.name))
    }

    pub fn cloner(&self) -> Result<fn(Slice<'_>) -> Box<dyn Values>, Misuse> {
        self.clone.ok_or_else(|| self.lacks("snapshotted", "`.pod()`, `.copy()` or `.clone()`"))
    }

    /// Hashing two slices equals hashing them joined, so chunk sizes leave no trace.
    pub fn hash_into(&self, values: Slice<'_>, hasher: &mut StableHasher) -> Result<(), Misuse> {
        match (self.bytes, self.hash) {
            (Some(bytes), _) => hasher.write(bytes(values)),
            (None, Some(hash)) => hash(values, hasher),
            (None, None) if self.value.layout.size() == 0 => {}
            (None, None) if let (Some(described), None) = (&self.described, self.hash_by_serde) => {
                let mut bytes = Vec::new();
                described.copy_out(values, &mut bytes);
                hasher.write(&bytes);
            }
            (None, None) => {
                let lacking = || self.lacks("hashed", "`.pod()`, `.hash()` or `.serde()`");
                self.hash_by_serde.ok_or_else(lacking)?(self, values, hasher).map_err(|cause| {
                    Misuse(format!("`{}` cannot be hashed: {cause}", self.name))
                })?;
            }
        }
        Ok(())
    }
}
