//! The part of a world that lies outside its tables.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use crate::{
    ComponentId, Entity, World,
    interactions::{events::Channel, relations::RelationStore},
    types::{
        component::{Owned, Slice, Values},
        error::Misuse,
        registry::Entry,
        sorting,
    },
    world::{Owner, StateKey, Switches},
};

/// Who reads a channel, apart from how its events happen to be numbered.
#[derive(Clone)]
pub(crate) struct Readership {
    /// `None` for the default.
    pub capacity: Option<usize>,
    /// How many of the waiting events the default capacity will spare at the end of this step.
    pub fresh: u64,
    /// How many events a new reader will have missed.
    pub lost: u64,
    /// Each reader and how far behind it is, missed events included.
    pub readers: Vec<(StateKey, u64)>,
}

impl Channel {
    /// The events that some reader has yet to see.
    pub fn waiting(&self) -> Slice<'_> {
        self.stored.as_slice().skip((self.first_unread() - self.first_stored) as usize)
    }

    pub fn readership(&self) -> Readership {
        let readers =
            self.readers.iter().map(|(key, next)| (key.clone(), self.end - next.load(Relaxed)));
        let fresh = match self.capacity {
            None => self.end - self.first_fresh.max(self.first_unread()),
            Some(_) => 0,
        };
        let lost = self.lost.load(Relaxed);
        Readership { capacity: self.capacity, fresh, lost, readers: readers.collect() }
    }

    pub fn rebuild(waiting: Box<dyn Values>, readership: Readership) -> Self {
        let Readership { capacity, fresh, lost, readers } = readership;
        let count = waiting.as_slice().len() as u64;
        let end = readers.iter().map(|&(_, behind)| behind).fold(count + lost, u64::max);
        let readers =
            readers.into_iter().map(|(key, behind)| (key, (end - behind).into())).collect();
        let first = end - count;
        let mut channel = Self {
            stored: waiting,
            first_stored: first,
            first_kept: first,
            end,
            capacity: None,
            first_fresh: end - fresh,
            lost: lost.into(),
            trim_at: 0,
            readers,
        };
        if let Some(capacity) = capacity {
            channel.set_capacity(capacity);
        }
        channel
    }
}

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

#[derive(Default)]
pub(crate) struct StateImage {
    pub held: Vec<Held<Box<dyn Values>>>,
    pub feeds: Vec<(ComponentId, Vec<Entity>, Readership)>,
    pub relations: RelationStore,
    pub switches: Switches,
}

impl StateImage {
    pub fn of(world: &World) -> Result<Self, Misuse> {
        let clone = |held: &Held<Slice<'_>>| Ok(held.with(held.entry.cloner()?(held.values)));
        let feed = |(&id, feed): (&ComponentId, &Channel)| {
            (id, feed.waiting().typed().to_vec(), feed.readership())
        };
        Ok(Self {
            held: world.held()?.iter().map(clone).collect::<Result<_, Misuse>>()?,
            feeds: world.observers.feeds.iter().map(feed).collect(),
            relations: world.relations.clone(),
            switches: world.switches.clone(),
        })
    }

    /// A copy for a world to take over.
    pub fn thaw(&self) -> Self {
        let clone = |held: &Held<Box<dyn Values>>| {
            held.with(held.entry.clone.expect("it was cloned before")(held.values.as_slice()))
        };
        Self {
            held: self.held.iter().map(clone).collect(),
            feeds: self.feeds.clone(),
            relations: self.relations.clone(),
            switches: self.switches.clone(),
        }
    }
}

impl World {
    /// Everything in the resource slots that is not transient, in an order that depends only on
    /// names.
    pub(crate) fn held(&self) -> Result<Vec<Held<Slice<'_>>>, Misuse> {
        let mut held = Vec::new();
        for (slot, value) in self.resources.filled() {
            if self.registry.is_transient(slot.id) {
                continue;
            }
            let entry = self.registry.entry(slot.id, slot.name)?.clone();
            let channel = value.downcast_ref::<Channel>();
            let values = channel.map(Channel::waiting).or_else(|| (entry.view)(value));
            held.push(Held {
                values: values.expect("a slot holds its own type"),
                readership: channel.map(Channel::readership),
                owner: slot.owner.clone(),
                entry,
            });
        }
        let mut labelled: Vec<_> = held.into_iter().map(|one| (one.label(), one)).collect();
        sorting::sort_by(&mut labelled, |a, b| a.0.cmp(&b.0));
        Ok(labelled.into_iter().map(|(_, one)| one).collect())
    }

    /// Ends a restore or a load: replaces the state, and makes every cache start afresh.
    pub(crate) fn install(&mut self, state: StateImage) {
        let old_values = self.resources.take_all(|slot| !self.registry.is_transient(slot.id));
        for Held { entry, owner, mut values, readership } in state.held {
            let Some(id) = entry.value.id else { continue };
            let slot = self.resources.erased_slot(id, entry.value.static_name(), owner);
            let new = match readership {
                Some(readership) => Some(Box::new(Channel::rebuild(values, readership)) as _),
                None => values.pop_boxed(),
            };
            let transient_here = std::mem::replace(self.resources.value_mut(slot), new);
            self.storage.panic.catch(|| drop(transient_here));
        }
        let feed = |(id, removed, readership): (_, Vec<Entity>, _)| {
            (id, Channel::rebuild(Box::new(Owned(removed)), readership))
        };
        self.observers.feeds = state.feeds.into_iter().map(feed).collect();
        self.relations = state.relations;
        self.replace_switches(state.switches);
        self.edges.clear();
        self.plans = Default::default();
        self.identity.epoch += 1;
        for old in old_values {
            self.storage.panic.catch(|| drop(old));
        }
        self.storage.panic.resume();
    }
}

impl<V> Held<V> {
    /// Says which one it is, in words that are the same in every process.
    pub fn label(&self) -> String {
        let name = &self.entry.name;
        match &self.owner {
            Owner::World => format!("resource {name}"),
            Owner::Events => format!("events {name}"),
            Owner::System(key) => format!("{name} of {key}"),
        }
    }
}
