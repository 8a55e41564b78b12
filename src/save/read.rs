//! From a manifest to checked, decoded contents. Nothing here changes the world.

use std::{borrow::Cow, cell::Cell, collections::BTreeSet, sync::Arc};

use super::{
    SaveError,
    array::{ArrayReader, Plain},
    census::Census,
    fault::require,
    manifest::{self, Parameter, Queue, Role},
    schema::{self, Allowance, Encoded, TOO_LARGE},
};
use crate::{
    Entity, World,
    component::{Descriptor, Values},
    entity::Allocator,
    registry::Entry,
    relations::RelationStore,
    snapshot::state::{Held, Readership},
    world::{Owner, StateKey, SystemKey},
};

/// Ticks and event numbers stay far from overflow.
const LARGEST_COUNTER: u64 = 1 << 62;

pub(super) enum ColumnValues<'a> {
    /// Of a type for which any bytes are a value. They may be unaligned.
    Bytes(Cow<'a, [u8]>),
    Owned(Box<dyn Values>),
}

/// It has exactly one value of the entry's type per entity of its table.
pub(super) struct Column<'a> {
    pub entry: Arc<Entry>,
    pub values: ColumnValues<'a>,
    pub disabled: Vec<usize>,
    /// Empty, or two per row.
    pub ticks: Vec<u64>,
}

pub(super) struct Table<'a> {
    pub entities: Vec<Entity>,
    /// Of distinct types.
    pub columns: Vec<Column<'a>>,
}

pub(super) struct State {
    pub tick: u64,
    pub allocator: Allocator,
    pub tracked: Vec<Arc<Entry>>,
    pub switched_off: BTreeSet<Arc<str>>,
    pub held: Vec<Held<Box<dyn Values>>>,
    pub feeds: Vec<(Arc<Entry>, Vec<Entity>, Readership)>,
}

pub(super) struct Reader<'w, 'a, R> {
    pub world: &'w World,
    pub arrays: &'a R,
    pub allowance: Cell<Allowance>,
}

impl<'a, 'f, R: ArrayReader<'f>> Reader<'_, 'a, R> {
    /// Gives an error about `array` its place in the file.
    fn at<T>(
        &self,
        array: &R::Array,
        read: impl FnOnce() -> Result<T, SaveError>,
    ) -> Result<T, SaveError> {
        read().map_err(|error| SaveError {
            position: self.arrays.locate(array, error.position),
            ..error
        })
    }

    fn spend(&self, count: usize, size: usize) -> Result<(), SaveError> {
        let allowance = self.allowance.get();
        require!(count <= allowance.most_of_size(size), "{TOO_LARGE}");
        self.allowance.set(Allowance { bytes: allowance.bytes - count * size.max(1), ..allowance });
        Ok(())
    }

    fn plain<T: Plain>(
        &self,
        array: &R::Array,
        check: impl FnOnce(&[T]) -> Result<(), SaveError>,
    ) -> Result<Vec<T>, SaveError> {
        self.at(array, || {
            let values = match self.arrays.encoded(array)? {
                raw @ Encoded::Bytes { .. } => T::from_bytes(&raw, self.allowance.get())?,
                other => schema::decode_serde(&other, self.allowance.get())?,
            };
            self.spend(values.len(), size_of::<T>())?;
            check(&values).map(|()| values)
        })
    }

    fn decode(
        &self,
        entry: &Entry,
        encoded: &Encoded<'_>,
        version: u32,
    ) -> Result<Box<dyn Values>, SaveError> {
        let values = entry.decode(encoded, version, self.allowance.get())?;
        self.spend(values.as_slice().len(), entry.value.layout.size())?;
        Ok(values)
    }

    fn entry(&self, name: &str) -> Result<Arc<Entry>, SaveError> {
        let world = self.world;
        if let Some(id) = world.catalog.id_named(name) {
            return Ok(world.entry_of(id)?);
        }
        let fix = "register a type under that name before loading, or give it as an `alias`";
        world
            .registry
            .named(name)
            .cloned()
            .ok_or_else(|| SaveError::unknown("type", name, world.registry.names(), fix))
    }

    /// The entry of a component, and how this world stores it or would.
    fn component(&self, name: &str) -> Result<(Arc<Entry>, Descriptor), SaveError> {
        let (entry, catalog) = (self.entry(name)?, &self.world.catalog);
        entry.value.check_spelling()?;
        let known = catalog.find(&entry.value).map(|id| catalog[id].clone());
        let descriptor = known.unwrap_or_else(|| catalog.default_descriptor(&entry.value));
        Ok((entry, descriptor))
    }

    /// Each archetype's entities. No two share a slot.
    pub fn entities(
        &self,
        archetypes: &[manifest::Table<R::Array>],
    ) -> Result<(Vec<Vec<Entity>>, Census), SaveError> {
        let lists = archetypes.iter().map(|table| self.plain(&table.entities, |_| Ok(())));
        let lists = lists.collect::<Result<Vec<_>, _>>()?;
        let mut census = Census::for_count(lists.iter().map(Vec::len).sum());
        for (table, entities) in archetypes.iter().zip(&lists) {
            self.at(&table.entities, || {
                entities.iter().try_for_each(|&entity| census.add(entity))
            })?;
        }
        Ok((lists, census))
    }

    /// The entities of each sparse set, which must be in an archetype, and in the set once.
    pub fn sparse_entities(
        &self,
        sets: &[manifest::Table<R::Array>],
        live: &Census,
    ) -> Result<Vec<Vec<Entity>>, SaveError> {
        let mut seen = BTreeSet::new();
        let entities = |set: &manifest::Table<R::Array>| {
            self.plain(&set.entities, |entities| {
                require!(set.columns.len() == 1, "a sparse set has exactly one column");
                let name = self.entry(&set.columns[0].name)?.name.clone();
                require!(seen.insert(name.clone()), "`{name}` has two sparse sets");
                let mut holders = Census::for_count(entities.len());
                entities
                    .iter()
                    .try_for_each(|&entity| live.require(entity).and_then(|()| holders.add(entity)))
            })
        };
        sets.iter().map(entities).collect()
    }

    /// `sparse` says where the save has them, if that must match this world's settings.
    pub fn tables(
        &self,
        saved: &'a [manifest::Table<R::Array>],
        entities: Vec<Vec<Entity>>,
        sparse: Option<bool>,
        tick: u64,
    ) -> Result<Vec<Table<'a>>, SaveError> {
        let table = |(saved, entities): (&'a manifest::Table<R::Array>, Vec<Entity>)| {
            let mut columns: Vec<Column<'a>> = Vec::new();
            for column in &saved.columns {
                let name = &column.name;
                let (entry, descriptor) = self.at(&column.values, || {
                    let (entry, descriptor) = self.component(name)?;
                    require!(columns.iter().all(|earlier| earlier.entry.name != entry.name), "a table has `{name}` twice");
                    let kind = |sparse| if sparse { "sparse" } else { "a table component" };
                    let here = descriptor.sparse_set.is_some();
                    require!(sparse.is_none_or(|sparse| sparse == here), "`{name}` is {} in the save but {} here; configure it as it was, or use `merge_scene`", kind(!here), kind(here));
                    Ok((entry, descriptor))
                })?;
                columns.push(self.column(column, entry, &descriptor, entities.len(), tick)?);
            }
            Ok(Table { entities, columns })
        };
        saved.iter().zip(entities).map(table).collect()
    }

    fn column(
        &self,
        saved: &'a manifest::Column<R::Array>,
        entry: Arc<Entry>,
        descriptor: &Descriptor,
        rows: usize,
        tick: u64,
    ) -> Result<Column<'a>, SaveError> {
        let name = &saved.name;
        let values = self.at(&saved.values, || {
            let as_it_is = entry.bytes.is_some() && saved.version == entry.schema.version;
            let (values, count) = match self.arrays.encoded(&saved.values)? {
                Encoded::Bytes { bytes, count, size }
                    if as_it_is && size == entry.value.layout.size() =>
                {
                    self.spend(count, size)?;
                    (ColumnValues::Bytes(bytes), count)
                }
                encoded => {
                    require!(
                        entry.value.id.is_some(),
                        "`{name}` is defined with another size here than in the save"
                    );
                    let values = self.decode(&entry, &encoded, saved.version)?;
                    let count = values.as_slice().len();
                    (ColumnValues::Owned(values), count)
                }
            };
            require!(count == rows, "`{name}` has {count} values for {rows} entities");
            Ok(values)
        })?;
        let numbers = |array: &Option<R::Array>,
                       check: &dyn Fn(&[u64]) -> Result<(), SaveError>| {
            array.as_ref().map_or(Ok(Vec::new()), |array| self.plain(array, check))
        };
        let disabled = numbers(&saved.disabled, &|off| {
            require!(
                descriptor.switchable,
                "`{name}` has disabled rows; configure it as `switchable` before loading"
            );
            require!(
                off.iter().all(|&row| row < rows as u64),
                "`{name}` disables a row beyond its {rows}"
            );
            Ok(())
        })?;
        let ticks = numbers(&saved.ticks, &|ticks| {
            require!(
                ticks.len() == 2 * rows,
                "`{name}` has {} ticks for {rows} entities",
                ticks.len()
            );
            require!(
                ticks.chunks(2).all(|pair| pair[0] <= pair[1] && pair[1] <= tick),
                "`{name}` has ticks out of order"
            );
            Ok(())
        })?;
        Ok(Column {
            entry,
            values,
            disabled: disabled.into_iter().map(|row| row as usize).collect(),
            ticks,
        })
    }

    /// Adds the saved links to `store`, with each end passed through `map`.
    pub fn link(
        &self,
        saved: &[manifest::Links<R::Array>],
        live: &Census,
        map: impl Fn(Entity) -> Entity,
        store: &mut RelationStore,
    ) -> Result<(), SaveError> {
        for manifest::Links { name, sources, targets } in saved {
            let known = || self.world.registry.relations();
            let kind = self.at(sources, || {
                let unknown = || {
                    SaveError::unknown(
                        "relation",
                        name,
                        known().map(|(name, _)| name.as_str()),
                        "call `register_relation` before loading",
                    )
                };
                known().find(|(known, _)| known == name).ok_or_else(unknown)
            })?;
            let kind = store.kind_mut(kind.1.id, || kind.1.clone());
            let all_live =
                |entities: &[Entity]| entities.iter().try_for_each(|&entity| live.require(entity));
            let sources = self.plain(sources, all_live)?;
            self.plain(targets, |targets| {
                all_live(targets)?;
                require!(
                    sources.len() == targets.len(),
                    "`{name}` has {} sources for {} targets",
                    sources.len(),
                    targets.len()
                );
                for (&source, &target) in sources.iter().zip(targets) {
                    let has_room =
                        kind.many_targets || kind.graph.targets.of(map(source)).next().is_none();
                    require!(has_room, "{source} has two targets, and `{name}` allows one");
                    require!(
                        kind.link(map(source), map(target)),
                        "linking {source} to {target} closes a cycle of `{name}`"
                    );
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    pub fn state(
        &self,
        saved: &manifest::State<R::Array>,
        mut slots: Census,
    ) -> Result<State, SaveError> {
        require!(
            (1..LARGEST_COUNTER).contains(&saved.tick),
            "the tick {} is out of range",
            saved.tick
        );
        let free = self.plain(&saved.free, |free| {
            let retired =
                saved.retired.iter().map(|&index| Entity::new(index, std::num::NonZeroU32::MAX));
            free.iter().copied().chain(retired).try_for_each(|entity| slots.add(entity))?;
            slots.require_dense()
        })?;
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
            switched_off: saved.switched_off.iter().map(|name| name.as_str().into()).collect(),
            held: Vec::new(),
            feeds: Vec::new(),
        };
        let mut seen = BTreeSet::new();
        for held in &saved.held {
            let label = if let Role::Removals(queue) = &held.role {
                let (entry, readers) = self
                    .at(&held.values, || Ok((self.component(&held.name)?.0, readership(queue)?)))?;
                let label = format!("removals of {}", entry.name);
                state.feeds.push((entry, self.plain(&held.values, |_| Ok(()))?, readers));
                label
            } else {
                state.held.push_mut(self.at(&held.values, || self.held(held))?).label()
            };
            self.at(&held.values, || {
                require!(seen.insert(label.clone()), "the save has the {label} twice");
                Ok(())
            })?;
        }
        Ok(state)
    }

    fn held(&self, saved: &manifest::Held<R::Array>) -> Result<Held<Box<dyn Values>>, SaveError> {
        let entry = self.entry(&saved.name)?;
        let values = self.decode(&entry, &self.arrays.encoded(&saved.values)?, saved.version)?;
        let (owner, readership) = match &saved.role {
            Role::Resource => (Owner::World, None),
            Role::Local(parameter) => (Owner::System(state_key(parameter)), None),
            Role::Events(queue) | Role::Removals(queue) => {
                (Owner::Events, Some(readership(queue)?))
            }
        };
        let count = values.as_slice().len();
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

fn readership(queue: &Queue) -> Result<Readership, SaveError> {
    require!(
        queue.readers.iter().all(|&(_, behind)| behind < LARGEST_COUNTER),
        "a reader is impossibly far behind"
    );
    Ok(Readership {
        capacity: usize::try_from(queue.capacity).unwrap_or(usize::MAX),
        readers: queue
            .readers
            .iter()
            .map(|(reader, behind)| (state_key(reader), *behind))
            .collect(),
    })
}
