use std::sync::Arc;

use super::World;
use crate::{Error, types::sorting};

/// Names in sorted order. There are too few to be worth compiling a tree for.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct NameSet(Vec<Arc<str>>);

impl NameSet {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<str>> {
        self.0.iter()
    }

    pub fn insert(&mut self, name: &Arc<str>) {
        if let Err(place) = self.place(name) {
            self.0.insert(place, name.clone());
        }
    }

    pub fn contains(&self, name: &str) -> bool {
        self.place(name).is_ok()
    }

    fn place(&self, name: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|known| (**known).cmp(name))
    }
}

impl FromIterator<Arc<str>> for NameSet {
    fn from_iter<I: IntoIterator<Item = Arc<str>>>(names: I) -> Self {
        let mut names: Vec<_> = names.into_iter().collect();
        sorting::sort(&mut names);
        names.dedup();
        Self(names)
    }
}

/// Which systems are switched off. It is part of the world because it affects the next step.
#[derive(Clone, Default)]
pub(crate) struct Switches {
    pub off: NameSet,
    /// Every system that was bound to the world or switched. It decides which names are refused.
    pub known: NameSet,
}

impl World {
    /// Switches the systems of this name on or off, in every schedule. A system that is off is
    /// passed over, and finds its changes and events waiting when it is back on.
    ///
    /// From a system, call it in a [`run`](crate::CommandBuffer::run) command. It fails unless a
    /// schedule with such a system has run on this world or was
    /// [prepared](crate::Schedule::prepare) for it, or the world's prefabs list the system.
    /// Snapshots and saves remember those names.
    pub fn set_system_enabled(&mut self, name: &str, enabled: bool) -> Result<(), Error> {
        if !self.switches.known.contains(name) && !self.system_names().any(|known| known == name) {
            let known: NameSet = self.system_names().map(Arc::from).collect();
            return Err(Error::Misuse(format!(
                "no system named `{name}` has met this world; it knows {:?}. Check the \
                 spelling, or call `Schedule::prepare` first",
                known.0
            )));
        }
        let (name, Switches { off, known }) = (Arc::from(name), &mut self.switches);
        known.insert(&name);
        match enabled {
            true => off.0.retain(|other| *other != name),
            false => off.insert(&name),
        }
        Ok(())
    }

    /// Whether systems of this name run, as all do at first.
    pub fn is_system_enabled(&self, name: &str) -> bool {
        !self.switches.off.contains(name)
    }

    /// Every name that can be switched, some more than once.
    fn system_names(&self) -> impl Iterator<Item = &str> {
        let met = self.switches.known.iter().chain(self.former_systems.iter()).map(|name| &**name);
        #[cfg(feature = "prefab")]
        let met = met.chain(self.listed_system_names());
        met
    }

    pub(crate) fn replace_switches(&mut self, switches: Switches) {
        let old = std::mem::replace(&mut self.switches, switches);
        if old.known != self.switches.known {
            self.former_systems = self.former_systems.iter().cloned().chain(old.known.0).collect();
        }
    }
}
