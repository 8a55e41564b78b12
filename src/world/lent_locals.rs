//! Taking a system's state out of the world, so that the system can borrow both.

use std::{
    any::{TypeId, type_name},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use super::{Owner, StateKey, World, resources::BoxedValue};
use crate::types::{error::Misuse, names::short};

/// One `Local` of a system that takes `&mut World`.
pub(crate) struct LentLocal {
    key: StateKey,
    id: TypeId,
    type_name: &'static str,
    /// It is kept here and not in the world, since the system may swap that for another.
    is_out: AtomicBool,
}

impl LentLocal {
    pub fn of<T: 'static>(key: StateKey) -> Arc<Self> {
        let (id, type_name) = (TypeId::of::<T>(), type_name::<T>());
        Arc::new(Self { key, id, type_name, is_out: AtomicBool::new(false) })
    }

    pub fn owner(&self) -> Owner {
        Owner::System(self.key.clone())
    }
}

impl World {
    /// Takes the value of `local`, which was made for a `T`.
    pub(crate) fn lend_local<T: 'static>(&mut self, local: &Arc<LentLocal>) -> Option<Box<T>> {
        local.is_out.store(true, Relaxed);
        self.lent_locals.push(local.clone());
        let place = self.resources.place::<T>(local.owner());
        self.resources.value_mut(place).take()?.downcast().ok()
    }

    /// Puts the value back, and returns any that a restore or a load has put in its place meanwhile.
    pub(crate) fn take_local_back<T: Send + 'static>(
        &mut self,
        local: &LentLocal,
        value: Option<Box<T>>,
    ) -> Option<BoxedValue> {
        local.is_out.store(false, Relaxed);
        self.lent_locals.retain(|local| local.is_out.load(Relaxed));
        let place = self.resources.place::<T>(local.owner());
        std::mem::replace(self.resources.value_mut(place), value.map(|value| value as _))
    }

    /// Fails while a system has borrowed state that a copy of the world would have to hold.
    pub(crate) fn check_no_lent_local(&self) -> Result<(), Misuse> {
        let is_missed = |local: &&Arc<LentLocal>| {
            local.is_out.load(Relaxed) && !self.registry.is_transient(local.id)
        };
        self.lent_locals.iter().find(is_missed).map_or(Ok(()), |local| {
            Err(Misuse(format!(
                "the system `{}` has its `Local<{}>` out of the world while it runs, so no snapshot, \
                 fork or save can hold it; keep the value in a resource, or call \
                 `register_transient` for its type if it should be left out",
                local.key.system.system,
                short(local.type_name)
            )))
        })
    }
}
