//! Events, removals, links and indexes as parameters of systems and of row systems.
//!
//! Invariant: `fetch` reaches only the channel that `bind` declared, or an attachment or index, which no
//! system can borrow mutably. `share` reaches only the latter. What systems change in those, such as a
//! reader's cursor or the groups that are merged at their first use, is atomic or behind a lock.
#![allow(unsafe_code)]

use super::{
    events::{Channel, EventBatch, EventReader, EventWriter, RemovalFeeds, Removed},
    relations::{Kind, LinkChanges, Network, Relation, Relations},
    uids::Uids,
};
use crate::{
    Component, ComponentId, Error, GroupKey, Groups, RowParam, Sink, Uid,
    systems::system::{
        Settled, Subject,
        param::{Binder, Sealed, SystemParam},
        rows::param::SealedRowParam,
    },
    types::{component::ValueType, error::Misuse},
    world::{ResourceId, WorldCell},
};

const BOUND: &str = "binding opened the channel";

impl<T> Sealed for EventReader<'_, T> {}

impl<T: Send + Sync + 'static> SystemParam for EventReader<'_, T> {
    type Item<'w> = EventReader<'w, T>;
    type State = (ResourceId, usize);

    fn bind(state: &mut Self::State, binder: &mut Binder<'_>) -> Result<(), Misuse> {
        let key = binder.next_key::<EventReader<'static, T>>();
        let (place, channel) = binder.world.channel::<T>();
        *state = (place, channel.reader(key));
        let mut cursor = *state;
        binder.note_backlog(move |world| {
            // SAFETY: it is called under the terms of `fetch`.
            unsafe { EventReader::<T>::fetch(&mut cursor, world, 0) }.clear()
        });
        binder.declare::<Self>(Subject::Resource(place), false)
    }

    #[inline]
    unsafe fn fetch<'w>(
        state: &'w mut Self::State,
        world: WorldCell<'w>,
        _: u64,
    ) -> Self::Item<'w> {
        // SAFETY: `bind` declared the channel.
        EventReader::new(unsafe { world.resource::<Channel>(state.0) }.expect(BOUND), state.1)
    }
}

impl<T> Sealed for EventWriter<'_, T> {}

impl<T: Send + Sync + 'static> SystemParam for EventWriter<'_, T> {
    type Item<'w> = EventWriter<'w, T>;
    type State = (ResourceId, Vec<EventBatch<T>>);

    fn bind(state: &mut Self::State, binder: &mut Binder<'_>) -> Result<(), Misuse> {
        state.0 = binder.world.channel::<T>().0;
        binder.declare::<Self>(Subject::Resource(state.0), true)
    }

    #[inline]
    unsafe fn fetch<'w>(
        state: &'w mut Self::State,
        world: WorldCell<'w>,
        _: u64,
    ) -> Self::Item<'w> {
        // SAFETY: `bind` declared the channel.
        let channel = unsafe { world.resource_mut::<Channel>(state.0) }.expect(BOUND);
        channel.trim();
        EventWriter { channel, spare_batches: &mut state.1 }
    }
}

impl<T> Sealed for Removed<'_, T> {}

/// It declares nothing: a feed grows only at sync points, and each reader has its own cursor.
impl<T: Component> SystemParam for Removed<'_, T> {
    type Item<'w> = Removed<'w, T>;
    type State = Option<(ComponentId, usize)>;

    fn bind(state: &mut Self::State, binder: &mut Binder<'_>) -> Result<(), Misuse> {
        let key = binder.next_key::<Removed<'static, T>>();
        let component = binder.world.meet(&ValueType::of::<T>())?;
        *state = Some((component, binder.world.removal_feed(component).reader(key)));
        let mut cursor = *state;
        binder.note_backlog(move |world| {
            // SAFETY: it is called under the terms of `fetch`.
            unsafe { Removed::<T>::fetch(&mut cursor, world, 0) }.clear()
        });
        binder.access.settled.push(Settled::Removals(component));
        Ok(())
    }

    #[inline]
    unsafe fn fetch<'w>(
        state: &'w mut Self::State,
        world: WorldCell<'w>,
        _: u64,
    ) -> Self::Item<'w> {
        let (component, reader) = state.expect(BOUND);
        let RemovalFeeds(feeds) = world.attachments().get().expect(BOUND);
        Removed::new(&feeds[&component], reader)
    }
}

impl<R> Sealed for Relations<'_, R> {}

impl<R: Relation> SystemParam for Relations<'_, R> {
    type Item<'w> = Relations<'w, R>;
    type State = ();

    fn bind((): &mut (), binder: &mut Binder<'_>) -> Result<(), Misuse> {
        let name = Settled::Relation(|world| world.registry.relation_label(&Kind::of::<R>()));
        binder.access.settled.push(name);
        Ok(())
    }

    unsafe fn fetch<'w>((): &'w mut (), world: WorldCell<'w>, _: u64) -> Relations<'w, R> {
        Relations::new(world)
    }
}

impl<R> Sealed for LinkChanges<'_, R> {}

/// It declares nothing, for the same reasons as `Removed`.
impl<R: Relation> SystemParam for LinkChanges<'_, R> {
    type Item<'w> = LinkChanges<'w, R>;
    type State = usize;

    fn bind(reader: &mut usize, binder: &mut Binder<'_>) -> Result<(), Misuse> {
        let key = binder.next_key::<LinkChanges<'static, R>>();
        *reader = binder.world.link_feed(Kind::of::<R>()).reader(key);
        let mut cursor = *reader;
        binder.note_backlog(move |world| {
            // SAFETY: it is called under the terms of `fetch`.
            unsafe { LinkChanges::<R>::fetch(&mut cursor, world, 0) }.clear()
        });
        Relations::<R>::bind(&mut (), binder)
    }

    unsafe fn fetch<'w>(reader: &'w mut usize, world: WorldCell<'w>, _: u64) -> Self::Item<'w> {
        let feed = Network::of::<R>(world).and_then(|network| network.feed.as_ref());
        LinkChanges::new(feed.expect(BOUND), *reader)
    }
}

impl<K> Sealed for Groups<'_, K> {}

impl<K: GroupKey> SystemParam for Groups<'_, K> {
    type Item<'w> = Groups<'w, K>;
    type State = ();

    fn bind((): &mut (), binder: &mut Binder<'_>) -> Result<(), Misuse> {
        Groups::<K>::check_grouped(binder.world.as_cell())?;
        binder.access.settled.push(Settled::Index(binder.world.meet(&ValueType::of::<K>())?));
        Ok(())
    }

    unsafe fn fetch<'w>((): &'w mut (), world: WorldCell<'w>, _: u64) -> Groups<'w, K> {
        Groups::of(world).expect("binding saw that it is grouped")
    }
}

impl Sealed for Uids<'_> {}

impl SystemParam for Uids<'_> {
    type Item<'w> = Uids<'w>;
    type State = ();

    fn bind((): &mut (), binder: &mut Binder<'_>) -> Result<(), Misuse> {
        binder.access.settled.push(Settled::Index(binder.world.meet(&ValueType::of::<Uid>())?));
        Ok(())
    }

    unsafe fn check((): &mut (), world: WorldCell<'_>) -> Result<(), Error> {
        world.indexes().uids.check_unique()
    }

    unsafe fn fetch<'w>((): &'w mut (), world: WorldCell<'w>, _: u64) -> Uids<'w> {
        Uids(&world.indexes().uids)
    }
}

/// What one piece of a row system has sent. A channel that has no reader and no capacity keeps it all.
#[expect(missing_debug_implementations, reason = "it cannot be named outside the crate")]
pub struct Events<T>(Channel, Vec<EventBatch<T>>);

impl<T: Send + Sync + 'static> SealedRowParam for EventWriter<'_, T> {}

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
        impl$(<$of: $bound>)? SealedRowParam for $name<'_ $(, $of)?> {}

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
