//! Enabling and disabling systems by name.

use std::{collections::BTreeSet, sync::Arc};

use super::paths;
use crate::{
    Error, World,
    world::{Attachment, Attachments, Callbacks},
};

/// Names in sorted order. Copies share them until one changes, since every snapshot takes a copy.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct NameSet(Option<Arc<BTreeSet<Arc<str>>>>);

impl NameSet {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.as_ref().is_none_or(|names| names.is_empty())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<str>> {
        self.0.iter().flat_map(|names| names.iter())
    }

    pub fn insert(&mut self, name: &Arc<str>) {
        if !self.contains(name) {
            Arc::make_mut(self.0.get_or_insert_default()).insert(name.clone());
        }
    }

    fn remove(&mut self, name: &str) {
        if let Some(names) = &mut self.0 {
            Arc::make_mut(names).remove(name);
        }
    }

    #[inline(never)]
    pub fn contains(&self, name: &str) -> bool {
        self.0.as_ref().is_some_and(|names| names.contains(name))
    }
}

impl FromIterator<Arc<str>> for NameSet {
    fn from_iter<I: IntoIterator<Item = Arc<str>>>(names: I) -> Self {
        let mut set = Self::default();
        names.into_iter().for_each(|name| set.insert(&name));
        set
    }
}

/// Attached only while it has a name, so that the test before each system is one comparison.
#[derive(Default)]
pub(crate) struct DisabledSystems {
    names: NameSet,
    /// Whether any name could start with a module. If not, no system's path is looked up.
    has_paths: bool,
}

impl DisabledSystems {
    /// `path` is the full one of a system that was given no name.
    pub fn has_system(&self, name: &str, path: Option<&str>) -> bool {
        let has_ending = |path| paths::endings(path).any(|ending| self.names.contains(ending));
        self.names.contains(name) || (self.has_paths && path.is_some_and(has_ending))
    }
}

impl Callbacks for DisabledSystems {}

impl Attachment for DisabledSystems {
    const INDEX: usize = 0;
}

/// The names that [`World::set_system_enabled`] accepts.
#[derive(Default)]
pub(crate) struct KnownSystems {
    /// Every system that was bound to the world, enabled or disabled.
    pub present: NameSet,
    /// Those that the world knew before a restore or a load. Like registrations, they are not state.
    former: NameSet,
    /// The full paths of the systems that were given no name. They are not state either.
    paths: NameSet,
}

impl Callbacks for KnownSystems {}

impl Attachment for KnownSystems {
    const INDEX: usize = 1;
}

impl KnownSystems {
    /// Takes over what is not state, for a fork.
    pub fn inherit(&mut self, original: &Self) {
        (self.former, self.paths) = (original.former.clone(), original.paths.clone());
    }

    fn has_path_ending_in(&self, name: &str) -> bool {
        self.paths.iter().any(|path| paths::endings(path).any(|ending| ending == name))
    }

    pub fn replace(&mut self, present: NameSet) {
        let old = std::mem::replace(&mut self.present, present);
        if old != self.present {
            old.iter().for_each(|name| self.former.insert(name));
        }
    }
}

/// A registry extension: functions that name systems whose schedule has yet to be built.
#[derive(Clone, Default)]
pub(crate) struct UnboundSystems(pub Vec<fn(&World) -> Vec<&str>>);

#[inline]
pub(super) fn is_enabled(attachments: &Attachments, name: &str) -> bool {
    attachments.get::<DisabledSystems>().is_none_or(|disabled| !disabled.names.contains(name))
}

impl World {
    /// Enables or disables the systems of this name, in every schedule. A disabled system is
    /// passed over, and finds its changes and events waiting when it is enabled again.
    ///
    /// The name may be that of a [set](crate::compose::SystemSet), or start with modules, as in
    /// `audio::update`. Each name is a switch of its own, and a system runs only if all of its are on.
    ///
    /// From a system, call it in a [`run`](crate::CommandBuffer::run) command. It fails unless a
    /// schedule with such a system has run on this world or was
    /// [prepared](crate::Schedule::prepare) for it, or the world's prefabs list the system.
    /// Snapshots and saves remember those names.
    pub fn set_system_enabled(&mut self, name: &str, enabled: bool) -> Result<(), Error> {
        let known = self.attachments.get::<KnownSystems>();
        if !known.is_some_and(|known| known.present.contains(name))
            && !self.system_names().any(|known| known == name)
            && !known.is_some_and(|known| known.has_path_ending_in(name))
        {
            let known: NameSet = self.system_names().map(Arc::from).collect();
            return Err(Error::Misuse(format!(
                "no system named `{name}` has met this world; it knows {:?}. Check the \
                 spelling, or call `Schedule::prepare` first",
                Vec::from_iter(known.iter())
            )));
        }
        let name = Arc::from(name);
        self.note_system(&name);
        let disabled = self.attachments.get_or_default::<DisabledSystems>();
        match enabled {
            true => disabled.names.remove(&name),
            false => disabled.names.insert(&name),
        }
        disabled.has_paths |= !enabled && name.contains("::");
        if disabled.names.is_empty() {
            self.attachments.set::<DisabledSystems>(None);
        }
        Ok(())
    }

    /// Whether the switch of this name is on, as all are at first.
    pub fn is_system_enabled(&self, name: &str) -> bool {
        is_enabled(&self.attachments, name)
    }

    pub(crate) fn note_system(&mut self, name: &Arc<str>) {
        self.attachments.get_or_default::<KnownSystems>().present.insert(name);
    }

    pub(super) fn note_path(&mut self, path: &Arc<str>) {
        self.attachments.get_or_default::<KnownSystems>().paths.insert(path);
    }

    pub(crate) fn disabled_systems(&self) -> NameSet {
        self.attachments.get::<DisabledSystems>().map(|it| it.names.clone()).unwrap_or_default()
    }

    pub(crate) fn set_disabled_systems(&mut self, names: NameSet) {
        let has_paths = names.iter().any(|name| name.contains("::"));
        self.attachments.set((!names.is_empty()).then_some(DisabledSystems { names, has_paths }));
    }

    /// Every name that can be enabled or disabled, some more than once.
    fn system_names(&self) -> impl Iterator<Item = &str> {
        let known = self.attachments.get::<KnownSystems>().into_iter();
        let met = known.flat_map(|known| known.present.iter().chain(known.former.iter()));
        let listers = self.registry.extensions::<UnboundSystems>().flat_map(|listers| &listers.0);
        met.map(|name| &**name).chain(listers.flat_map(|list| list(self)))
    }
}
