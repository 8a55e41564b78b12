//! What is done to a twin between its steps.

use std::mem;

use shoal_ecs::{AccessKind, Entity, Error, SaveFormat, TypeInUse, World, random::Random};

use super::{
    Twin,
    pair::{Problem, Trial},
};
use crate::{fault::Fault, gaps, model::Model};

impl Trial<'_> {
    /// Returns whether the model was rebuilt, after which it must still equal the reference.
    pub(super) fn interrupt(self, model: &mut Model, step: u64) -> Result<bool, Problem> {
        let mut interrupt = || match self.twin {
            Twin::Restored => self.restore(model, step).map(|()| true),
            Twin::Forked => self.fork(model, step).map(|()| true),
            Twin::Reloaded(format) => self.reload(model, format).map(|()| true),
            Twin::Shuffled => {
                let order = Random::new(step).dice("shuffle");
                model.world_mut().par_sort_by_key::<Entity, _>(|it| order.roll(it).bits());
                Ok(false)
            }
            _ => Ok(false),
        };
        let is_rebuilt = self.twin_pool().run(|| Ok(interrupt()))??;
        if is_rebuilt {
            // A new runner puts its own inbox into the world, which the inputs may post to.
            self.twin_pool().run(|| Ok(model.start()?))?;
        }
        Ok(is_rebuilt)
    }

    fn restore(self, model: &mut Model, step: u64) -> Result<(), Problem> {
        let snapshot = model.world_mut().snapshot();
        let snapshot = snapshot.map_err(refusal(model.world(), gaps::hinder_snapshots))?;
        self.run_ahead(model, step)?;
        model.world_mut().restore(&snapshot).map_err(Fault::from)?;
        let mut rebuilt = self.rebuild()?;
        mem::swap(rebuilt.world_mut(), model.world_mut());
        *model = rebuilt;
        Ok(())
    }

    fn fork(self, model: &mut Model, step: u64) -> Result<(), Problem> {
        let fork = model.world_mut().fork();
        let mut fork = fork.map_err(refusal(model.world(), gaps::hinder_snapshots))?;
        self.run_ahead(model, step)?;
        // A runner puts its own inbox back.
        let is_left_behind = |it: &TypeInUse| {
            it.is_transient && it.kind == AccessKind::Resource && it.name != "Inbox"
        };
        let needs_transients = model.world().types_in_use().iter().any(is_left_behind);
        *model = self.rebuild()?;
        if needs_transients {
            let snapshot = fork.snapshot().map_err(Fault::from)?;
            return model.world_mut().restore(&snapshot).map_err(|error| {
                Problem::Unable(format!("it needs the transient resources of a new world: {error}"))
            });
        }
        *model.world_mut() = fork;
        Ok(())
    }

    fn reload(self, model: &mut Model, format: SaveFormat) -> Result<(), Problem> {
        let save = model.save(format).map_err(refusal(model.world(), gaps::hinder_saves))?;
        *model = self.check.builder.resume(self.twin.options(), &save)?;
        Ok(())
    }

    /// Takes a step that is then thrown away, and must leave no trace.
    fn run_ahead(self, model: &mut Model, step: u64) -> Result<(), Fault> {
        self.check.give_inputs(model.world_mut(), step);
        Ok(model.step()?)
    }

    fn rebuild(self) -> Result<Model, Fault> {
        self.check.builder.build(self.twin.options())
    }
}

/// A model need not be set up for snapshots or saves. If it is, they must work.
fn refusal(world: &World, is_hindered: fn(&World) -> bool) -> impl FnOnce(Error) -> Problem {
    move |error| match is_hindered(world) {
        true => Problem::Unable(error.to_string()),
        false => Problem::TwinFailed(error.into()),
    }
}
