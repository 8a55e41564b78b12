//! The reference model: what the documentation promises, in plain maps, one entity at a time.
//! Of the engine it uses only the `Entity` handle.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use shoal_ecs::Entity;

use super::{
    components::Kind,
    feeds::{Feed, Topic},
    links::{Link, Links},
    setup::{Hook, HookCall, Reaction, Setup},
};

#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub number: u32,
    pub added: u64,
    pub changed: u64,
    pub enabled: bool,
}

/// The kinds and numbers of a bundle, in its order.
pub type Parts = Vec<(Kind, u32)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Cycle,
    Dead,
    Missing,
    NotANumber,
    NoMatch,
    NotSingle,
    Repeated,
}

#[derive(Clone, Copy, Debug)]
pub enum Test {
    With(Kind),
    Without(Kind),
    Changed(Kind),
    Added(Kind),
    Enabled(Kind),
    Disabled(Kind),
    All(&'static [Test]),
    Any(&'static [Test]),
}

impl Test {
    /// The kinds that every match has.
    fn required(self) -> Vec<Kind> {
        match self {
            Self::Without(_) | Self::Any(_) => Vec::new(),
            Self::All(parts) => parts.iter().flat_map(|part| part.required()).collect(),
            Self::With(kind) | Self::Changed(kind) | Self::Added(kind) => vec![kind],
            Self::Enabled(kind) | Self::Disabled(kind) => vec![kind],
        }
    }

    /// The kinds whose ticks it reads.
    pub fn tracked(self) -> Vec<Kind> {
        match self {
            Self::Changed(kind) | Self::Added(kind) => vec![kind],
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(|p| p.tracked()).collect(),
            _ => Vec::new(),
        }
    }

    fn passes(self, values: &BTreeMap<Kind, Value>, since: u64) -> bool {
        match self {
            Self::With(kind) => values.contains_key(&kind),
            Self::Without(kind) => !values.contains_key(&kind),
            Self::Changed(kind) => values.get(&kind).is_some_and(|value| value.changed > since),
            Self::Added(kind) => values.get(&kind).is_some_and(|value| value.added > since),
            Self::Enabled(kind) => values.get(&kind).is_some_and(|value| value.enabled),
            Self::Disabled(kind) => values.get(&kind).is_some_and(|value| !value.enabled),
            Self::All(parts) => parts.iter().all(|part| part.passes(values, since)),
            Self::Any(parts) => parts.iter().any(|part| part.passes(values, since)),
        }
    }
}

#[derive(Clone)]
pub struct Reference {
    pub setup: Setup,
    pub entities: BTreeMap<Entity, BTreeMap<Kind, Value>>,
    /// Each archetype's kinds and rows, in order of creation.
    archetypes: Vec<(Vec<Kind>, Vec<Entity>)>,
    sparse_rows: BTreeMap<Kind, Vec<Entity>>,
    /// Every handle that was despawned or rolled back, oldest first.
    pub dead: Vec<Entity>,
    /// Despawned handles whose slots are still free.
    free: Vec<Entity>,
    slots: u64,
    pub links: Links,
    #[cfg(feature = "prefab")]
    pub prefabs: super::prefabs::Library,
    /// Removals are recorded only once their feed is here.
    pub feeds: BTreeMap<Topic, Feed>,
    pub now: u64,
    pub tracked: BTreeSet<Kind>,
    pub hook_calls: Vec<HookCall>,
    queued: VecDeque<(Reaction, Entity)>,
    /// Whether the current operation must end in a panic.
    pub panics: bool,
}

impl Reference {
    pub fn new(setup: &Setup) -> Self {
        Self {
            setup: setup.clone(),
            entities: BTreeMap::new(),
            archetypes: vec![(Vec::new(), Vec::new())],
            sparse_rows: BTreeMap::new(),
            dead: Vec::new(),
            free: Vec::new(),
            slots: 0,
            links: Links::default(),
            #[cfg(feature = "prefab")]
            prefabs: Default::default(),
            feeds: BTreeMap::new(),
            now: 1,
            tracked: Kind::ALL.into_iter().filter(|&kind| setup.of(kind).tracked).collect(),
            hook_calls: Vec::new(),
            queued: VecDeque::new(),
            panics: false,
        }
    }

    pub fn is_alive(&self, entity: Entity) -> bool {
        self.entities.contains_key(&entity)
    }

    pub fn value(&mut self, entity: Entity, kind: Kind) -> Result<&mut Value, Refusal> {
        self.entities.get_mut(&entity).ok_or(Refusal::Dead)?.get_mut(&kind).ok_or(Refusal::Missing)
    }

    /// The entities that pass every test, in iteration order.
    pub fn select(&self, tests: &[Test], since: u64) -> Vec<Entity> {
        let mut required = tests.iter().flat_map(|test| test.required());
        let mut rows = match required.find(|&kind| self.setup.of(kind).sparse) {
            Some(kind) => self.sparse_rows.get(&kind).cloned().unwrap_or_default(),
            None => self.archetypes.iter().flat_map(|(_, rows)| rows).copied().collect(),
        };
        rows.retain(|entity| tests.iter().all(|test| test.passes(&self.entities[entity], since)));
        rows
    }

    pub fn checkpoint(&mut self) -> u64 {
        self.now += 1;
        self.now - 1
    }

    pub fn track(&mut self, kind: Kind) {
        if self.tracked.insert(kind) {
            for value in self.entities.values_mut().filter_map(|values| values.get_mut(&kind)) {
                (value.added, value.changed) = (self.now, self.now);
            }
        }
    }

    pub fn spawn(&mut self, parts: &Parts) -> Entity {
        const GENERATION: u64 = 1 << 32;
        let bits = self.free.pop().map(Entity::to_bits).unwrap_or_else(|| {
            self.slots += 1;
            self.slots - 1
        });
        let entity = Entity::from_bits(bits + GENERATION).unwrap();
        self.entities.insert(entity, BTreeMap::new());
        self.archetypes[0].1.push(entity);
        self.edit(entity, &[], parts);
        entity
    }

    /// Ends a live entity and hands over its values.
    pub fn take(&mut self, entity: Entity) -> Parts {
        let kinds: Vec<_> = self.entities[&entity].keys().copied().collect();
        let parts = self.edit(entity, &kinds, &Parts::new());
        swap_remove(&mut self.archetypes[0].1, entity);
        self.entities.remove(&entity);
        self.links.cut(entity);
        self.free.push(entity);
        self.dead.push(entity);
        parts
    }

    pub fn despawn(&mut self, entity: Entity) -> Result<(), Refusal> {
        self.entities.get(&entity).ok_or(Refusal::Dead)?;
        let mut doomed = VecDeque::from([entity]);
        while let Some(entity) = doomed.pop_front() {
            if self.is_alive(entity) {
                doomed.extend(self.links.dependants(entity));
                let parts = self.take(entity);
                self.drop_parts(&parts);
            }
        }
        Ok(())
    }

    pub fn write(&mut self, entity: Entity, kind: Kind, number: u32) -> Result<(), Refusal> {
        let now = self.now;
        self.value(entity, kind).map(|value| (value.number, value.changed) = (number, now))
    }

    /// In each archetype, the holders of `kind` trade places among themselves.
    pub fn sort(&mut self, kind: Kind, key: impl Fn(u32) -> u32) {
        let key = |entity: &Entity| Some(key(self.entities[entity].get(&kind)?.number));
        for (_, rows) in &mut self.archetypes {
            let mut holders: Vec<_> =
                rows.iter().copied().filter(|row| key(row).is_some()).collect();
            holders.sort_by_key(key);
            let places = rows.iter_mut().filter(|row| key(row).is_some());
            places.zip(holders).for_each(|(place, holder)| *place = holder);
        }
    }

    pub fn link(&mut self, link: Link, source: Entity, target: Entity) -> Result<(), Refusal> {
        self.link_weighing(link, source, target, 1.0)
    }

    pub fn link_weighing(
        &mut self,
        link: Link,
        source: Entity,
        target: Entity,
        weight: f32,
    ) -> Result<(), Refusal> {
        if !self.is_alive(source) || !self.is_alive(target) {
            return Err(Refusal::Dead);
        }
        if weight.is_nan() {
            return Err(Refusal::NotANumber);
        }
        self.links.link(link, source, target, weight).then_some(()).ok_or(Refusal::Cycle)
    }

    /// The end of a schedule's run, which a panic cuts short.
    pub fn end_step(&mut self) {
        for kind in Kind::ALL {
            if self.setup.of(kind).one_frame && !self.panics {
                for entity in self.select(&[Test::With(kind)], 0) {
                    self.edit_and_drop(entity, &[kind], &Parts::new());
                    self.settle();
                }
            }
        }
    }

    /// Returns those of `removed` that the live entity had.
    pub fn edit(&mut self, entity: Entity, removed: &[Kind], inserted: &Parts) -> Parts {
        let mut values = self.entities.remove(&entity).unwrap();
        let source = self.archetype(values.keys().copied());
        let (mut taken, mut added) = (Parts::new(), Parts::new());
        for &kind in removed {
            let Some(old) = values.remove(&kind) else { continue };
            self.call_hook(entity, kind, Hook::Remove(old.number));
            if self.setup.of(kind).sparse {
                swap_remove(self.sparse_rows.entry(kind).or_default(), entity);
            }
            if let Some(feed) = self.feeds.get_mut(&Topic::Removals(kind)) {
                feed.send(entity.to_bits());
            }
            taken.push((kind, old.number));
        }
        for &(kind, number) in inserted {
            if let Some(old) = values.get_mut(&kind) {
                self.call_hook(entity, kind, Hook::Replace(old.number, number));
                self.drop_parts(&[(kind, old.number)]);
                (old.number, old.changed) = (number, self.now);
            } else {
                let new = Value { number, added: self.now, changed: self.now, enabled: true };
                values.insert(kind, new);
                added.push((kind, number));
            }
        }
        for (kind, number) in added {
            self.call_hook(entity, kind, Hook::Add(number));
            if self.setup.of(kind).sparse {
                self.sparse_rows.entry(kind).or_default().push(entity);
            }
        }
        let target = self.archetype(values.keys().copied());
        if source != target {
            swap_remove(&mut self.archetypes[source].1, entity);
            self.archetypes[target].1.push(entity);
        }
        self.entities.insert(entity, values);
        taken
    }

    /// A deferred or bulk edit, which drops whichever of `removed` are there.
    pub fn edit_and_drop(&mut self, entity: Entity, removed: &[Kind], inserted: &Parts) -> bool {
        let alive = self.is_alive(entity);
        let dropped = if alive { self.edit(entity, removed, inserted) } else { inserted.clone() };
        self.drop_parts(&dropped);
        alive
    }

    /// A direct edit, which removes all of `removed` or does nothing.
    pub fn exchange(
        &mut self,
        entity: Entity,
        removed: &[Kind],
        inserted: &Parts,
    ) -> Result<Parts, Refusal> {
        let alive = if self.is_alive(entity) { Ok(()) } else { Err(Refusal::Dead) };
        let has_all = removed.iter().try_for_each(|&kind| self.value(entity, kind).map(|_| ()));
        let taken = alive.and(has_all).map(|()| self.edit(entity, removed, inserted));
        self.drop_parts(taken.as_ref().unwrap_or(inserted));
        taken
    }

    pub fn transfer(&mut self, entity: Entity, other: &mut Self) -> Result<Entity, Refusal> {
        let values = self.entities.get(&entity).ok_or(Refusal::Dead)?.clone();
        let arrived = other.spawn(&self.take(entity));
        for (kind, value) in values {
            other.value(arrived, kind)?.enabled = value.enabled || !other.setup.of(kind).switchable;
        }
        Ok(arrived)
    }

    pub fn drop_parts(&mut self, parts: &[(Kind, u32)]) {
        self.panics |= parts.iter().any(|&(kind, number)| kind.explodes(number));
    }

    /// Ends a call or a command: applies what hooks have queued.
    pub fn settle(&mut self) {
        while let Some((reaction, entity)) = self.queued.pop_front() {
            match reaction {
                Reaction::Nothing => {}
                Reaction::Panic => self.panics = true,
                Reaction::InsertTag => _ = self.edit_and_drop(entity, &[], &vec![(Kind::Tag, 0)]),
                Reaction::RemoveWord => _ = self.edit_and_drop(entity, &[Kind::Word], &vec![]),
                Reaction::Despawn => _ = self.despawn(entity),
                Reaction::Spawn => _ = self.spawn(&vec![]),
            }
        }
    }

    /// The archetype of an entity with these kinds, created if it is new.
    pub fn archetype(&mut self, kinds: impl Iterator<Item = Kind>) -> usize {
        let mut kinds: Vec<_> = kinds.filter(|&kind| !self.setup.of(kind).sparse).collect();
        kinds.sort();
        self.archetypes.iter().position(|(known, _)| *known == kinds).unwrap_or_else(|| {
            self.archetypes.push((kinds, Vec::new()));
            self.archetypes.len() - 1
        })
    }

    fn call_hook(&mut self, entity: Entity, kind: Kind, hook: Hook) {
        let Some(reaction) = self.setup.of(kind).hooks else { return };
        self.hook_calls.push((entity, kind, hook));
        if !matches!(hook, Hook::Replace(..)) {
            self.queued.push_back((reaction, entity));
        }
    }
}

fn swap_remove(rows: &mut Vec<Entity>, entity: Entity) {
    rows.swap_remove(rows.iter().rposition(|&row| row == entity).unwrap());
}
