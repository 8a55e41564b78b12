//! Giving types their stable names.

use std::{any::TypeId, sync::Arc};

use super::World;
use crate::{
    ComponentId, Registration,
    columns::entry_of,
    types::{error::Misuse, registry::Entry},
};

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
        self.registry.add(name)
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
        self.registry.add_transient(TypeId::of::<T>());
    }

    pub(crate) fn is_transient(&self, component: ComponentId) -> bool {
        self.catalog[component].value.id.is_some_and(|id| self.registry.is_transient(id))
    }

    /// A component's registered name, or else that of its type.
    pub(crate) fn component_label(&self, component: ComponentId) -> String {
        let value = &self.catalog[component].value;
        let entry = value.id.and_then(|id| self.registry.find(id));
        entry.map_or_else(|| value.short_name(), |entry| entry.name.clone())
    }

    pub(crate) fn entry_of(&self, component: ComponentId) -> Result<Arc<Entry>, Misuse> {
        entry_of(component, &self.catalog, &self.registry)
    }
}
