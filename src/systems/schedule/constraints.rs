//! Turning `before`, `after`, sequences and sets into who must follow whom.
//!
//! They form a graph in which a system is one vertex, and a set is two: its start and its end.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{node::Node, sets::Sets};
use crate::{
    systems::{
        paths,
        system::{Label, Target},
    },
    types::error::Misuse,
};

/// A vertex that must come first, and whether a sync point must follow it.
pub(super) type Earlier = (usize, bool);

/// The first and the last vertex of a system or a set.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Extent {
    start: usize,
    end: usize,
}

impl Extent {
    fn of_system(index: usize) -> Self {
        Self { start: index, end: index }
    }

    fn of_set(number: usize, systems: usize) -> Self {
        Self { start: systems + 2 * number, end: systems + 2 * number + 1 }
    }
}

/// Finds what a label points at.
struct Directory<'a> {
    systems: &'a [Node],
    sets: &'a Sets,
    by_name: FxHashMap<&'a str, Vec<usize>>,
    by_function: FxHashMap<std::any::TypeId, Vec<usize>>,
    by_path: OnceCell<FxHashMap<&'a str, Vec<usize>>>,
}

impl<'a> Directory<'a> {
    fn new(systems: &'a [Node], sets: &'a Sets) -> Self {
        let (by_name, by_function, by_path) = Default::default();
        let mut directory = Self { systems, sets, by_name, by_function, by_path };
        for (index, node) in systems.iter().enumerate() {
            directory.by_name.entry(node.name()).or_default().push(index);
            directory.by_function.entry(node.placement.function.id).or_default().push(index);
        }
        directory
    }

    fn by_path(&self) -> &FxHashMap<&'a str, Vec<usize>> {
        self.by_path.get_or_init(|| {
            let mut by_path: FxHashMap<_, Vec<_>> = FxHashMap::default();
            for (index, node) in self.systems.iter().enumerate() {
                let endings = node.path().into_iter().flat_map(paths::endings);
                endings.for_each(|ending| by_path.entry(ending).or_default().push(index));
            }
            by_path
        })
    }

    fn find(&self, target: &Target) -> Vec<Extent> {
        let (systems, set) = match target {
            Target::Function(function) => (self.by_function.get(&function.id), None),
            Target::Name(name) => {
                let systems = self.by_name.get(&**name).or_else(|| self.by_path().get(&**name));
                (systems, self.sets.number(name))
            }
        };
        let set = set.map(|number| Extent::of_set(number, self.systems.len()));
        systems.into_iter().flatten().copied().map(Extent::of_system).chain(set).collect()
    }
}

pub(super) struct Constraints {
    systems: usize,
    /// By vertex. The systems come first, by their index.
    earlier: Vec<Vec<Earlier>>,
}

impl Constraints {
    /// `systems` are in the order of `add`, and hold no gate.
    pub fn new(systems: &[Node], sets: &Sets) -> Result<Self, Misuse> {
        let (count, directory) = (systems.len(), Directory::new(systems, sets));
        let mut graph = Self { systems: count, earlier: vec![Vec::new(); count + 2 * sets.len()] };
        for (index, node) in systems.iter().enumerate() {
            let (own, place) = (Extent::of_system(index), &node.placement);
            if place.is_fused || place.is_in_sequence {
                graph.earlier[index].push((index - 1, false));
            }
            sets.numbers(&place.sets).for_each(|set| graph.enclose(own, set));
            let who = ("system", node.qualified_name());
            graph.order(own, who, [&place.before, &place.after], &directory)?;
        }
        for (number, set) in sets.iter().enumerate() {
            let own = Extent::of_set(number, count);
            sets.numbers(&set.parents).for_each(|parent| graph.enclose(own, parent));
            graph.order(own, ("set", &set.name), [&set.before, &set.after], &directory)?;
        }
        // Only an empty set needs this edge. In the others it would repeat every path through a member.
        for Extent { start, end } in (0..sets.len()).map(|number| Extent::of_set(number, count)) {
            if graph.earlier[end].is_empty() {
                graph.earlier[end].push((start, false));
            }
        }
        Ok(graph)
    }

    fn enclose(&mut self, member: Extent, set: usize) {
        let set = Extent::of_set(set, self.systems);
        self.earlier[member.start].push((set.start, false));
        self.earlier[set.end].push((member.end, false));
    }

    fn order(
        &mut self,
        own: Extent,
        (kind, name): (&str, &str),
        [before, after]: [&[Label]; 2],
        directory: &Directory<'_>,
    ) -> Result<(), Misuse> {
        let before = before.iter().map(|label| ("before", label));
        for (relation, label) in before.chain(after.iter().map(|label| ("after", label))) {
            let others = directory.find(&label.target);
            if others.is_empty() && !label.is_optional {
                return Err(Misuse(format!(
                    "{kind} `{name}` runs {relation} `{}`, which is not in the schedule; add it, \
                     wrap it in `optional`, or drop the constraint",
                    label.target
                )));
            }
            // A function that was added twice can follow its other instance.
            for &other in others.iter().filter(|&&other| other != own || others.len() == 1) {
                let (first, second) =
                    if relation == "before" { (own, other) } else { (other, own) };
                self.earlier[second.start].push((first.end, label.is_synced));
            }
        }
        Ok(())
    }

    /// The systems that must come before this one, with no other system between. Some may come twice.
    pub fn ahead_of_system(&self, index: usize) -> Vec<Earlier> {
        self.ahead_of(index)
    }

    /// The same for all the members of a set together.
    pub fn ahead_of_set(&self, number: usize) -> Vec<Earlier> {
        self.ahead_of(Extent::of_set(number, self.systems).start)
    }

    fn ahead_of(&self, vertex: usize) -> Vec<Earlier> {
        let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
        let mut unvisited = vec![(vertex, false)];
        while let Some((later, has_sync)) = unvisited.pop() {
            for &(earlier, is_synced) in &self.earlier[later] {
                let next = (earlier, has_sync || is_synced);
                if earlier < self.systems {
                    found.push(next);
                } else if seen.insert(next) {
                    unvisited.push(next);
                }
            }
        }
        found
    }
}
