//! Which systems are disabled, and which names the world knows, as a part of the state.

use super::{Hashes, Part};
use crate::{
    World,
    systems::{
        enabling::{DisabledSystems, KnownSystems, NameSet},
        schedule::Watchers,
    },
    types::error::Misuse,
    world::Attachment,
};

#[derive(Clone, Default)]
pub(crate) struct SystemsImage {
    pub disabled: NameSet,
    pub known: NameSet,
}

impl Part for SystemsImage {
    // Watchers are no state: nothing copies, hashes or replaces them.
    const ATTACHMENTS: &[usize] = &[DisabledSystems::INDEX, KnownSystems::INDEX, Watchers::INDEX];

    fn capture(world: &World) -> Result<Self, Misuse> {
        let known = world.attachments.get::<KnownSystems>().map(|known| known.present.clone());
        Ok(Self { disabled: world.disabled_systems(), known: known.unwrap_or_default() })
    }

    fn duplicate(&self, _: &World) -> Self {
        self.clone()
    }

    fn install(self, world: &mut World) {
        world.set_disabled_systems(self.disabled);
        world.attachments.get_or_default::<KnownSystems>().replace(self.known);
    }

    fn fork_settings(world: &World, fork: &mut World) {
        if let Some(known) = world.attachments.get::<KnownSystems>() {
            fork.attachments.get_or_default::<KnownSystems>().inherit(known);
        }
    }

    fn hash(world: &World, hashes: &mut Hashes) -> Result<(), Misuse> {
        // The label is hashed too, so its words are fixed.
        let mut add = |system| hashes.add(format!("the switch of system {system}"), |_| Ok(()));
        world.disabled_systems().iter().try_for_each(&mut add)
    }
}
