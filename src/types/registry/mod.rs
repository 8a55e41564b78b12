//! Stable names for types, and what the engine may do with their values.

mod built_in;
mod entry;
mod hasher;

use std::{
    any::{TypeId, type_name},
    fmt,
    hash::Hash,
    marker::PhantomData,
    sync::Arc,
};

use bytemuck::Pod;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use entry::{Entry, Sharing};
pub(crate) use hasher::StableHasher;

use self::built_in::{BUILT_IN, refuse_reserved_name};
use crate::{
    ComponentId, Relation, World,
    interactions::relations::Kind,
    types::{
        component::{Owned, Slice, ValueType},
        error::{Misuse, OrRaise},
        names,
        names::short,
    },
};

#[derive(Clone, Default)]
pub(crate) struct Registry {
    entries: FxHashMap<TypeId, Arc<Entry>>,
    /// Names and aliases.
    names: FxHashMap<String, TypeId>,
    relations: Vec<(String, Kind)>,
    transient: FxHashSet<TypeId>,
    #[cfg(feature = "prefab")]
    pub systems: crate::prefab::Makers,
}

impl Registry {
    #[track_caller]
    fn add<T: Send + Sync + 'static>(&mut self, name: &str) -> Registration<'_, T> {
        self.add_entry(TypeId::of::<T>(), name, Entry::of::<T>);
        Registration { registry: self, value: PhantomData }
    }

    /// Out of line, like `entry_mut`, so that each registered type adds little code.
    #[inline(never)]
    #[track_caller]
    fn add_entry(&mut self, id: TypeId, name: &str, new: fn(&str) -> Entry) {
        if let Some(known) = self.entries.get(&id) {
            assert!(
                known.name == name,
                "`{}` is already registered as `{}`; give an old name with `alias`",
                known.value.short_name(),
                known.name
            );
        }
        self.claim_name(id, name);
        self.entries.entry(id).or_insert_with(|| Arc::new(new(name)));
    }

    #[inline(never)]
    fn entry_mut(&mut self, id: TypeId) -> &mut Entry {
        Arc::make_mut(self.entries.get_mut(&id).expect("a registration has its entry"))
    }

    #[track_caller]
    fn claim_name(&mut self, id: TypeId, name: &str) {
        let holder = *self.names.entry(name.into()).or_insert(id);
        assert!(holder == id, "two types are registered as `{name}`; rename one");
    }

    fn layers(&self) -> impl Iterator<Item = &Self> {
        [self, &*BUILT_IN].into_iter()
    }

    pub fn is_transient(&self, id: TypeId) -> bool {
        self.layers().any(|layer| layer.transient.contains(&id))
    }

    pub fn entry(&self, id: TypeId, type_name: &str) -> Result<&Arc<Entry>, Misuse> {
        self.layers().find_map(|layer| layer.entries.get(&id)).ok_or_else(|| {
            Misuse(format!(
                "`{0}` is not registered; add `world.register::<{0}>(\"{0}\")` with abilities such as \
                 `.pod()` or `.clone().serde()`, or leave it out with \
                 `world.register_transient::<{0}>()`",
                short(type_name)
            ))
        })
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

    pub fn relations(&self) -> impl Iterator<Item = &(String, Kind)> {
        self.layers().flat_map(|layer| &layer.relations)
    }

    /// Every name of a type gives the same entry, also when a built-in type is registered anew.
    /// Loading relies on that to tell types apart by their entries' names.
    pub fn named(&self, name: &str) -> Option<&Arc<Entry>> {
        let id = self.layers().find_map(|layer| layer.names.get(name))?;
        self.layers().find_map(|layer| layer.entries.get(id))
    }

    #[cfg(feature = "save")]
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.layers().flat_map(|layer| layer.names.keys().map(String::as_str))
    }
}

/// Grants a registered type its abilities; see [`World::register`].
///
/// | To | a type needs one of |
/// |---|---|
/// | snapshot or fork | [`pod`](Self::pod), [`copy`](Self::copy), [`clone`](Self::clone) |
/// | hash or diff | `pod`, [`hash`](Self::hash), `serde`; the first that it has is used |
/// | save | `pod`, `serde` |
/// | be named in a prefab | `prefab` |
pub struct Registration<'w, T> {
    registry: &'w mut Registry,
    value: PhantomData<fn(T) -> T>,
}

impl<T: Send + Sync + 'static> Registration<'_, T> {
    pub(crate) fn with(self, change: impl FnOnce(&mut Entry)) -> Self {
        change(self.registry.entry_mut(TypeId::of::<T>()));
        self
    }

    /// Plain bytes with no padding: every ability at once, and the fastest form of each.
    pub fn pod(self) -> Self
    where
        T: Pod,
    {
        self.copy().with(Entry::grant_pod::<T>)
    }

    /// Snapshots copy it bitwise, and share the chunks that were not written.
    pub fn copy(self) -> Self
    where
        T: Copy,
    {
        self.clone().with(|entry| entry.sharing = Sharing::Bitwise)
    }

    /// Snapshots clone it, each time unless it is also [`frozen`](Self::frozen).
    pub fn clone(self) -> Self
    where
        T: Clone,
    {
        self.with(|entry| {
            entry.clone = Some(|values: Slice<'_>| Box::new(Owned::clones_of(values.typed::<T>())))
        })
    }

    /// Declares that it never changes through `&T`: it holds no lock or atomic. Snapshots then
    /// share the clones of chunks that were not written.
    pub fn frozen(self) -> Self {
        self.with(|entry| entry.sharing = entry.sharing.max(Sharing::Frozen))
    }

    /// The state hash uses its [`Hash`], which must not depend on addresses.
    pub fn hash(self) -> Self
    where
        T: Hash,
    {
        self.with(|entry| {
            entry.hash = Some(|values, hasher| {
                values.typed::<T>().iter().for_each(|value| value.hash(hasher))
            });
        })
    }

    /// Another name that loading accepts, such as the one it had before.
    ///
    /// # Panics
    /// If another type has that name, or it is empty or starts with `shoal::`.
    #[track_caller]
    pub fn alias(self, name: &str) -> Self {
        refuse_reserved_name(name, TypeId::of::<T>());
        self.registry.claim_name(TypeId::of::<T>(), name);
        self
    }
}

impl<T> fmt::Debug for Registration<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Registration").field(&type_name::<T>()).finish()
    }
}

impl World {
    /// Gives a component, resource, event or `Local` type a stable name, for snapshots, hashes and
    /// saves. Numbers, `bool`, `String`, `Entity` and the engine's resources are registered already.
    ///
    /// ```
    /// # use shoal_ecs::prelude::*;
    /// #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
    /// #[repr(C)]
    /// struct Position([f32; 2]);
    /// #[derive(Clone, Hash)]
    /// struct Name(String);
    ///
    /// let mut world = World::new();
    /// world.register::<Position>("Position").pod();
    /// world.register::<Name>("Name").clone().frozen().hash();
    /// world.register_transient::<std::net::TcpStream>();
    /// ```
    ///
    /// # Panics
    /// If another type has the name, it is empty or starts with `shoal::`, or this type has another name.
    #[track_caller]
    pub fn register<T: Send + Sync + 'static>(&mut self, name: &str) -> Registration<'_, T> {
        refuse_reserved_name(name, TypeId::of::<T>());
        self.registry.add(name)
    }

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
            None => names::check_stable(name).or_raise(),
        }
        self.registry.relations.push((name.into(), Kind::of::<R>()));
    }

    /// Leaves a type out of snapshots, hashes and saves, as for a socket or a cache.
    ///
    /// A restore leaves such resources and events alone, and such components on the entities that
    /// it keeps. The components are stored [sparse](crate::ComponentConfig::sparse), so that they
    /// have no say in the order of rows.
    ///
    /// # Panics
    /// If the world already uses `T` as a table component.
    #[track_caller]
    pub fn register_transient<T: 'static>(&mut self) {
        if let Some(id) = self.catalog.id_of::<T>()
            && self.catalog[id].sparse_set.is_none()
        {
            self.catalog[id]
                .refuse("is in use as a table component; make it transient before its first use")
                .raise();
        }
        self.catalog.always_sparse.insert(TypeId::of::<T>());
        self.registry.transient.insert(TypeId::of::<T>());
    }

    pub(crate) fn is_transient(&self, component: ComponentId) -> bool {
        self.catalog[component].value.id.is_some_and(|id| self.registry.is_transient(id))
    }

    pub(crate) fn entry_of(&self, component: ComponentId) -> Result<Arc<Entry>, Misuse> {
        let value: &ValueType = &self.catalog[component].value;
        match value.id {
            Some(id) => self.registry.entry(id, &value.name).cloned(),
            None if self.registry.named(&value.name).is_none() => {
                Ok(Arc::new(Entry::run_time(value)))
            }
            None => Err(self.catalog[component]
                .refuse("names both a run-time component and a registered type")),
        }
    }
}
