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

use rustc_hash::{FxHashMap, FxHashSet};

#[cfg(feature = "save")]
pub(crate) use entry::TreesBySerde;
pub(crate) use entry::{Entry, Sharing};
pub(crate) use hasher::StableHasher;

use crate::types::{
    component::{Owned, Slice},
    describe::Described,
    error::{Misuse, OrRaise},
    extensions::Extensions,
    names,
    names::short,
};
use crate::{Describe, Description};

#[derive(Clone, Default)]
pub(crate) struct Registry {
    entries: FxHashMap<TypeId, Arc<Entry>>,
    /// Names and aliases.
    names: FxHashMap<String, TypeId>,
    transient: FxHashSet<TypeId>,
    /// What higher layers register besides types, such as relations and systems.
    extensions: Extensions,
    /// The engine's own registrations, which all worlds share. Lookups try them second.
    built_in: Option<&'static LazyLock<Registry>>,
}

impl Registry {
    pub fn on_top_of(built_in: &'static LazyLock<Self>) -> Self {
        Self { built_in: Some(built_in), ..Self::default() }
    }

    /// A registry without what the user registered.
    pub fn built_in_only(&self) -> Self {
        Self { built_in: self.built_in, ..Self::default() }
    }

    #[track_caller]
    pub fn add<T: Send + Sync + 'static>(&mut self, name: &str) -> Registration<'_, T> {
        self.add_entry(TypeId::of::<T>(), type_name::<T>(), name, Entry::of::<T>);
        Registration { registry: self, value: PhantomData }
    }

    pub fn add_transient(&mut self, id: TypeId) {
        self.transient.insert(id);
    }

    /// Out of line, like `entry_mut`, so that each registered type adds little code.
    #[inline(never)]
    #[track_caller]
    fn add_entry(&mut self, id: TypeId, type_name: &str, name: &str, new: fn(&str) -> Entry) {
        self.refuse_reserved_name(name, id);
        if let Some(known) = self.entries.get(&id) {
            assert!(
                known.name == name,
                "`{}` is already registered as `{}`; give an old name with `alias`",
                known.value.short_name(),
                known.name
            );
        }
        self.take_name(id, type_name, name);
        self.entries.entry(id).or_insert_with(|| Arc::new(new(name)));
    }

    #[inline(never)]
    fn entry_mut(&mut self, id: TypeId) -> &mut Entry {
        Arc::make_mut(self.entries.get_mut(&id).expect("a registration has its entry"))
    }

    #[track_caller]
    fn take_name(&mut self, id: TypeId, type_name: &str, name: &str) {
        let holder = *self.names.entry(name.into()).or_insert(id);
        assert!(
            holder == id,
            "two types are registered as `{name}`: `{}` and `{type_name}`; rename one",
            self.entries[&holder].value.name
        );
    }

    #[track_caller]
    fn refuse_reserved_name(&self, name: &str, id: TypeId) {
        // The built-in registry itself, which has no `built_in`, may use any name.
        let Some(built_in) = self.built_in else { return };
        match built_in.names.get(name) {
            Some(&holder) => {
                assert!(holder == id, "`{name}` is the name of a built-in type; choose another")
            }
            None => names::check_stable(name).or_raise(),
        }
    }

    fn with_built_in(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(self.built_in.map(|built_in| &**built_in))
    }

    /// This world's extension of type `T` and then the built-in one, where they exist.
    pub fn extensions<T: 'static>(&self) -> impl Iterator<Item = &T> {
        self.with_built_in().filter_map(|registry| registry.extensions.get())
    }

    pub fn extension_mut<T: Clone + Default + Send + Sync + 'static>(&mut self) -> &mut T {
        self.extensions.get_or_insert_with(T::default)
    }

    pub fn is_transient(&self, id: TypeId) -> bool {
        self.with_built_in().any(|registry| registry.transient.contains(&id))
    }

    pub fn find(&self, id: TypeId) -> Option<&Arc<Entry>> {
        self.with_built_in().find_map(|registry| registry.entries.get(&id))
    }

    /// [`find`](Self::find), with an error that says how to register the type.
    pub fn entry(&self, id: TypeId, type_name: &str) -> Result<&Arc<Entry>, Misuse> {
        self.find(id).ok_or_else(|| {
            Misuse(format!(
                "`{0}` is not registered; add `world.register::<{0}>(\"{0}\")` with abilities such as \
                 `.pod()` or `.clone().serde()`, or leave it out with \
                 `world.register_transient::<{0}>()`",
                short(type_name)
            ))
        })
    }

    /// Every name of a type gives the same entry, also when a built-in type is registered anew.
    /// Loading relies on that to tell types apart by their entries' names.
    pub fn named(&self, name: &str) -> Option<&Arc<Entry>> {
        self.find(*self.with_built_in().find_map(|registry| registry.names.get(name))?)
    }

    /// In no order, and without the built-in ones.
    pub fn own_entries(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.entries.values()
    }

    #[cfg(feature = "save")]
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.with_built_in().flat_map(|registry| registry.names.keys().map(String::as_str))
    }
}

/// Grants a registered type its abilities; see [`World::register`](crate::World::register).
///
/// | To | a type needs one of |
/// |---|---|
/// | snapshot or fork | [`pod`](Self::pod), [`copy`](Self::copy), [`clone`](Self::clone), [`described`](Self::described) |
/// | hash or diff | `pod`, [`hash`](Self::hash), `serde`, `described`; the first that it has is used |
/// | save | `pod`, `serde`, `described` |
/// | be read and written as a [`Tree`](crate::Tree) | `described`, `serde`, `pod`; likewise |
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

    /// Lets tools reach its fields by name. It includes [`copy`](Self::copy), and is enough to hash
    /// and save the type. Where a save holds its bytes it records the layout too, so a changed field
    /// is an error, and a merge redirects its `Entity` fields.
    pub fn described(self) -> Self
    where
        T: Describe,
    {
        self.copy().with(|entry| entry.described = Some(Described::of::<T>().into()))
    }

    /// [`described`](Self::described) for a `Pod` type that cannot derive it, such as another
    /// crate's vector.
    ///
    /// # Panics
    /// If the description has another size than the type.
    #[track_caller]
    pub fn described_as(self, description: Description) -> Self
    where
        T: bytemuck::Pod,
    {
        let described = Described::of_pod::<T>(description);
        self.copy().with(|entry| entry.described = Some(described.into()))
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
    /// share the clones of chunks, or of a resource, that were not written.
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
        self.registry.refuse_reserved_name(name, TypeId::of::<T>());
        self.registry.take_name(TypeId::of::<T>(), type_name::<T>(), name);
        self
    }
}

impl<T> fmt::Debug for Registration<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Registration").field(&type_name::<T>()).finish()
    }
}
