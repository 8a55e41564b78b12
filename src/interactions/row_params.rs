//! Events, links and indexes as parameters of a row system.
//!
//! Invariant: `share` reaches only attachments and indexes, which no system can change.
#![allow(unsafe_code)]

use super::{
    events::{Channel, EventBatch},
    uids::Uids,
};
use crate::{EventWriter, GroupKey, Groups, Relation, Relations, RowParam, Sink, world::WorldCell};

/// What one piece of a row system has sent. A channel that has no reader and no capacity keeps it all.
#[expect(missing_debug_implementations, reason = "it cannot be named outside the crate")]
pub struct Events<T>(Channel, Vec<EventBatch<T>>);

impl<T: Send + Sync + 'static> RowParam for EventWriter<'_, T> {
    type Shared<'w> = ();
    type Part = Events<T>;

    unsafe fn share<'w>(_: &Self::State, _: WorldCell<'w>) -> Self::Shared<'w> {}

    fn fork(_: &mut EventWriter<'_, T>) -> Self::Part {
        Events(Channel::new::<T>(), Vec::new())
    }

    #[inline(always)]
    fn lend<'a, 'w: 'a>(
        (): (),
        Events(channel, spare_batches): &'a mut Self::Part,
    ) -> EventWriter<'a, T> {
        EventWriter { channel, spare_batches }
    }

    fn join_all(mut whole: EventWriter<'_, T>, parts: Vec<Self::Part>) {
        let batches = parts.into_iter().map(|Events(channel, _)| EventBatch::all_of(channel));
        Sink::join_all(&mut &mut whole, batches);
        // No fork takes them up again.
        whole.spare_batches.clear();
    }
}

macro_rules! read_only {
    ($name:ident $(<$of:ident: $bound:path>)?, |$world:ident| $fetch:expr) => {
        impl$(<$of: $bound>)? RowParam for $name<'_ $(, $of)?> {
            type Shared<'w> = $name<'w $(, $of)?>;
            type Part = ();

            unsafe fn share<'w>((): &(), $world: WorldCell<'w>) -> Self::Shared<'w> {
                $fetch
            }

            fn fork(_: &mut Self::Item<'_>) {}

            #[inline(always)]
            fn lend<'a, 'w: 'a>(shared: Self::Shared<'w>, (): &'a mut ()) -> Self::Item<'a> {
                shared
            }
        }
    };
}

read_only!(Relations<R: Relation>, |world| Relations::new(world));
read_only!(Groups<K: GroupKey>, |world| Groups::of(world).expect("binding saw that it is grouped"));
read_only!(Uids, |world| Uids(&world.indexes().uids));
