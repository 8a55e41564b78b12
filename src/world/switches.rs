use std::{collections::BTreeSet, sync::Arc};

use super::World;
use crate::Error;

/// Which systems are switched off. It is part of the world because it affects the next step.
#[derive(Clone, Default)]
pub(crate) struct Switches {
    pub off: BTreeSet<Arc<str>>,
    /// Every system that was bound to the world; kept only to catch misspelt names.
    pub known: BTreeSet<Arc<str>>,
}

impl World {
    /// Switches the systems of this name on or off, in every schedule. A system that is off is
    /// passed over, and finds its changes and events waiting when it is back on.
    ///
    /// From a system, call it in a [`run`](crate::CommandBuffer::run) command. It fails unless a
    /// schedule with such a system has run on this world or was
    /// [prepared](crate::Schedule::prepare) for it.
    pub fn set_system_enabled(&mut self, name: &str, enabled: bool) -> Result<(), Error> {
        let Switches { off, known } = &mut self.switches;
        let Some(name) = known.get(name) else {
            return Err(Error::Misuse(format!(
                "no system named `{name}` has met this world; it knows {known:?}. Check the \
                 spelling, or call `Schedule::prepare` first"
            )));
        };
        match enabled {
            true => off.remove(name),
            false => off.insert(name.clone()),
        };
        Ok(())
    }

    /// Whether systems of this name run, as all do at first.
    pub fn is_system_enabled(&self, name: &str) -> bool {
        !self.switches.off.contains(name)
    }
}
