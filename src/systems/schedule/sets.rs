//! Sets of systems, and handing their settings down to their members.

use std::{fmt, sync::Arc};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Schedule, gates::Gate, node::Node};
use crate::{
    Condition, SystemLabel,
    systems::system::{Label, Test},
    types::{error::Misuse, sorting},
};

/// Settings for all the systems that are [`in_set`](crate::compose::Compose::in_set) of one name. Give
/// it to [`Schedule::add_set`].
///
/// The name stands for all its members in `before`, `after` and
/// [`set_system_enabled`](crate::World::set_system_enabled). An order between two sets costs time and
/// memory for each pair of their members.
///
/// ```
/// use shoal_ecs::{compose::*, prelude::*};
///
/// fn steer() {}
/// fn fall() {}
///
/// let mut schedule = Schedule::new();
/// schedule.add_set(SystemSet::new("physics").after("input"));
/// schedule.add(fall.in_set("physics")).add(steer.in_set("input"));
/// assert!(schedule.plan(&mut World::new())?.order().eq(["steer", "fall"]));
/// # Ok::<(), shoal_ecs::Error>(())
/// ```
#[must_use = "pass it to `Schedule::add_set`"]
pub struct SystemSet {
    pub(super) name: Arc<str>,
    /// More than one is a fault, which is reported once it has a member.
    stages: Vec<String>,
    pub(super) parents: Vec<Arc<str>>,
    pub(super) before: Vec<Label>,
    pub(super) after: Vec<Label>,
    /// Those that its gate has yet to take over.
    pub(super) conditions: Vec<Test>,
    pub(super) gate: Option<Arc<Gate>>,
}

impl SystemSet {
    /// A set with no settings. An enum of your own can be the name, if it is `AsRef<str>`.
    pub fn new(name: impl AsRef<str>) -> Self {
        let (stages, parents, before, after, conditions) = Default::default();
        Self { name: name.as_ref().into(), stages, parents, before, after, conditions, gate: None }
    }

    /// Orders every member before `other`. What is ordered through a set holds even if it is empty.
    pub fn before<M>(mut self, other: impl SystemLabel<M>) -> Self {
        self.before.push(other.label());
        self
    }

    /// Orders every member after `other`.
    pub fn after<M>(mut self, other: impl SystemLabel<M>) -> Self {
        self.after.push(other.label());
        self
    }

    /// Puts every member in this stage. Without it, members may be in several.
    pub fn in_stage(mut self, stage: impl Into<String>) -> Self {
        self.stages.push(stage.into());
        self
    }

    /// Makes its members members of `set` too.
    pub fn in_set(mut self, set: impl AsRef<str>) -> Self {
        self.parents.push(set.as_ref().into());
        self
    }

    /// Runs the members only if `condition` holds. It is tried once in a run, just before the first
    /// member, by a system of its own that is called `set NAME`.
    pub fn run_if<M>(mut self, condition: impl Condition<M>) -> Self {
        self.conditions.push(condition.into_test());
        self
    }
}

impl fmt::Debug for SystemSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SystemSet").field("name", &self.name).finish_non_exhaustive()
    }
}

/// Every set that was added or joined. A set's *number* is its index here, and never changes.
#[derive(Default)]
pub(super) struct Sets {
    all: Vec<SystemSet>,
    numbers: FxHashMap<Arc<str>, usize>,
}

impl std::ops::Deref for Sets {
    type Target = [SystemSet];

    fn deref(&self) -> &[SystemSet] {
        &self.all
    }
}

impl Sets {
    pub fn number(&self, name: &str) -> Option<usize> {
        self.numbers.get(name).copied()
    }

    pub fn numbers<'a>(&'a self, names: &'a [Arc<str>]) -> impl Iterator<Item = usize> + 'a {
        names.iter().map(|name| self.numbers[name])
    }

    /// Makes the set if it is new.
    pub fn named(&mut self, name: &Arc<str>) -> &mut SystemSet {
        let number = *self.numbers.entry(name.clone()).or_insert_with(|| {
            self.all.push(SystemSet::new(name));
            self.all.len() - 1
        });
        &mut self.all[number]
    }

    /// These sets and all that they are in.
    fn around(&self, names: &[Arc<str>]) -> Vec<usize> {
        let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
        let mut unvisited = Vec::from_iter(self.numbers(names));
        while let Some(set) = unvisited.pop() {
            if seen.insert(set) {
                found.push(set);
                unvisited.extend(self.numbers(&self.all[set].parents));
            }
        }
        found
    }

    /// How many sets each one is in.
    fn depths(&self) -> Result<Vec<usize>, Misuse> {
        let depth = |(number, set): (usize, &SystemSet)| match self.around(&set.parents) {
            outer if outer.contains(&number) => Err(Misuse(format!(
                "the set `{}` is in itself, directly or through others; drop one `in_set`",
                set.name
            ))),
            outer => Ok(outer.len()),
        };
        self.all.iter().enumerate().map(depth).collect()
    }

    fn give_stage(&self, node: &mut Node, sets: &[usize]) -> Result<(), Misuse> {
        let of_sets = sets.iter().map(|&set| &self.all[set]);
        for (set, stage) in of_sets.flat_map(|set| set.stages.iter().map(move |it| (set, it))) {
            let own = node.detail.placement.stage.get_or_insert_with(|| stage.clone()).clone();
            if own != *stage {
                return Err(Misuse(format!(
                    "system `{}` is put in the stage `{own}`, but its set `{}` is put in `{stage}`; \
                     name only one of them",
                    node.qualified_name(),
                    set.name
                )));
            }
        }
        Ok(())
    }
}

impl Schedule {
    /// Adds a set's settings to those that the sets of its name were given before. Its members may be added
    /// earlier or later. Faults are reported by the next `run`.
    pub fn add_set(&mut self, mut set: SystemSet) -> &mut Self {
        set.parents.iter().for_each(|parent| _ = self.sets.named(parent));
        let known = self.sets.named(&set.name);
        known.stages.append(&mut set.stages);
        known.parents.append(&mut set.parents);
        known.before.append(&mut set.before);
        known.after.append(&mut set.after);
        known.conditions.append(&mut set.conditions);
        self.forget_order();
        self
    }

    /// Gives each system the stage, the switches and the gates of its sets.
    pub(super) fn apply_sets(&mut self) -> Result<(), Misuse> {
        for node in &self.nodes {
            node.placement.sets.iter().for_each(|set| _ = self.sets.named(set));
        }
        let depths = self.sets.depths()?;
        let mut has_members = vec![false; self.sets.len()];
        for node in self.nodes.iter_mut().filter(|node| !node.is_gate()) {
            let sets = self.sets.around(&node.placement.sets);
            self.sets.give_stage(node, &sets)?;
            sets.iter().for_each(|&set| has_members[set] = true);
        }
        for (number, set) in self.sets.all.iter_mut().enumerate() {
            if has_members[number] && !set.conditions.is_empty() {
                set.hand_conditions_to_gate(number, &mut self.nodes, &self.name);
            }
        }
        for node in &mut self.nodes {
            let mut sets = self.sets.around(&node.placement.sets);
            sorting::sort_by_key(&mut sets, |&set| (depths[set], &self.sets[set].name));
            node.join(sets.iter().map(|&set| &self.sets[set]));
        }
        Ok(())
    }
}
