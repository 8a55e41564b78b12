//! Mail and claims as system parameters.
//!
//! Invariant: `fetch` reaches only the postbox that `bind` declared, and the indexes, which no system
//! can change.
#![allow(unsafe_code)]

use std::hash::Hash;

use super::{
    ClaimReader, ClaimWriter, MailReader, MailWriter, Postbox, bind_reader, bind_writer,
    contest::Contest, mailbox::Mailbox,
};
use crate::{
    systems::system::param::{Binder, Sealed, SystemParam},
    types::error::Misuse,
    world::{ResourceId, WorldCell},
};

/// # Safety
/// The place is that of a `B`, and nothing else uses it during `'w`.
unsafe fn opened<'w, B: Postbox>(place: ResourceId, world: WorldCell<'w>) -> &'w mut B {
    // SAFETY: passed on to the caller.
    let postbox = unsafe { world.resource_or_default::<B>(place) };
    postbox.open(world);
    postbox
}

/// # Safety
/// Nothing writes the place during `'w`.
unsafe fn filled<'w, B: Postbox>(place: ResourceId, world: WorldCell<'w>) -> Option<&'w B> {
    // SAFETY: passed on to the caller.
    unsafe { world.resource::<B>(place) }.filter(|postbox| !postbox.is_empty())
}

macro_rules! parameter {
    ($name:ident<$of:ident: $($bound:path),*>, $postbox:ident, $bind:ident, |$found:ident = $fetch:ident, $world:ident| $item:expr) => {
        impl<$of: Copy + Send + Sync + 'static $(+ $bound)*> Sealed for $name<'_, $of> {}

        impl<$of: Copy + Send + Sync + 'static $(+ $bound)*> SystemParam for $name<'_, $of> {
            type Item<'w> = $name<'w, $of>;
            type State = ResourceId;

            fn bind(place: &mut ResourceId, binder: &mut Binder<'_>) -> Result<(), Misuse> {
                *place = $bind::<$postbox<$of>, Self>(binder)?;
                Ok(())
            }

            unsafe fn fetch<'w>(place: &'w mut ResourceId, $world: WorldCell<'w>, _: u64) -> Self::Item<'w> {
                // SAFETY: `bind` declared the place, for writing if this is a writer.
                let $found = unsafe { $fetch::<$postbox<$of>>(*place, $world) };
                $item
            }
        }
    };
}

parameter!(MailWriter<T:>, Mailbox, bind_writer, |mailbox = opened, world| {
    MailWriter { sent: &mut mailbox.sent, uids: &world.indexes().uids }
});
parameter!(MailReader<T:>, Mailbox, bind_reader, |mailbox = filled, world| MailReader(mailbox));
parameter!(ClaimWriter<P: Eq, Hash>, Contest, bind_writer, |contest = opened, world| {
    ClaimWriter { claims: &mut contest.claims, keys: world.keys() }
});
parameter!(ClaimReader<P: Eq, Hash>, Contest, bind_reader, |contest = filled, world| {
    ClaimReader(contest)
});
