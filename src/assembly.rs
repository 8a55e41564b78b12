//! Above every layer: makes worlds, and tells them of the types that each layer brings.

use std::{any::TypeId, sync::LazyLock};

use crate::{
    ChildOf, Entity, Inbox, Tick, Time, Uid, World, WorldOptions, systems::system::param::LastRun,
    types::registry::Registry,
};

impl World {
    /// An empty world with the default options.
    pub fn new() -> Self {
        Self::with_options(WorldOptions::new())
    }

    /// An empty world.
    pub fn with_options(options: WorldOptions) -> Self {
        Self::assemble(options, Registry::on_top_of(&BUILT_IN))
    }
}

impl Default for World {
    fn default() -> Self {
        Self::new()
    }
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
            let _added = registry.add::<$number>(stringify!($number)).pod().described();
            #[cfg(feature = "save")]
            _added.serde();
        )*};
    }
    add! {
        bool, "bool" => described.hash;
        usize, "usize" => described.hash;
        String, "String" => clone.frozen.hash;
        Entity, "shoal::Entity" => described.hash;
        Uid, "shoal::Uid" => pod.described;
        Tick, "shoal::Tick" => copy.hash;
        Time, "shoal::Time" => copy.hash;
        LastRun, "shoal::LastRun" => copy;
    }
    #[cfg(feature = "random")]
    add! { crate::random::Random, "shoal::Random" => copy.hash; }
    add!(u8 u16 u32 u64 i8 i16 i32 i64 f32 f64);
    registry.add_relation::<ChildOf>("shoal::ChildOf");
    registry.add_transient(TypeId::of::<Inbox>());
    #[cfg(feature = "prefab")]
    {
        use crate::{prefab, state::save::AfterLoad, systems::enabling::UnboundSystems};
        let prefabs = TypeId::of::<prefab::Prefabs>();
        registry.extension_mut::<AfterLoad>().0.push((prefabs, World::build_saved_prefabs));
        registry.extension_mut::<UnboundSystems>().0.push(World::listed_system_names);
        add! {
            prefab::Prefabs, "shoal::Prefabs" => clone.frozen.hash;
            prefab::Follows, "shoal::Follows" => clone.frozen.hash;
        }
        // These events report on files, whose paths differ between machines.
        registry.add_transient(TypeId::of::<prefab::PrefabError>());
        #[cfg(feature = "watch")]
        registry.add_transient(TypeId::of::<prefab::Reload>());
    }
    registry
});
