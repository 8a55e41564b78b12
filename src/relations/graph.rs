//! The links of one kind of relation.

use std::collections::{BTreeMap, VecDeque, btree_map};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Entity;

/// Each entity's neighbours on one side, by the serial number of the link.
#[derive(Clone, Default)]
pub(crate) struct Side(BTreeMap<(Entity, u64), Entity>);

impl Side {
    fn range(&self, entity: Entity) -> btree_map::Range<'_, (Entity, u64), Entity> {
        self.0.range((entity, 0)..=(entity, u64::MAX))
    }

    pub fn of(&self, entity: Entity) -> impl DoubleEndedIterator<Item = Entity> {
        self.range(entity).map(|(_, &neighbour)| neighbour)
    }

    /// Each entity with each of its neighbours, by entity and then oldest link first.
    pub fn pairs(&self) -> impl Iterator<Item = [Entity; 2]> {
        self.0.iter().map(|(&(entity, _), &neighbour)| [entity, neighbour])
    }

    /// Everything reachable from `start`, depth first, each once, and without recursion.
    pub fn reachable(&self, start: Entity) -> impl Iterator<Item = Entity> {
        let mut path = vec![self.range(start)];
        let mut seen = FxHashSet::from_iter([start]);
        std::iter::from_fn(move || {
            loop {
                match path.last_mut()?.next() {
                    Some((_, &next)) if seen.insert(next) => {
                        path.push(self.range(next));
                        return Some(next);
                    }
                    Some(_) => {}
                    None => drop(path.pop()),
                }
            }
        })
    }
}

#[derive(Clone, Default)]
pub(crate) struct Graph {
    pub targets: Side,
    pub sources: Side,
    serials: FxHashMap<(Entity, Entity), u64>,
    next_serial: u64,
}

impl Graph {
    pub fn len(&self) -> usize {
        self.serials.len()
    }

    pub fn contains(&self, source: Entity, target: Entity) -> bool {
        self.serials.contains_key(&(source, target))
    }

    pub fn touches(&self, entity: Entity) -> bool {
        self.targets.of(entity).next().is_some() || self.sources.of(entity).next().is_some()
    }

    /// The link becomes the newest on both sides, even if it was there.
    pub fn insert(&mut self, source: Entity, target: Entity) {
        self.remove(source, target);
        self.serials.insert((source, target), self.next_serial);
        self.targets.0.insert((source, self.next_serial), target);
        self.sources.0.insert((target, self.next_serial), source);
        self.next_serial += 1;
    }

    pub fn remove(&mut self, source: Entity, target: Entity) -> bool {
        let Some(serial) = self.serials.remove(&(source, target)) else { return false };
        self.targets.0.remove(&(source, serial));
        self.sources.0.remove(&(target, serial));
        true
    }

    pub fn remove_targets(&mut self, source: Entity) {
        while let Some(target) = { self.targets.of(source).next() } {
            self.remove(source, target);
        }
    }

    pub fn remove_sources(&mut self, target: Entity) {
        while let Some(source) = { self.sources.of(target).next() } {
            self.remove(source, target);
        }
    }

    /// Searches up from the target and down from the source in turn, and so pays only for the
    /// smaller of the two. That keeps building a long chain from either end linear.
    pub fn would_cycle(&self, source: Entity, target: Entity) -> bool {
        if self.sources.of(source).next().is_none() {
            return source == target;
        }
        let mut steps = self.targets.reachable(target).zip(self.sources.reachable(source));
        source == target || steps.any(|(above, below)| above == source || below == target)
    }

    /// Every link as source and target, oldest first.
    pub fn links(&self) -> Vec<(Entity, Entity)> {
        let mut links: Vec<_> = self.serials.keys().copied().collect();
        links.sort_by_cached_key(|link| self.serials[link]);
        links
    }

    pub fn targets_first(&self) -> Vec<Entity> {
        let mut waiting: BTreeMap<Entity, usize> = BTreeMap::new();
        for (&(source, _), &target) in &self.targets.0 {
            *waiting.entry(source).or_default() += 1;
            waiting.entry(target).or_default();
        }
        let roots = waiting.iter().filter(|&(_, &targets)| targets == 0);
        let mut ready: VecDeque<_> = roots.map(|(&root, _)| root).collect();
        let mut order = Vec::with_capacity(waiting.len());
        while let Some(entity) = ready.pop_front() {
            order.push(entity);
            for source in self.sources.of(entity) {
                let targets_left = waiting.entry(source).and_modify(|left| *left -= 1).or_default();
                ready.extend((*targets_left == 0).then_some(source));
            }
        }
        order.extend(waiting.iter().filter(|&(_, &left)| left > 0).map(|(&stuck, _)| stuck));
        order
    }

    /// Whether both sides list exactly the links that the index has.
    pub fn is_consistent(&self) -> bool {
        let on_both_sides = |(&(source, target), &serial): (&(Entity, Entity), &u64)| {
            self.targets.0.get(&(source, serial)) == Some(&target)
                && self.sources.0.get(&(target, serial)) == Some(&source)
        };
        [self.targets.0.len(), self.sources.0.len()] == [self.len(); 2]
            && self.serials.iter().all(on_both_sides)
    }
}
