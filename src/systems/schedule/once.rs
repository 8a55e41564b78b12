//! Running one system outside any lasting schedule.

use super::Schedule;
use crate::{Error, IntoSystem, System, World, types::panic::HeldPanic};

/// No user's schedule can have this name.
pub(super) const ONCE: &str = "shoal::once";

impl World {
    /// Runs a system now, if its conditions hold, and applies its commands. It ends no step, and fails as
    /// [`Schedule::run`] would.
    ///
    /// The system keeps nothing: a `Local` starts at its default, a change filter matches everything, and a
    /// reader gets the events that are waiting. If it has any of those, the world's schedules set
    /// themselves up again at their next run, as after a restore. For a system that runs often, keep a
    /// [`Schedule`].
    ///
    /// ```
    /// # use shoal_ecs::prelude::*;
    /// struct Egg;
    ///
    /// let mut world = World::new();
    /// world.run_once(|mut commands: Commands| _ = commands.spawn((Egg,)))?;
    /// assert_eq!(world.len(), 1);
    /// # Ok::<(), shoal_ecs::Error>(())
    /// ```
    pub fn run_once<M>(&mut self, system: impl IntoSystem<M>) -> Result<(), Error> {
        run_once(system.into_system(), self)
    }
}

fn run_once(system: System, world: &mut World) -> Result<(), Error> {
    let mut schedule = Schedule::with_name(ONCE.into());
    schedule.set_ends_step(false).add_system(system);
    let mut panic = HeldPanic::default();
    let outcome = panic.catch(|| schedule.run(world));
    // Forgetting starts a new epoch, which a system with no state is spared.
    if let Some(node) = schedule.nodes.iter().find(|node| node.has_state) {
        panic.catch(|| world.forget_state(|key| key.system == node.key));
    }
    panic.resume_or_return(outcome.unwrap_or(Ok(())))
}
