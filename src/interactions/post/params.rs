//! Mail and claims as system parameters.
//!
//! Invariant: `fetch` reaches only the postbox that `bind` declared, and the indexes, which no system
//! can change.
#![allow(unsafe_code)]

use std::hash::Hash;

use super::{
    ClaimReader, ClaimWriter, MailReader, MailWriter, Postbox, bind_reader, bind_writer,
    contest::{Claims, Contest},
    mailbox::Mailbox,
    outbox::Outbox,
};
use crate::{
    RowParam,
    interactions::uids::Uids,
    systems::system::{
        param::{Binder, Sealed, SystemParam},
        rows::param::SealedRowParam,
    },
    types::error::Misuse,
    world::{ResourceId, WorldCell},
};

/// # Safety
/// Nothing else uses the place during `'w`.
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
    MailWriter { sent: &mut mailbox.sent, uids: &world.indexes().uids, is_whole: true }
});
parameter!(MailReader<T:>, Mailbox, bind_reader, |mailbox = filled, world| MailReader(mailbox));
parameter!(ClaimWriter<P: Eq, Hash>, Contest, bind_writer, |contest = opened, world| {
    ClaimWriter { claims: &mut contest.claims, keys: world.keys(), is_whole: true }
});
parameter!(ClaimReader<P: Eq, Hash>, Contest, bind_reader, |contest = filled, world| {
    ClaimReader(contest)
});

/// What one piece of a row system has sent.
#[expect(missing_debug_implementations, reason = "it cannot be named outside the crate")]
pub struct Letters<T>(Outbox<T>);

impl<T: Copy + Send + Sync + 'static> SealedRowParam for MailWriter<'_, T> {}

impl<T: Copy + Send + Sync + 'static> RowParam for MailWriter<'_, T> {
    type Shared<'w> = Uids<'w>;
    type Part = Letters<T>;

    unsafe fn share<'w>(_: &ResourceId, world: WorldCell<'w>) -> Uids<'w> {
        Uids(&world.indexes().uids)
    }

    fn fork(whole: &mut MailWriter<'_, T>) -> Letters<T> {
        Letters(whole.sent.fork())
    }

    #[inline(always)]
    fn lend<'a, 'w: 'a>(uids: Uids<'w>, part: &'a mut Letters<T>) -> MailWriter<'a, T> {
        MailWriter { sent: &mut part.0, uids: uids.0, is_whole: false }
    }

    fn seal(uids: Uids<'_>, part: &mut Letters<T>) {
        part.0.seal(uids.0);
    }

    fn join_all(whole: MailWriter<'_, T>, parts: Vec<Letters<T>>) {
        whole.sent.join_all(parts.into_iter().map(|part| part.0), whole.uids);
    }
}

/// What one piece of a row system has claimed.
#[expect(missing_debug_implementations, reason = "it cannot be named outside the crate")]
pub struct Bids<P>(Claims<P>);

impl<P: Copy + Eq + Hash + Send + Sync + 'static> SealedRowParam for ClaimWriter<'_, P> {}

impl<P: Copy + Eq + Hash + Send + Sync + 'static> RowParam for ClaimWriter<'_, P> {
    type Shared<'w> = WorldCell<'w>;
    type Part = Bids<P>;

    unsafe fn share<'w>(_: &ResourceId, world: WorldCell<'w>) -> WorldCell<'w> {
        world
    }

    fn fork(whole: &mut ClaimWriter<'_, P>) -> Bids<P> {
        Bids(whole.claims.fork())
    }

    #[inline(always)]
    fn lend<'a, 'w: 'a>(world: WorldCell<'w>, part: &'a mut Bids<P>) -> ClaimWriter<'a, P> {
        ClaimWriter { claims: &mut part.0, keys: world.keys(), is_whole: false }
    }

    fn seal(_: WorldCell<'_>, part: &mut Bids<P>) {
        part.0.seal();
    }

    fn join_all(whole: ClaimWriter<'_, P>, parts: Vec<Bids<P>>) {
        whole.claims.join_all(parts.into_iter().map(|part| part.0));
    }
}
