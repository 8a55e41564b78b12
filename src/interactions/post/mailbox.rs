//! The letters of one type that a step has sent.

use std::sync::OnceLock;

use super::{
    Postbox,
    outbox::Outbox,
    pile::{Letter, Pile, Sorters},
};
use crate::{
    Entity, Uid,
    interactions::buckets::buckets_for,
    world::{Owner, WorldCell, query::SlotRanges},
};

pub(super) trait Contents: Copy + Send + Sync + 'static {}

impl<T: Copy + Send + Sync + 'static> Contents for T {}

pub(super) struct Mailbox<T> {
    pub sent: Outbox<T>,
    /// For each bucket, once someone has asked for one recipient's letters in it.
    piles: Vec<OnceLock<Pile<T>>>,
    unsigned_sorters: Sorters<(), T>,
    signed_sorters: Sorters<Uid, T>,
}

impl<T> Default for Mailbox<T> {
    fn default() -> Self {
        let (sent, piles, unsigned_sorters, signed_sorters) = Default::default();
        Self { sent, piles, unsigned_sorters, signed_sorters }
    }
}

impl<T: Contents> Postbox for Mailbox<T> {
    type Of = T;
    const OWNER: Owner = Owner::Mail;
    const WRITER: &str = "MailWriter";

    fn is_empty(&self) -> bool {
        self.sent.is_empty()
    }

    fn clear(&mut self) {
        self.sent.clear();
        self.piles.clear();
    }

    fn open(&mut self, world: WorldCell<'_>) {
        if self.is_empty() {
            let buckets = buckets_for(world.settled_slots());
            self.sent.unsigned.letters.set_buckets(buckets);
            self.sent.signed.letters.set_buckets(buckets);
        }
        self.piles.clear();
        self.piles.resize_with(self.buckets().count(), OnceLock::new);
    }
}

impl<T: Contents> Mailbox<T> {
    pub fn buckets(&self) -> SlotRanges {
        self.sent.unsigned.letters.buckets()
    }

    pub fn letters_of(&self, recipient: Entity) -> &[T] {
        let bucket = self.buckets().of(recipient.index());
        self.piles[bucket].get_or_init(|| self.sort(bucket, std::mem::take)).of(recipient)
    }

    /// A pile that is made here is not kept: writing it out would cost about as much as making it again.
    #[inline]
    pub fn with_pile<O>(&self, bucket: usize, visit: impl FnOnce(&Pile<T>) -> O) -> O {
        match self.piles[bucket].get() {
            Some(pile) => visit(pile),
            None => self.sort(bucket, |pile| visit(pile)),
        }
    }

    fn sort<O>(&self, bucket: usize, then: impl FnOnce(&mut Pile<T>) -> O) -> O {
        let (unsigned, signed) =
            (self.sent.unsigned.letters.bucket(bucket), self.sent.signed.letters.bucket(bucket));
        let unsigned_count = self.sent.unsigned.letters.len_of(bucket);
        let signed_count = self.sent.signed.letters.len_of(bucket);
        let width = self.buckets().width();
        let (unsigned, slots) = (unsigned.flatten().copied(), (bucket * width, width));
        if signed_count == 0 {
            return self.unsigned_sorters.lend(|sorter| {
                sorter.sort(unsigned, unsigned_count, slots);
                then(&mut sorter.pile)
            });
        }
        // The sort is stable, so these stay ahead even of the letters from the lowest `Uid`.
        let first =
            unsigned.map(|Letter { to, contents, .. }| Letter { to, rank: Uid(0), contents });
        self.signed_sorters.lend(|sorter| {
            sorter.sort(
                first.chain(signed.flatten().copied()),
                unsigned_count + signed_count,
                slots,
            );
            then(&mut sorter.pile)
        })
    }
}
