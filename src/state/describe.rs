//! One entity, for people to read.

use crate::{
    Entity, World,
    interactions::relations::{
        Network,
        graph::{End, PLAIN_WEIGHT},
    },
    types::sorting,
};

impl World {
    /// An entity with its components, their values and its links, one a line. It never fails: a
    /// value that has no [tree](Self::tree) shows as `..`, and a dead entity says so.
    ///
    /// ```
    /// # use shoal_ecs::prelude::*;
    /// struct Boss;
    ///
    /// let mut world = World::new();
    /// world.register::<[i32; 2]>("Position").described();
    /// let lair = world.spawn(());
    /// let ogre = world.spawn(([3, 4], Boss));
    /// world.link::<ChildOf>(ogre, lair)?;
    /// assert_eq!(world.describe(ogre), "1v1\n  Boss\n  Position: [3, 4]\n  shoal::ChildOf -> 0v1\n");
    /// # Ok::<(), shoal_ecs::Error>(())
    /// ```
    pub fn describe(&self, entity: Entity) -> String {
        let Ok(components) = self.components(entity) else {
            return format!("{entity} is not alive\n");
        };
        let component = |id| {
            let value = &self.catalog[id].value;
            let name = self.component_label(id);
            let shown = match self.tree(entity, id) {
                _ if value.layout.size() == 0 => String::new(),
                Ok(tree) => format!(": {tree}"),
                Err(_) => ": ..".into(),
            };
            let is_off = self.cell_of(entity, id).is_some_and(|cell| !cell.is_enabled());
            format!("  {name}{shown}{}\n", if is_off { " (disabled)" } else { "" })
        };
        let mut lines: Vec<_> = components.into_iter().map(component).collect();
        sorting::sort(&mut lines);
        let other = |End { slot, weight }| match self.storage.roster().entity(slot) {
            other if weight == PLAIN_WEIGHT => other.to_string(),
            other => format!("{other} (weight {weight})"),
        };
        for (name, network) in self.named_links() {
            let graph = network.graph();
            for (arrow, side) in [("->", &graph.targets), ("<-", &graph.sources)] {
                let others: Vec<_> = side.of(entity.index()).map(other).collect();
                lines.extend(
                    (!others.is_empty())
                        .then(|| format!("  {name} {arrow} {}\n", others.join(", "))),
                );
            }
        }
        format!("{entity}\n{}", lines.concat())
    }

    pub(super) fn named_links(&self) -> impl Iterator<Item = (String, &Network)> {
        self.networks().iter().map(|network| (self.registry.relation_label(&network.kind), network))
    }
}
