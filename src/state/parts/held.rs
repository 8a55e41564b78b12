//! Resources, the state of systems, and unread events, as a part of the state.

use std::{any::TypeId, hash::Hasher, sync::Arc};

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
        registry::{Entry, StableHasher},
        sorting,
    },
    world::{Attachment, Owner},
};

/// A resource, a system's state or a channel, with its values as `V`.
pub(crate) struct Held<V> {
    pub entry: Arc<Entry>,
    pub owner: Owner,
    /// One value, or a channel's waiting events.
    pub values: V,
    /// Present for a channel.
    pub readership: Option<Readership>,
}

impl<V> Held<V> {
    fn with<W>(&self, values: W) -> Held<W> {
        Held {
            entry: self.entry.clone(),
            owner: self.owner.clone(),
            values,
            readership: self.readership.clone(),
        }
    }
}

pub(crate) struct HeldImage(pub Vec<Held<Box<dyn Values>>>);

impl Part for HeldImage {
    // Mail and claims are never copied: a world that has any waiting is refused.
    const ATTACHMENTS: &[usize] = &[EventQueues::INDEX, Postboxes::INDEX];

    fn capture(world: &World) -> Result<Self, Misuse> {
        world.check_no_post()?;
        world.check_no_lent_local()?;
        let clone = |held: &Held<Slice<'_>>| Ok(held.with(held.entry.cloner()?(held.values)));
        world.held()?.iter().map(clone).collect::<Result<_, Misuse>>().map(Self)
    }

    fn duplicate(&self) -> Self {
        let clone = |held: &Held<Box<dyn Values>>| {
            held.with(held.entry.clone.expect("it was cloned before")(held.values.as_slice()))
        };
        Self(self.0.iter().map(clone).collect())
    }

    fn install(self, world: &mut World) {
        let old_values = world.resources.take_all(|place| {
            place.owner.lasts_one_step() || !world.registry.is_transient(place.id)
        });
        for Held { entry, owner, mut values, readership } in self.0 {
            if entry.value.id.is_none() {
                continue;
            }
            let place = world.resources.place_for(&entry, &*values, owner);
            let new = match readership {
                Some(readership) => {
                    world.attachments.get_or_default::<EventQueues>().note(place);
                    Some(Box::new(Channel::rebuild(values, readership)) as _)
                }
                None => values.pop_boxed(),
            };
            let transient_here = std::mem::replace(world.resources.value_mut(place), new);
            world.storage.held_panic().catch(|| drop(transient_here));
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
