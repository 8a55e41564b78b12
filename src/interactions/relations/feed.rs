//! The feed of changes to links.

use std::{fmt, marker::PhantomData};

use super::{
    Kind, Relation, RelationStore,
    graph::{Graph, LinkDifference},
    store::Handles,
};
use crate::{
    Entity, EventReader, World,
    interactions::events::{Channel, outside_reader},
};

/// What happened to the link from a source to a target. Either may have died since.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LinkChange {
    /// It was made. Any link that it replaced, even its like, is reported as unlinked just before.
    Linked(Entity, Entity),
    /// It was removed or replaced, or an end was despawned.
    Unlinked(Entity, Entity),
    /// [`World::set_link_weight`] gave it another weight.
    Reweighted(Entity, Entity),
}

impl LinkChange {
    /// The form that hashes and saves use.
    pub(crate) fn to_numbers(self) -> [u64; 3] {
        let (code, source, target) = match self {
            Self::Linked(source, target) => (0, source, target),
            Self::Unlinked(source, target) => (1, source, target),
            Self::Reweighted(source, target) => (2, source, target),
        };
        [code, source.to_bits(), target.to_bits()]
    }

    #[cfg(feature = "save")]
    pub(crate) fn from_numbers([code, source, target]: [u64; 3]) -> Option<Self> {
        let variants = [Self::Linked, Self::Unlinked, Self::Reweighted];
        let variant = variants.get(usize::try_from(code).ok()?)?;
        Some(variant(Entity::from_bits(source)?, Entity::from_bits(target)?))
    }
}

impl LinkDifference {
    /// The difference as a feed tells it, with what was unlinked first. It applies to `old`, and the
    /// handles are those before it and after.
    pub fn changes(&self, old: &Graph, [before, after]: [Handles<'_>; 2]) -> Vec<LinkChange> {
        let is_reweighted = |slots @ [source, target]: [u32; 2]| {
            let made = self.made.binary_search_by_key(&slots, |link| link.slots).ok();
            let weights = old.weight(source, target).zip(made.map(|at| self.made[at].weight));
            weights.is_some_and(|(old, new)| old.to_bits() != new.to_bits())
                && slots.map(before) == slots.map(after)
        };
        let cut = self.cut.iter().filter(|&&slots| !is_reweighted(slots));
        let unlinked = cut.map(|slots| LinkChange::Unlinked(before(slots[0]), before(slots[1])));
        let made = self.made.iter().map(|link| match link.slots.map(after) {
            [source, target] if is_reweighted(link.slots) => LinkChange::Reweighted(source, target),
            [source, target] => LinkChange::Linked(source, target),
        });
        unlinked.chain(made).collect()
    }
}

/// A system parameter that lists the changes to the links of `R`.
///
/// It follows the rules of an [`EventReader`], and conflicts with nothing. Changes are recorded
/// from the moment that a schedule with such a system is first run or prepared.
///
/// ```
/// use shoal_ecs::{LinkChange, LinkChanges, prelude::*};
///
/// fn announce(mut family: LinkChanges<ChildOf>) {
///     for change in family.read() {
///         if let LinkChange::Linked(child, parent) = change {
///             println!("{parent} adopted {child}");
///         }
///     }
/// }
/// # Schedule::new().add(announce).run(&mut World::new()).unwrap();
/// ```
pub struct LinkChanges<'w, R>(EventReader<'w, LinkChange>, PhantomData<fn() -> R>);

impl<'w, R> LinkChanges<'w, R> {
    pub(in crate::interactions) fn new(feed: &'w Channel, reader: usize) -> Self {
        Self(EventReader::new(feed, reader), PhantomData)
    }

    /// The unread changes, oldest first. Those that the loop does not reach stay unread.
    pub fn read(&mut self) -> impl ExactSizeIterator<Item = LinkChange> {
        self.0.read().copied()
    }

    /// Counts every waiting change as read.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// How many changes are unread.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether no change is unread.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// [`EventReader::missed`], for the [capacity](World::set_link_change_capacity) of this feed.
    pub fn missed(&self) -> u64 {
        self.0.missed()
    }
}

impl<R> fmt::Debug for LinkChanges<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LinkChanges").field("unread", &self.len()).finish_non_exhaustive()
    }
}

impl World {
    /// Starts to record the changes of `kind`, if nothing has yet.
    pub(in crate::interactions) fn link_feed(&mut self, kind: Kind) -> &mut Channel {
        let network = self.attachments.get_or_default::<RelationStore>().network_mut(kind);
        network.feed.get_or_insert_with(Channel::new::<LinkChange>)
    }

    /// Reads the changes to the links of `R` from outside a system, as [`events`](Self::events)
    /// does. They are recorded from the first call on.
    pub fn link_changes<R: Relation>(&mut self, name: &str) -> LinkChanges<'_, R> {
        let feed = self.link_feed(Kind::of::<R>());
        let reader = feed.reader(outside_reader(name));
        LinkChanges::new(feed, reader)
    }

    /// [`set_event_capacity`](Self::set_event_capacity) for the changes to the links of `R`.
    pub fn set_link_change_capacity<R: Relation>(&mut self, capacity: usize) {
        self.link_feed(Kind::of::<R>()).set_capacity(capacity);
    }
}
