//! What a whole save has and a scene lacks: ids, ticks, resources, events and systems' state.

use std::{collections::BTreeSet, sync::Arc};

use ron::value::RawValue;

use super::Reader;
use crate::{
    Entity, World,
    interactions::events::{DEFAULT_CAPACITY, Readership},
    state::{
        parts::{FeedsImage, Held, HeldCopy, HeldImage, SystemsImage},
        save::{
            SaveError,
            census::Census,
            fault::require,
            manifest,
            manifest::{Parameter, Queue, Role, implied_systems},
            parts::{LoadedParts, ReadPart, Saved},
        },
    },
    types::{entity::Allocator, error::OrRaise, registry::Entry},
    world::{Owner, StateKey, SystemKey},
};

/// Ticks and event numbers stay far from overflow.
const LARGEST_COUNTER: u64 = 1 << 62;

pub(in crate::state::save) struct State {
    pub tick: u64,
    pub allocator: Allocator,
    pub tracked: Vec<Arc<Entry>>,
    pub parts: LoadedParts,
}

impl Reader<'_, '_> {
    /// The free ids. It comes before links are read, whose memory follows the highest live index.
    pub fn free(
        &self,
        saved: &manifest::State<&RawValue>,
        live: &Census,
    ) -> Result<Vec<Entity>, SaveError> {
        self.plain(saved.free, |free| live.require_dense(free.len() + saved.retired.len()))
    }

    pub fn state(
        &self,
        saved: &manifest::State<&RawValue>,
        free: Vec<Entity>,
        mut slots: Census,
        parts: LoadedParts,
    ) -> Result<State, SaveError> {
        require!(
            (1..LARGEST_COUNTER).contains(&saved.tick),
            "the tick {} is out of range",
            saved.tick
        );
        self.at(saved.free, || {
            let retired =
                saved.retired.iter().map(|&index| Entity::new(index, std::num::NonZeroU32::MAX));
            free.iter().copied().chain(retired).try_for_each(|entity| slots.add(entity))?;
            slots.require_dense(0)
        })?;
        Ok(State {
            tick: saved.tick,
            allocator: Allocator {
                free,
                slots: slots.count as u32,
                retired: saved.retired.clone(),
                reserved: Vec::new(),
            },
            tracked: saved
                .tracked
                .iter()
                .map(|name| Ok(self.component(name)?.0))
                .collect::<Result<_, SaveError>>()?,
            parts,
        })
    }

    pub(super) fn refuse_repeat(
        &self,
        saved: &manifest::Held<&RawValue>,
        label: String,
        seen: &mut BTreeSet<String>,
    ) -> Result<(), SaveError> {
        self.at(saved.values, || {
            require!(seen.insert(label.clone()), "the save has the {label} twice");
            Ok(())
        })
    }

    fn held(&self, saved: &manifest::Held<&RawValue>) -> Result<Held<HeldCopy>, SaveError> {
        let entry = self.rust_entry(&saved.name)?;
        let values = self.decode(
            &entry,
            &self.encoded(&entry, saved.values, saved.version)?,
            saved.version,
        )?;
        let count = values.as_slice().len();
        let (owner, readership) = match &saved.role {
            Role::Resource => (Owner::World, None),
            Role::Local(parameter) => (Owner::System(state_key(parameter)), None),
            Role::Events(queue) | Role::Removals(queue) | Role::LinkChanges(queue) => {
                (Owner::Events, Some(readership(queue, count)?))
            }
        };
        require!(
            readership.is_some() || count == 1,
            "`{}` has {count} values, not one",
            saved.name
        );
        let watched_tick = (saved.changed > 0).then_some(saved.changed);
        Ok(Held { entry, owner, values: HeldCopy::own(values), readership, watched_tick })
    }
}

impl ReadPart for HeldImage {
    type Loaded = Self;

    fn read(
        reader: &Reader<'_, '_>,
        saved: Saved<'_, '_>,
        _: &Census,
    ) -> Result<Self::Loaded, SaveError> {
        let (mut all, mut seen) = (Vec::new(), BTreeSet::new());
        let is_feed = |role: &Role| matches!(role, Role::Removals(_) | Role::LinkChanges(_));
        for held in saved.held.iter().filter(|held| !is_feed(&held.role)) {
            let label = all.push_mut(reader.at(held.values, || reader.held(held))?).label();
            reader.refuse_repeat(held, label, &mut seen)?;
        }
        Ok(Self(all))
    }

    fn resolve(loaded: Self::Loaded, _: &mut World) -> Self {
        loaded
    }

    fn merge(_: Self::Loaded, _: &mut World) {}
}

impl ReadPart for FeedsImage {
    type Loaded = Vec<(Arc<Entry>, Vec<Entity>, Readership)>;

    fn read(
        reader: &Reader<'_, '_>,
        saved: Saved<'_, '_>,
        _: &Census,
    ) -> Result<Self::Loaded, SaveError> {
        let (mut feeds, mut seen) = (Vec::new(), BTreeSet::new());
        for held in saved.held {
            let Role::Removals(queue) = &held.role else { continue };
            let entry = reader.at(held.values, || Ok(reader.component(&held.name)?.0))?;
            let removed: Vec<Entity> = reader.plain(held.values, |_| Ok(()))?;
            let readers = reader.at(held.values, || readership(queue, removed.len()))?;
            reader.refuse_repeat(held, format!("removals of {}", entry.name), &mut seen)?;
            feeds.push((entry, removed, readers));
        }
        Ok(feeds)
    }

    fn resolve(loaded: Self::Loaded, world: &mut World) -> Self {
        let feeds = loaded.into_iter().map(|(entry, removed, readers)| {
            (world.meet(&entry.value).or_raise(), removed, readers)
        });
        Self(feeds.collect())
    }

    fn merge(_: Self::Loaded, _: &mut World) {}
}

impl ReadPart for SystemsImage {
    type Loaded = Self;

    fn read(
        _: &Reader<'_, '_>,
        saved: Saved<'_, '_>,
        _: &Census,
    ) -> Result<Self::Loaded, SaveError> {
        let implied = implied_systems(saved.switched_off, saved.held);
        Ok(Self {
            disabled: saved.switched_off.iter().map(|name| name.as_str().into()).collect(),
            known: implied
                .chain(saved.systems.iter().map(String::as_str))
                .map(Into::into)
                .collect(),
        })
    }

    fn resolve(loaded: Self::Loaded, _: &mut World) -> Self {
        loaded
    }

    fn merge(_: Self::Loaded, _: &mut World) {}
}

fn state_key(parameter: &Parameter) -> StateKey {
    let (schedule, system) = (parameter.schedule.as_str().into(), parameter.system.as_str().into());
    StateKey { system: SystemKey { schedule, system, unnamed: None }, parameter: parameter.index }
}

pub(super) fn readership(queue: &Queue, waiting: usize) -> Result<Readership, SaveError> {
    require!(
        queue.fresh <= waiting as u64,
        "{} events are `fresh`, but only {waiting} are waiting",
        queue.fresh
    );
    require!(queue.lost < LARGEST_COUNTER, "impossibly many events are `lost`");
    require!(
        queue.readers.iter().all(|&(_, behind)| behind < LARGEST_COUNTER),
        "a reader is impossibly far behind"
    );
    let mut seen = BTreeSet::new();
    for (Parameter { schedule, system, index }, _) in &queue.readers {
        require!(seen.insert((schedule, system, index)), "`{system}` is listed twice as a reader");
    }
    let capacity = usize::try_from(queue.capacity).unwrap_or(usize::MAX);
    Ok(Readership {
        capacity: (queue.capacity_is_set || capacity != DEFAULT_CAPACITY).then_some(capacity),
        fresh: queue.fresh,
        lost: queue.lost,
        readers: queue
            .readers
            .iter()
            .map(|(reader, behind)| (state_key(reader), *behind))
            .collect(),
    })
}
