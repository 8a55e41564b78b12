//! What a whole save has and a scene lacks: ids, ticks, resources, events and systems' state.

use std::{collections::BTreeSet, sync::Arc};

use ron::value::RawValue;

use super::Reader;
use crate::{
    Entity,
    interactions::events::DEFAULT_CAPACITY,
    state::{
        save::{
            SaveError,
            census::Census,
            fault::require,
            manifest,
            manifest::{Parameter, Queue, Role},
        },
        snapshot::state::{Held, Readership},
    },
    types::{component::Values, entity::Allocator, registry::Entry},
    world::{Owner, StateKey, Switches, SystemKey},
};

/// Ticks and event numbers stay far from overflow.
const LARGEST_COUNTER: u64 = 1 << 62;

pub(in crate::state::save) struct State {
    pub tick: u64,
    pub allocator: Allocator,
    pub tracked: Vec<Arc<Entry>>,
    pub switches: Switches,
    pub held: Vec<Held<Box<dyn Values>>>,
    pub feeds: Vec<(Arc<Entry>, Vec<Entity>, Readership)>,
}

impl Reader<'_, '_> {
    pub fn state(
        &self,
        saved: &manifest::State<&RawValue>,
        mut slots: Census,
    ) -> Result<State, SaveError> {
        require!(
            (1..LARGEST_COUNTER).contains(&saved.tick),
            "the tick {} is out of range",
            saved.tick
        );
        let free = self.plain(saved.free, |free| {
            let retired =
                saved.retired.iter().map(|&index| Entity::new(index, std::num::NonZeroU32::MAX));
            free.iter().copied().chain(retired).try_for_each(|entity| slots.add(entity))?;
            slots.require_dense()
        })?;
        let systems = saved.implied_systems().chain(saved.systems.iter().map(String::as_str));
        let mut state = State {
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
            switches: Switches {
                off: saved.switched_off.iter().map(|name| name.as_str().into()).collect(),
                known: systems.map(Into::into).collect(),
            },
            held: Vec::new(),
            feeds: Vec::new(),
        };
        let mut seen = BTreeSet::new();
        for held in &saved.held {
            let label = if let Role::Removals(queue) = &held.role {
                let entry = self.at(held.values, || Ok(self.component(&held.name)?.0))?;
                let removed: Vec<Entity> = self.plain(held.values, |_| Ok(()))?;
                let readers = self.at(held.values, || readership(queue, removed.len()))?;
                let label = format!("removals of {}", entry.name);
                state.feeds.push((entry, removed, readers));
                label
            } else {
                state.held.push_mut(self.at(held.values, || self.held(held))?).label()
            };
            self.at(held.values, || {
                require!(seen.insert(label.clone()), "the save has the {label} twice");
                Ok(())
            })?;
        }
        Ok(state)
    }

    fn held(&self, saved: &manifest::Held<&RawValue>) -> Result<Held<Box<dyn Values>>, SaveError> {
        let entry = self.entry(&saved.name)?;
        let values = self.decode(
            &entry,
            &self.encoded(&entry, saved.values, saved.version)?,
            saved.version,
        )?;
        let count = values.as_slice().len();
        let (owner, readership) = match &saved.role {
            Role::Resource => (Owner::World, None),
            Role::Local(parameter) => (Owner::System(state_key(parameter)), None),
            Role::Events(queue) | Role::Removals(queue) => {
                (Owner::Events, Some(readership(queue, count)?))
            }
        };
        require!(
            readership.is_some() || count == 1,
            "`{}` has {count} values, not one",
            saved.name
        );
        Ok(Held { entry, owner, values, readership })
    }
}

fn state_key(parameter: &Parameter) -> StateKey {
    let (schedule, system) = (parameter.schedule.as_str().into(), parameter.system.as_str().into());
    StateKey { system: SystemKey { schedule, system, unnamed: None }, parameter: parameter.index }
}

fn readership(queue: &Queue, waiting: usize) -> Result<Readership, SaveError> {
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
