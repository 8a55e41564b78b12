//! The names under which people and the world know a schedule's systems.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Schedule, node::Node};
use crate::{World, systems::paths};

/// Puts in front of each system's name as many modules as tell it from other functions of that name.
pub(super) fn qualify(nodes: &mut [Node]) {
    let distinct: FxHashSet<_> = nodes.iter().map(|node| (node.name(), node.path())).collect();
    let mut bearers: FxHashMap<&str, usize> = FxHashMap::default();
    for (name, path) in distinct {
        spellings(name, path).for_each(|spelling| *bearers.entry(spelling).or_default() += 1);
    }
    let shortest = |node: &Node| {
        let unique = spellings(node.name(), node.path()).find(|spelling| bearers[spelling] == 1);
        String::from(unique.or(node.path()).unwrap_or(node.name()))
    };
    let names: Vec<_> = nodes.iter().map(shortest).collect();
    for (node, name) in nodes.iter_mut().zip(names) {
        node.detail.stats.qualified_name = name;
    }
}

fn spellings<'a>(name: &'a str, path: Option<&'a str>) -> impl Iterator<Item = &'a str> {
    std::iter::once(name).chain(path.into_iter().flat_map(paths::endings))
}

impl Schedule {
    /// Tells the world what it can switch. A restore makes it forget names, but not paths.
    pub(super) fn announce_names(&self, world: &mut World, knows_paths: bool) {
        self.nodes.iter().for_each(|node| world.note_system(&node.key.system));
        self.sets.iter().for_each(|set| world.note_system(&set.name));
        if !knows_paths {
            self.nodes.iter().flat_map(|node| &node.path).for_each(|path| world.note_path(path));
        }
    }
}
