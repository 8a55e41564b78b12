//! Stable names for types, and what the engine may do with their values.

mod entry;
mod hasher;

use std::{
    any::{TypeId, type_name},
    fmt,
    hash::Hash,
    marker::PhantomData,
    sync::{Arc, LazyLock},
};

use bytemuck::Pod;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use entry::{Entry, Sharing};
pub(crate) use hasher::StableHasher;

use crate::{
    ChildOf, ComponentId, Inbox, Relation, Time, World,
    component::{Slice, ValueType},
    error::Misuse,
    names::short,
    relations::Kind,
    system::param::LastRun,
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

/// The engine's own types, and the plain ones that a `Local` tends to be. It never changes.
static BUILT_IN: LazyLock<Registry> = LazyLock::new(|| {
    let mut registry = Registry::default();
    macro_rules! add {
        ($($type:ty, $name:expr => $($ability:ident).+;)*) => {$(
            let _added = registry.add::<$type>($name)$(.$ability())+;
            #[cfg(feature = "save")]
            _added.serde();
        )*};
        ($($number:ty)*) => {$(
            let _added = registry.add::<$number>(stringify!($number)).pod();
            #[cfg(feature = "save")]
            _added.serde_as_number();
        )*};
    }
    add! {
        bool, "bool" => copy.hash;
        usize, "usize" => copy.hash;
        String, "String" => clone.frozen.hash;
        Time, "shoal::Time" => copy.hash;
        LastRun, "shoal::LastRun" => copy;
    }
    #[cfg(feature = "random")]
    add! { crate::random::Random, "shoal::Random" => copy.hash; }
    add!(u8 u16 u32 u64 i8 i16 i32 i64 f32 f64);
    registry.relations.push(("shoal::ChildOf".into(), Kind::of::<ChildOf>()));
    registry.transient.insert(TypeId::of::<Inbox>());
    #[cfg(feature = "prefab")]
    {
        use crate::prefab;
        add! {
            prefab::Prefabs, "shoal::Prefabs" => clone.hash;
            prefab::Follows, "shoal::Follows" => clone.frozen.hash;
        }
        // These events report on files, whose paths differ between machines.
        registry.transient.insert(TypeId::of::<prefab::PrefabError>());
        #[cfg(feature = "watch")]
        registry.transient.insert(TypeId::of::<prefab::Reload>());
    }
    registry
});

#[track_caller]
fn refuse_built_in_name<T: 'static>(name: &str) {
    let taken = BUILT_IN.names.get(name).is_some_and(|&id| id != TypeId::of::<T>());
    assert!(!taken, "`{name}` is the name of a built-in type; choose another");
}

impl Registry {
    #[track_caller]
    fn add<T: Send + Sync + 'static>(&mut self, name: &str) -> Registration<'_, T> {
        self.claim_name::<T>(name);
        let entry =
            self.entries.entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(Entry::of::<T>(name)));
        assert!(
            entry.name == name,
            "`{}` is already registered as `{}`; give an old name with `alias`",
            short(type_name::<T>()),
            entry.name
        );
        Registration { registry: self, value: PhantomData }
    }

    #[track_caller]
    fn claim_name<T: 'static>(&mut self, name: &str) {
        let holder = *self.names.entry(name.into()).or_insert(TypeId::of::<T>());
        assert!(holder == TypeId::of::<T>(), "two types are registered as `{name}`; rename one");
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
                "`{0}` is not registered; add a line such as `world.register::<{0}>(\"{0}\").pod()`, \
                 or leave it out with `world.register_transient::<{0}>()`",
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
        let entry = self.registry.entries.get_mut(&TypeId::of::<T>());
        change(Arc::make_mut(entry.expect("a registration has its entry")));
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
            entry.clone = Some(|values: Slice<'_>| Box::new(values.typed::<T>().to_vec()))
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
    /// If another type has that name.
    #[track_caller]
    pub fn alias(self, name: &str) -> Self {
        refuse_built_in_name::<T>(name);
        self.registry.claim_name::<T>(name);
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
    /// saves. Numbers, `bool`, `String` and the engine's own types are registered already.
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
    /// If another type has the name, or this type has another name.
    #[track_caller]
    pub fn register<T: Send + Sync + 'static>(&mut self, name: &str) -> Registration<'_, T> {
        refuse_built_in_name::<T>(name);
        self.registry.add(name)
    }

    /// Gives a relation a stable name, for hashes and saves. Further names are aliases.
    ///
    /// # Panics
    /// If another relation has the name.
    #[track_caller]
    pub fn register_relation<R: Relation>(&mut self, name: &str) {
        let clash = self
            .registry
            .relations()
            .any(|(known, kind)| known == name && kind.id != TypeId::of::<R>());
        assert!(!clash, "two relations are registered as `{name}`; rename one");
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
