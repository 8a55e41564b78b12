//! Events as system parameters. The invariant of `system::param` holds here.
#![allow(unsafe_code)]

use super::{Channel, EventBatch, EventReader, EventWriter, Removed};
use crate::{
    Component, ComponentId,
    systems::system::{
        Subject,
        param::{Binder, Sealed, SystemParam},
    },
    types::{component::ValueType, error::Misuse},
    world::{SlotId, WorldCell},
};

const BOUND: &str = "binding opened the channel";

impl<T> Sealed for EventReader<'_, T> {}

impl<T: Send + Sync + 'static> SystemParam for EventReader<'_, T> {
    type Item<'w> = EventReader<'w, T>;
    type State = (SlotId, usize);

    fn bind(state: &mut Self::State, binder: &mut Binder<'_>) -> Result<(), Misuse> {
        let key = binder.next_key::<EventReader<'static, T>>();
        let (slot, channel) = binder.world.channel::<T>();
        *state = (slot, channel.reader(key));
        binder.claim::<Self>(Subject::Resource(slot), false)
    }

    #[inline]
    unsafe fn fetch<'w>(
        state: &'w mut Self::State,
        world: WorldCell<'w>,
        _: u64,
    ) -> Self::Item<'w> {
        // SAFETY: `bind` claimed the slot.
        EventReader::new(unsafe { world.resource::<Channel>(state.0) }.expect(BOUND), state.1)
    }
}

impl<T> Sealed for EventWriter<'_, T> {}

impl<T: Send + Sync + 'static> SystemParam for EventWriter<'_, T> {
    type Item<'w> = EventWriter<'w, T>;
    type State = (SlotId, Vec<EventBatch<T>>);

    fn bind(state: &mut Self::State, binder: &mut Binder<'_>) -> Result<(), Misuse> {
        state.0 = binder.world.channel::<T>().0;
        binder.claim::<Self>(Subject::Resource(state.0), true)
    }

    #[inline]
    unsafe fn fetch<'w>(
        state: &'w mut Self::State,
        world: WorldCell<'w>,
        _: u64,
    ) -> Self::Item<'w> {
        // SAFETY: `bind` claimed the slot.
        let channel = unsafe { world.resource_mut::<Channel>(state.0) }.expect(BOUND);
        channel.trim();
        EventWriter { channel, spare_batches: &mut state.1 }
    }
}

impl<T> Sealed for Removed<'_, T> {}

/// It claims nothing: a feed grows only at sync points, and each reader has its own cursor.
impl<T: Component> SystemParam for Removed<'_, T> {
    type Item<'w> = Removed<'w, T>;
    type State = Option<(ComponentId, usize)>;

    fn bind(state: &mut Self::State, binder: &mut Binder<'_>) -> Result<(), Misuse> {
        let key = binder.next_key::<Removed<'static, T>>();
        let component = binder.world.meet(&ValueType::of::<T>())?;
        *state = Some((component, binder.world.removal_feed(component).reader(key)));
        Ok(())
    }

    #[inline]
    unsafe fn fetch<'w>(
        state: &'w mut Self::State,
        world: WorldCell<'w>,
        _: u64,
    ) -> Self::Item<'w> {
        let (component, reader) = state.expect(BOUND);
        // SAFETY: a feed is neither a component nor a resource.
        Removed::new(&unsafe { world.structure() }.observers.feeds[&component], reader)
    }
}
