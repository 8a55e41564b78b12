//! The types that every world knows by name.

use std::{any::TypeId, sync::LazyLock};

use super::Registry;
use crate::{
    ChildOf, Entity, Inbox, Tick, Time,
    interactions::relations::Kind,
    systems::system::param::LastRun,
    types::{error::OrRaise, names},
};

/// The engine's own types, and the plain ones that a `Local` tends to be. It never changes.
pub(super) static BUILT_IN: LazyLock<Registry> = LazyLock::new(|| {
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
            _added.serde();
        )*};
    }
    add! {
        bool, "bool" => copy.hash;
        usize, "usize" => copy.hash;
        String, "String" => clone.frozen.hash;
        Entity, "shoal::Entity" => copy.hash;
        Tick, "shoal::Tick" => copy.hash;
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
pub(super) fn refuse_reserved_name(name: &str, id: TypeId) {
    match BUILT_IN.names.get(name) {
        Some(&holder) => {
            assert!(holder == id, "`{name}` is the name of a built-in type; choose another")
        }
        None => names::check_stable(name).or_raise(),
    }
}
