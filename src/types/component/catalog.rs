use std::{any::TypeId, hash::BuildHasher, ops::Index, sync::Arc};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{ComponentId, ValueType};
use crate::{
    Uid,
    types::{describe::Described, error::Misuse},
};

/// What a world knows about one component type. Only `tracked` changes after its first use.
#[derive(Clone, Debug)]
pub(crate) struct Descriptor {
    pub value: ValueType,
    /// Which sparse set holds it; `None` for a table component.
    pub sparse_set: Option<u32>,
    /// Has an enable bit.
    pub switchable: bool,
    /// Can be replaced but not borrowed mutably.
    pub immutable: bool,
    /// An index goes by its value. It is then immutable, and in the archetypes.
    pub indexed: bool,
    /// Has no padding and no invalid bit pattern, so its bytes may be lent out.
    pub plain_bytes: bool,
    /// The fields of a run-time component. Those of a Rust type are in the registry.
    pub described: Option<Arc<Described>>,
    /// Has row ticks.
    pub tracked: bool,
}

impl Descriptor {
    pub fn new(value: ValueType) -> Self {
        let is_uid = value.id == Some(TypeId::of::<Uid>());
        Self {
            plain_bytes: value.id.is_none(),
            immutable: is_uid,
            indexed: is_uid,
            value,
            sparse_set: None,
            switchable: false,
            described: None,
            tracked: false,
        }
    }

    /// Whether tables made for either descriptor have the same shape.
    pub fn stores_like(&self, other: &Self) -> bool {
        (self.value.layout, self.sparse_set.is_some(), self.switchable)
            == (other.value.layout, other.sparse_set.is_some(), other.switchable)
    }

    #[inline]
    pub fn check_writable(&self) -> Result<(), Misuse> {
        match self.immutable {
            true if self.indexed => {
                Err(self.refuse("has an index, so it is immutable; replace it with `insert`"))
            }
            true => Err(self.refuse("is configured as immutable; replace it with `insert`")),
            false => Ok(()),
        }
    }

    #[inline]
    pub fn check_switchable(&self) -> Result<(), Misuse> {
        match self.switchable {
            true => Ok(()),
            false => {
                Err(self
                    .refuse("has no enable bit; configure it as `switchable` before its first use"))
            }
        }
    }

    #[cold]
    pub fn refuse(&self, reason: &str) -> Misuse {
        Misuse(format!("`{}` {reason}", self.value.short_name()))
    }
}

/// How many lines a direct-mapped cache by component type has.
pub(crate) const TYPE_LINES: usize = 128;

/// Which type has each line: the first that the world met of those whose id leads there.
#[derive(Clone)]
struct LineOwners([TypeId; TYPE_LINES]);

impl LineOwners {
    /// No component has this type.
    const NOBODY: TypeId = TypeId::of::<Self>();

    /// For a known type it is worked out at compile time.
    #[inline(always)]
    fn line_of(key: TypeId) -> usize {
        FxBuildHasher.hash_one(key) as usize % TYPE_LINES
    }

    fn offer(&mut self, key: TypeId) {
        let owner = &mut self.0[Self::line_of(key)];
        if *owner == Self::NOBODY {
            *owner = key;
        }
    }
}

impl Default for LineOwners {
    fn default() -> Self {
        Self([Self::NOBODY; TYPE_LINES])
    }
}

/// The descriptors of a world. It only grows, so an id stays good for the life of the world.
#[derive(Clone, Default)]
pub(crate) struct Catalog {
    descriptors: Vec<Descriptor>,
    by_type: FxHashMap<TypeId, ComponentId>,
    lines: LineOwners,
    /// Components defined at run time.
    by_name: FxHashMap<String, ComponentId>,
    /// Types that go in a sparse set even if they are not configured to.
    pub always_sparse: FxHashSet<TypeId>,
    sparse_sets: u32,
    uid: Option<ComponentId>,
    has_indexed: bool,
}

impl Catalog {
    #[inline]
    pub fn id_of<T: 'static>(&self) -> Option<ComponentId> {
        self.by_type.get(&TypeId::of::<T>()).copied()
    }

    /// The line that `T` has to itself in a cache by type, as most component types do.
    #[inline(always)]
    pub fn line_of<T: 'static>(&self) -> Option<usize> {
        let line = LineOwners::line_of(TypeId::of::<T>());
        (self.lines.0[line] == TypeId::of::<T>()).then_some(line)
    }

    #[inline(always)]
    pub fn uid(&self) -> Option<ComponentId> {
        self.uid
    }

    #[inline(always)]
    pub fn has_indexed(&self) -> bool {
        self.has_indexed
    }

    pub fn id_named(&self, name: &str) -> Option<ComponentId> {
        self.by_name.get(name).copied()
    }

    pub fn find(&self, value: &ValueType) -> Option<ComponentId> {
        match value.id {
            Some(id) => self.by_type.get(&id).copied(),
            None => self.id_named(&value.name),
        }
    }

    /// For ids that come from users.
    pub fn get(&self, id: ComponentId) -> Result<&Descriptor, Misuse> {
        let unknown = || Misuse(format!("{id:?} is from another world; ask this one for the id"));
        self.descriptors.get(id.index()).ok_or_else(unknown)
    }

    /// The id of `value`, which gets the default descriptor if it is new. Go through
    /// `Storage::meet`, which also makes its sparse set.
    pub fn meet(&mut self, value: &ValueType) -> Result<ComponentId, Misuse> {
        match self.find(value) {
            Some(id) if self[id].value.layout == value.layout => Ok(id),
            Some(id) => Err(Misuse(format!(
                "`{}` is defined with {:?} here, not {:?}",
                value.name, self[id].value.layout, value.layout
            ))),
            None => self.add(self.default_descriptor(value)),
        }
    }

    pub fn default_descriptor(&self, value: &ValueType) -> Descriptor {
        self.place(Descriptor::new(value.clone()), false)
    }

    /// Decides where the values of the next component to be added go.
    pub fn place(&self, descriptor: Descriptor, sparse: bool) -> Descriptor {
        let sparse =
            sparse || descriptor.value.id.is_some_and(|id| self.always_sparse.contains(&id));
        Descriptor { sparse_set: sparse.then_some(self.sparse_sets), ..descriptor }
    }

    /// Adds a type that `find` does not know. Every component enters the catalog here.
    pub fn add(&mut self, descriptor: Descriptor) -> Result<ComponentId, Misuse> {
        descriptor.value.check_spelling()?;
        let layout = descriptor.value.layout;
        if layout != layout.pad_to_align() {
            return Err(descriptor.refuse("needs a size that is a multiple of its alignment"));
        }
        if descriptor.indexed && descriptor.sparse_set.is_some() {
            return Err(descriptor.refuse("has an index, so it cannot be sparse or transient"));
        }
        let id = ComponentId(self.descriptors.len() as u32);
        self.has_indexed |= descriptor.indexed;
        self.uid = self.uid.or((descriptor.value.id == Some(TypeId::of::<Uid>())).then_some(id));
        descriptor.value.id.inspect(|&type_id| self.lines.offer(type_id));
        match descriptor.value.id {
            Some(type_id) => self.by_type.insert(type_id, id),
            None => self.by_name.insert(descriptor.value.name.to_string(), id),
        };
        self.sparse_sets += u32::from(descriptor.sparse_set.is_some());
        self.descriptors.push(descriptor);
        Ok(id)
    }

    pub fn set_tracked(&mut self, id: ComponentId, tracked: bool) {
        self.descriptors[id.index()].tracked = tracked;
    }

    pub fn iter(&self) -> impl Iterator<Item = (ComponentId, &Descriptor)> {
        self.iter_after(None)
    }

    /// Those that were added after `last`.
    pub fn iter_after(
        &self,
        last: Option<ComponentId>,
    ) -> impl Iterator<Item = (ComponentId, &Descriptor)> {
        let first = last.map_or(0, |id| id.0 + 1);
        (first..).map(ComponentId).zip(&self.descriptors[first as usize..])
    }
}

impl Index<ComponentId> for Catalog {
    type Output = Descriptor;

    #[inline]
    fn index(&self, id: ComponentId) -> &Descriptor {
        &self.descriptors[id.index()]
    }
}
