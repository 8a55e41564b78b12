//! Archetypes and sparse sets.

use std::{borrow::Cow, collections::BTreeSet, sync::Arc};

use ron::value::RawValue;

use super::Reader;
use crate::{
    Entity,
    columns::LooseValues,
    state::save::{SaveError, census::Census, decode::Encoded, fault::require, manifest},
    types::{component::Descriptor, registry::Entry},
};

/// It has exactly one value of the entry's type per entity of its table.
pub(in crate::state::save) struct Column<'a> {
    pub entry: Arc<Entry>,
    pub values: LooseValues<'a>,
    /// Empty, or two per row.
    pub ticks: Vec<u64>,
}

pub(in crate::state::save) struct Table<'a> {
    pub entities: Cow<'a, [Entity]>,
    /// Of distinct types.
    pub columns: Vec<Column<'a>>,
}

impl<'a> Reader<'_, 'a> {
    /// Each archetype's entities. No two share a slot.
    pub fn entities(
        &self,
        archetypes: &[manifest::Table<&'a RawValue>],
    ) -> Result<(Vec<Cow<'a, [Entity]>>, Census), SaveError> {
        let lists = archetypes.iter().map(|table| self.handles(table.entities));
        let lists = lists.collect::<Result<Vec<_>, _>>()?;
        let mut census = Census::for_count(lists.iter().map(|list| list.len()).sum())?;
        for (table, entities) in archetypes.iter().zip(&lists) {
            self.at(table.entities, || census.add_all(entities))?;
        }
        Ok((lists, census))
    }

    /// The entities of each sparse set, which must be in an archetype, and in the set once.
    pub fn sparse_entities(
        &self,
        sets: &[manifest::Table<&RawValue>],
        live: &Census,
    ) -> Result<Vec<Cow<'a, [Entity]>>, SaveError> {
        let mut seen = BTreeSet::new();
        let entities = |set: &manifest::Table<&RawValue>| {
            self.plain(set.entities, |entities| {
                require!(set.columns.len() == 1, "a sparse set has exactly one column");
                let name = self.entry(&set.columns[0].name)?.name.clone();
                require!(seen.insert(name.clone()), "`{name}` has two sparse sets");
                let mut holders = Census::for_count(entities.len())?;
                entities
                    .iter()
                    .try_for_each(|&entity| live.require(entity).and_then(|()| holders.add(entity)))
            })
        };
        sets.iter().map(entities).map(|list| list.map(Cow::Owned)).collect()
    }

    /// `sparse` says where the save has them, if that must match this world's settings.
    pub fn tables(
        &self,
        saved: &'a [manifest::Table<&RawValue>],
        entities: Vec<Cow<'a, [Entity]>>,
        sparse: Option<bool>,
        tick: u64,
    ) -> Result<Vec<Table<'a>>, SaveError> {
        let table = |(saved, entities): (&'a manifest::Table<&RawValue>, Cow<'a, [Entity]>)| {
            let mut columns: Vec<Column<'a>> = Vec::new();
            for column in &saved.columns {
                let name = &column.name;
                let (entry, descriptor) = self.at(column.values, || {
                    let (entry, descriptor) = self.component(name)?;
                    let is_new = columns.iter().all(|earlier| earlier.entry.name != entry.name);
                    require!(is_new, "a table has `{name}` twice");
                    let kind = |sparse| if sparse { "sparse" } else { "a table component" };
                    let here = descriptor.sparse_set.is_some();
                    require!(
                        sparse.is_none_or(|sparse| sparse == here),
                        "`{name}` is {} in the save but {} here; configure it as it was, or use \
                         `merge_scene`",
                        kind(!here),
                        kind(here)
                    );
                    Ok((entry, descriptor))
                })?;
                columns.push(self.column(column, entry, &descriptor, entities.len(), tick)?);
            }
            Ok(Table { entities, columns })
        };
        saved.iter().zip(entities).map(table).collect()
    }

    /// Exactly `rows` values of a component, which the file calls `name`.
    pub fn component_values<'f>(
        &self,
        (name, entry): (&str, &Entry),
        encoded: Encoded<'f>,
        version: u32,
        rows: usize,
    ) -> Result<LooseValues<'f>, SaveError> {
        let plain = entry.plain_type().filter(|_| version == entry.schema().version);
        let values = match encoded {
            Encoded::Bytes { bytes, count, size, .. }
                if let Some(plain) = plain.filter(|plain| plain.size() == size) =>
            {
                self.spend(count, size)?;
                LooseValues::over_bytes(plain, bytes, count)
            }
            encoded => {
                require!(
                    entry.value.id.is_some(),
                    "`{name}` is defined with another size here than in the save"
                );
                LooseValues::of_values(&entry.value, self.decode(entry, &encoded, version)?)
            }
        };
        let count = values.len();
        // Values that are refused go before the error is made, since their destructors may panic.
        (count == rows).then_some(values).ok_or_else(|| {
            SaveError::new(format_args!("`{name}` has {count} values for {rows} entities"))
        })
    }

    fn column(
        &self,
        saved: &'a manifest::Column<&RawValue>,
        entry: Arc<Entry>,
        descriptor: &Descriptor,
        rows: usize,
        tick: u64,
    ) -> Result<Column<'a>, SaveError> {
        let name = &saved.name;
        let mut values = self.at(saved.values, || {
            let encoded = self.encoded(&entry, saved.values, saved.version)?;
            self.component_values((name, &entry), encoded, saved.version, rows)
        })?;
        let numbers = |array: &Option<&RawValue>,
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
        values.disabled = disabled.into_iter().map(|row| row as usize).collect();
        Ok(Column { entry, values, ticks })
    }
}
