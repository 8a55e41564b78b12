//! The links of one kind of relation.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Entity;

const NONE: u32 = u32::MAX;

/// One link as one side sees it: a node of its owner's doubly linked list.
#[derive(Clone, Copy)]
struct Node {
    neighbour: Entity,
    older: u32,
    newer: u32,
}

#[derive(Clone, Copy)]
struct List {
    oldest: u32,
    newest: u32,
}

/// Each entity's neighbours on one side, oldest link first. A link has one index on both sides.
#[derive(Clone, Default)]
pub(crate) struct Side {
    lists: FxHashMap<Entity, List>,
    nodes: Vec<Node>,
}

pub(crate) struct Neighbours<'a> {
    nodes: &'a [Node],
    left: Option<List>,
}

impl Iterator for Neighbours<'_> {
    type Item = Entity;

    #[inline]
    fn next(&mut self) -> Option<Entity> {
        let List { oldest, newest } = self.left?;
        let node = self.nodes[oldest as usize];
        self.left = (oldest != newest).then_some(List { oldest: node.newer, newest });
        Some(node.neighbour)
    }
}

impl DoubleEndedIterator for Neighbours<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<Entity> {
        let List { oldest, newest } = self.left?;
        let node = self.nodes[newest as usize];
        self.left = (oldest != newest).then_some(List { oldest, newest: node.older });
        Some(node.neighbour)
    }
}

impl Side {
    #[inline]
    pub fn of(&self, entity: Entity) -> Neighbours<'_> {
        Neighbours { nodes: &self.nodes, left: self.lists.get(&entity).copied() }
    }

    /// `link` is unused, and at most the next new index.
    fn append(&mut self, link: u32, owner: Entity, neighbour: Entity) {
        let list = self.lists.entry(owner).or_insert(List { oldest: link, newest: NONE });
        let node =
            Node { neighbour, older: std::mem::replace(&mut list.newest, link), newer: NONE };
        if node.older != NONE {
            self.nodes[node.older as usize].newer = link;
        }
        match self.nodes.get_mut(link as usize) {
            Some(unused) => *unused = node,
            None => self.nodes.push(node),
        }
    }

    fn remove(&mut self, link: u32, owner: Entity) {
        let Node { older, newer, .. } = self.nodes[link as usize];
        if (older, newer) == (NONE, NONE) {
            self.lists.remove(&owner);
            return;
        }
        let list = self.lists.get_mut(&owner).expect("a link is in its owner's list");
        match older {
            NONE => list.oldest = newer,
            _ => self.nodes[older as usize].newer = newer,
        }
        match newer {
            NONE => list.newest = older,
            _ => self.nodes[newer as usize].older = older,
        }
    }

    /// Each entity with each of its neighbours, by entity and then oldest link first.
    pub fn pairs(&self) -> impl Iterator<Item = [Entity; 2]> {
        let mut owners: Vec<_> = self.lists.keys().copied().collect();
        owners.sort_unstable();
        owners.into_iter().flat_map(|owner| self.of(owner).map(move |neighbour| [owner, neighbour]))
    }

    /// Everything reachable from `start`, depth first, each once, and without recursion.
    pub fn reachable(&self, start: Entity) -> impl Iterator<Item = Entity> {
        let mut path = vec![self.of(start)];
        let mut seen = FxHashSet::from_iter([start]);
        std::iter::from_fn(move || {
            loop {
                match path.last_mut()?.next() {
                    Some(next) if seen.insert(next) => {
                        path.push(self.of(next));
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
    /// The index and the serial number of each link.
    links: FxHashMap<(Entity, Entity), (u32, u64)>,
    unused: Vec<u32>,
    next_serial: u64,
}

impl Graph {
    pub fn len(&self) -> usize {
        self.links.len()
    }

    pub fn contains(&self, source: Entity, target: Entity) -> bool {
        self.links.contains_key(&(source, target))
    }

    pub fn touches(&self, entity: Entity) -> bool {
        self.targets.of(entity).next().is_some() || self.sources.of(entity).next().is_some()
    }

    /// The link becomes the newest on both sides, even if it was there.
    pub fn insert(&mut self, source: Entity, target: Entity) {
        self.remove(source, target);
        let new = || u32::try_from(self.links.len()).ok().filter(|&link| link != NONE);
        let link = self.unused.pop().or_else(new).expect("a relation has room for 2^32 - 1 links");
        self.links.insert((source, target), (link, self.next_serial));
        self.targets.append(link, source, target);
        self.sources.append(link, target, source);
        self.next_serial += 1;
    }

    pub fn remove(&mut self, source: Entity, target: Entity) -> bool {
        let Some((link, _)) = self.links.remove(&(source, target)) else { return false };
        self.targets.remove(link, source);
        self.sources.remove(link, target);
        self.unused.push(link);
        true
    }

    pub fn remove_targets(&mut self, source: Entity) {
        while let Some(target) = self.targets.of(source).next() {
            self.remove(source, target);
        }
    }

    pub fn remove_sources(&mut self, target: Entity) {
        while let Some(source) = self.sources.of(target).next() {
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
        let mut by_age: Vec<_> =
            self.links.values().map(|&(link, serial)| (serial, link)).collect();
        by_age.sort_unstable();
        let end = |side: &Side, link: u32| side.nodes[link as usize].neighbour;
        by_age
            .iter()
            .map(|&(_, link)| (end(&self.sources, link), end(&self.targets, link)))
            .collect()
    }

    pub fn targets_first(&self) -> Vec<Entity> {
        let mut waiting: FxHashMap<Entity, usize> = FxHashMap::default();
        for &(source, target) in self.links.keys() {
            *waiting.entry(source).or_default() += 1;
            waiting.entry(target).or_default();
        }
        let in_id_order = |waiting: &FxHashMap<Entity, usize>, is_ready: bool| {
            let wanted = waiting.iter().filter(|&(_, &targets)| (targets == 0) == is_ready);
            let mut entities: Vec<_> = wanted.map(|(&entity, _)| entity).collect();
            entities.sort_unstable();
            entities
        };
        let mut ready = VecDeque::from(in_id_order(&waiting, true));
        let mut order = Vec::with_capacity(waiting.len());
        while let Some(entity) = ready.pop_front() {
            order.push(entity);
            for source in self.sources.of(entity) {
                let targets_left = waiting.entry(source).and_modify(|left| *left -= 1).or_default();
                ready.extend((*targets_left == 0).then_some(source));
            }
        }
        order.append(&mut in_id_order(&waiting, false));
        order
    }

    /// Whether both sides list exactly the links that the index has.
    pub fn is_consistent(&self) -> bool {
        let lists_all = |side: &Side, link: fn([Entity; 2]) -> (Entity, Entity)| {
            let serials: Option<Vec<_>> = side
                .pairs()
                .take(self.len() + 1)
                .map(|pair| Some((pair[0], self.links.get(&link(pair))?.1)))
                .collect();
            serials.is_some_and(|serials| {
                serials.len() == self.len() && serials.is_sorted_by(|a, b| a < b)
            })
        };
        lists_all(&self.targets, |[source, target]| (source, target))
            && lists_all(&self.sources, |[target, source]| (source, target))
    }
}
