//! Resources, the state of systems, and unread events, as a part of the state.

use std::{any::TypeId, hash::Hasher, sync::Arc};

use rustc_hash::FxHashSet;

use super::{Hashes, Part};
use crate::{
    World,
    interactions::{
        events::{Channel, EventQueues, Readership},
        post::Postboxes,
    },
    systems::system::param::LastRun,
    types::{
        component::{Slice, Values},
        error::Misuse,
        registry::{Entry, Sharing, StableHasher},
        sorting,
    },
    world::{Attachment, Owner, Place},
};

/// A resource, a system's state or a channel, with its values as `V`.
pub(crate) struct Held<V> {
    pub entry: Arc<Entry>,
    pub owner: Owner,
    /// One value, or a channel's waiting events.
    pub values: V,
    /// Present for a channel.
    pub readership: Option<Readership>,
    /// When a resource was last written, if a system has asked.
    pub watched_tick: Option<u64>,
}

impl<V> Held<V> {
    fn with<W>(&self, values: W) -> Held<W> {
        Held {
            entry: self.entry.clone(),
            owner: self.owner.clone(),
            values,
            readership: self.readership.clone(),
            watched_tick: self.watched_tick,
        }
    }

    /// Its place in `world`, if it is a resource and has one.
    fn resource_place<'w>(&self, world: &'w World) -> Option<&'w Place> {
        let id = self.entry.value.id.filter(|_| self.owner == Owner::World)?;
        Some(world.resources.place_at(world.resources.find_erased(id)?))
    }
}

/// Held values outside a world. It has one of the two at least.
pub(crate) struct HeldCopy {
    /// What a world can take over. A restore makes none for a resource that the world has already.
    own: Option<Box<dyn Values>>,
    /// A resource that cannot change through `&T`, which snapshots share.
    shared: Option<Arc<dyn Values>>,
}

impl HeldCopy {
    pub fn own(values: Box<dyn Values>) -> Self {
        Self { own: Some(values), shared: None }
    }

    pub fn as_slice(&self) -> Slice<'_> {
        self.own.as_deref().or(self.shared.as_deref()).expect("it has one of them").as_slice()
    }

    pub fn is_shared_with(&self, other: &Self) -> bool {
        self.is_same_as(other.shared.as_ref())
    }

    fn is_same_as(&self, copy: Option<&Arc<dyn Values>>) -> bool {
        self.shared.as_ref().zip(copy).is_some_and(|(own, other)| Arc::ptr_eq(own, other))
    }
}

pub(crate) struct HeldImage(pub Vec<Held<HeldCopy>>);

impl Part for HeldImage {
    // Mail and claims are never copied: a world that has any waiting is refused.
    const ATTACHMENTS: &[usize] = &[EventQueues::INDEX, Postboxes::INDEX];

    fn capture(world: &World) -> Result<Self, Misuse> {
        world.check_no_post()?;
        world.check_no_lent_local()?;
        let copy = |held: &Held<Slice<'_>>| {
            let clone = held.entry.cloner()?;
            let is_shareable = held.entry.sharing != Sharing::Never;
            let Some(place) = held.resource_place(world).filter(|_| is_shareable) else {
                return Ok(held.with(HeldCopy::own(clone(held.values))));
            };
            let shared = place.known_copy().unwrap_or_else(|| clone(held.values).into());
            place.set_known_copy(&shared);
            Ok(held.with(HeldCopy { own: None, shared: Some(shared) }))
        };
        world.held()?.iter().map(copy).collect::<Result<_, Misuse>>().map(Self)
    }

    fn duplicate(&self, world: &World) -> Self {
        let duplicate = |held: &Held<HeldCopy>| {
            let known = held.resource_place(world).and_then(Place::known_copy);
            let clone = held.entry.clone.expect("it was cloned before");
            let is_there = held.values.is_same_as(known.as_ref());
            let own = (!is_there).then(|| clone(held.values.as_slice()));
            held.with(HeldCopy { own, shared: held.values.shared.clone() })
        };
        Self(self.0.iter().map(duplicate).collect())
    }

    fn install(self, world: &mut World) {
        let staying = self.0.iter().filter(|held| held.values.own.is_none());
        let staying = FxHashSet::from_iter(staying.filter_map(|held| held.entry.value.id));
        let old_values = world.resources.take_all(|place| match place.owner {
            Owner::World if staying.contains(&place.id) => false,
            _ => place.owner.lasts_one_step() || !world.registry.is_transient(place.id),
        });
        let now = world.storage.tick();
        world.resources.filled().for_each(|(place, _)| place.writes.lower_to(now));
        for held in self.0.into_iter().filter(|held| held.entry.value.id.is_some()) {
            held.install(world);
        }
        world.attach_taps();
        for old in old_values {
            world.storage.held_panic().catch(|| drop(old));
        }
    }

    fn fork_settings(_: &World, _: &mut World) {}

    fn hash(world: &World, hashes: &mut Hashes) -> Result<(), Misuse> {
        for held in world.held()? {
            if held.values.len() > 0 && held.entry.value.id != Some(TypeId::of::<LastRun>()) {
                hashes.add(held.label(), |hasher| {
                    hasher.write_usize(held.values.len());
                    held.readership.iter().for_each(|readership| hash_backlog(readership, hasher));
                    held.entry.hash_into(held.values, hasher)
                })?;
            }
        }
        Ok(())
    }
}

impl Held<HeldCopy> {
    fn install(self, world: &mut World) {
        let Self { entry, owner, values: HeldCopy { own, shared }, readership, watched_tick } =
            self;
        let values = own.as_deref().or(shared.as_deref()).expect("it has one of them");
        let place = world.resources.place_for(&entry, values, owner);
        if let Some(mut values) = own {
            let new = match readership {
                Some(readership) => {
                    world.attachments.get_or_default::<EventQueues>().note(place);
                    Some(Box::new(Channel::rebuild(values, readership)) as _)
                }
                None => values.pop_boxed(),
            };
            let transient_here = world.resources.take(place);
            *world.resources.value_mut(place) = new;
            world.storage.held_panic().catch(|| drop(transient_here));
        }
        let place = world.resources.place_at(place);
        place.writes.return_to(watched_tick, world.storage.tick());
        shared.inspect(|shared| place.set_known_copy(shared));
    }
}

/// Readers that are up to date leave no mark, so preparing a schedule does not change the hash.
pub(super) fn hash_backlog(readership: &Readership, hasher: &mut StableHasher) {
    let behind = readership.readers.iter().filter(|&&(_, behind)| behind > 0);
    let mut behind: Vec<_> = behind.map(|(key, behind)| (key.to_string(), *behind)).collect();
    sorting::sort(&mut behind);
    for (reader, behind) in behind {
        hasher.write_name(&reader);
        hasher.write_u64(behind);
    }
}

impl World {
    /// Every held value that is not transient, in an order that depends only on names.
    pub(crate) fn held(&self) -> Result<Vec<Held<Slice<'_>>>, Misuse> {
        let mut held = Vec::new();
        for (place, value) in self.resources.filled() {
            if place.owner.lasts_one_step() || self.registry.is_transient(place.id) {
                continue;
            }
            let entry = self.registry.entry(place.id, place.name)?.clone();
            let channel = value.downcast_ref::<Channel>();
            let values = channel.map(Channel::waiting).or_else(|| (entry.view)(value));
            held.push(Held {
                values: values.expect("a place holds its own type"),
                readership: channel.map(Channel::readership),
                owner: place.owner.clone(),
                watched_tick: place.writes.watched_tick(),
                entry,
            });
        }
        let mut labelled: Vec<_> = held.into_iter().map(|one| (one.label(), one)).collect();
        sorting::sort_by(&mut labelled, |a, b| a.0.cmp(&b.0));
        Ok(labelled.into_iter().map(|(_, one)| one).collect())
    }
}

impl<V> Held<V> {
    /// Says which one it is, in words that are the same in every process.
    pub fn label(&self) -> String {
        let name = &self.entry.name;
        match &self.owner {
            Owner::World => format!("resource {name}"),
            Owner::Events => format!("events {name}"),
            Owner::Mail | Owner::Claims => unreachable!("what lasts one step is not held"),
            Owner::System(key) => format!("{name} of {key}"),
        }
    }
}
