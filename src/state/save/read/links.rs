//! Relations, and the feeds of their changes.

use std::collections::BTreeSet;

use ron::value::RawValue;

use super::{Reader, state::readership};
use crate::{
    Entity, LinkChange, World,
    interactions::relations::{
        Kind, Network, RelationStore,
        graph::{PLAIN_WEIGHT, Pair, Pairs},
    },
    state::{
        parts::{LinkFeedsImage, LinksImage},
        save::{
            SaveError,
            census::Census,
            fault::require,
            manifest::{self, Role},
            parts::{ReadPart, Saved},
        },
    },
    types::memory,
};

/// The most memory that making `links` among the first `slots` takes, scratch included.
pub(in crate::state::save) fn link_bytes(links: usize, slots: usize) -> usize {
    const PER_LINK: usize = 192;
    const PER_SLOT: usize = 48;
    // Each end may be the first link among its neighbouring slots.
    const MOST_SLOTS_PER_LINK: usize = 256;
    let slots = slots.next_multiple_of(MOST_SLOTS_PER_LINK);
    let slots = slots.min(links.saturating_mul(MOST_SLOTS_PER_LINK));
    links.saturating_mul(PER_LINK).saturating_add(slots.saturating_mul(PER_SLOT))
}

impl ReadPart for LinksImage {
    type Loaded = Self;

    fn read(
        reader: &Reader<'_, '_>,
        saved: Saved<'_, '_>,
        live: &Census,
    ) -> Result<Self, SaveError> {
        let mut store = RelationStore::default();
        for links in saved.relations {
            let kind = reader.at(links.sources, || reader.relation(&links.name))?;
            reader.link(links, live, store.network_mut(kind))?;
        }
        Ok(Self(store.0.iter().map(|network| (network.kind, network.graph().clone())).collect()))
    }

    fn resolve(loaded: Self, _: &mut World) -> Self {
        loaded
    }

    fn merge(loaded: Self, world: &mut World) {
        for (kind, graph) in loaded.0 {
            let linked =
                world.change_network(kind, |own, handles| own.link_all(&graph.history(), handles));
            assert!(linked.is_ok(), "the links were checked, and join only new entities");
        }
    }
}

impl ReadPart for LinkFeedsImage {
    type Loaded = Self;

    fn read(reader: &Reader<'_, '_>, saved: Saved<'_, '_>, _: &Census) -> Result<Self, SaveError> {
        let (mut feeds, mut seen) = (Vec::new(), BTreeSet::new());
        for held in saved.held {
            let Role::LinkChanges(queue) = &held.role else { continue };
            let numbers: Vec<u64> = reader.plain(held.values, |_| Ok(()))?;
            let (kind, ..) = feeds.push_mut(reader.at(held.values, || {
                let (triples, rest) = numbers.as_chunks();
                let changes = triples.iter().map_while(|&triple| LinkChange::from_numbers(triple));
                let changes = memory::collect(triples.len(), changes)?;
                require!(
                    rest.is_empty() && changes.len() == triples.len(),
                    "change {} of `{}` is not a code from 0 to 2 and two entities",
                    changes.len(),
                    held.name
                );
                Ok((reader.relation(&held.name)?, changes, readership(queue, triples.len())?))
            })?);
            let name = reader.world.registry.relation_name(kind)?;
            reader.refuse_repeat(held, format!("changes of relation {name}"), &mut seen)?;
        }
        Ok(Self(feeds))
    }

    fn resolve(loaded: Self, _: &mut World) -> Self {
        loaded
    }

    fn merge(_: Self, _: &mut World) {}
}

impl Reader<'_, '_> {
    pub fn relation(&self, name: &str) -> Result<Kind, SaveError> {
        let known = || self.world.registry.relations();
        let found = known().find(|(known, _)| known == name).map(|&(_, kind)| kind);
        found.ok_or_else(|| {
            let names = known().map(|(name, _)| name.as_str());
            SaveError::unknown("relation", name, names, "call `register_relation` before loading")
        })
    }

    /// Adds the saved links to `network`, under the ids that their entities will have.
    fn link(
        &self,
        saved: &manifest::Links<&RawValue>,
        live: &Census,
        network: &mut Network,
    ) -> Result<(), SaveError> {
        let name = &saved.name;
        let all_live = |all: &[Entity]| all.iter().try_for_each(|&entity| live.require(entity));
        let sources = self.plain(saved.sources, all_live)?;
        let one_each = |count: usize, what: &str| {
            require!(
                count == sources.len(),
                "`{name}` has {} sources for {count} {what}",
                sources.len()
            );
            Ok(())
        };
        let targets = self.plain(saved.targets, |targets| {
            all_live(targets).and_then(|()| one_each(targets.len(), "targets"))
        })?;
        let check_weights = |weights: &[f32]| {
            require!(!weights.iter().any(|weight| weight.is_nan()), "a weight of `{name}` is NaN");
            one_each(weights.len(), "weights")
        };
        let weights =
            saved.weights.map(|weights| self.plain(weights, check_weights)).transpose()?;
        self.at(saved.targets, || {
            let slot = |saved| self.map.as_ref().map_or(saved, |map| map[&saved]).index();
            let highest = sources.iter().chain(&targets).map(|&entity| slot(entity)).max();
            memory::check_room(link_bytes(sources.len(), highest.unwrap_or(0) as usize + 1), 1)?;
            let mut pairs = Pairs::with_capacity(sources.len());
            pairs.extend((0..sources.len()).map(|at| Pair {
                source: slot(sources[at]),
                target: slot(targets[at]),
                weight: weights.as_ref().map_or(PLAIN_WEIGHT, |weights| weights[at]),
            }));
            if !network.kind.many_targets {
                let mut seen = Census::for_count(sources.len())?;
                for &source in &sources {
                    let is_first = network.graph().targets.of(slot(source)).is_empty()
                        && !seen.contains(source);
                    require!(is_first, "{source} has two targets, and `{name}` allows one");
                    seen.add(source)?;
                }
            }
            // The network has no feed, which is all that would ask for a handle.
            network.link_all(&pairs, &|_| Entity::DEAD).map_err(|at| {
                let (source, target) = (sources[at], targets[at]);
                SaveError::new(format_args!(
                    "linking {source} to {target} closes a cycle of `{name}`"
                ))
            })
        })
    }
}
