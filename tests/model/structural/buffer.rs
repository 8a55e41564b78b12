//! Deferred commands. The model applies them strictly one at a time, so agreeing with it shows
//! that the engine's runs change neither ids nor row order.

use std::mem::{replace, take};

use shoal_ecs::{CommandTarget, prelude::*};

use super::{
    components::{Kind, planned_panic, with_type},
    driver::Driver,
    feeds::{Event, Topic},
    links::with_relation,
    menu::parts,
    ops::{Among, Command, Fate, Targets},
    parts::Parts,
    reference::Reference,
    side::MOST_LINKS_AT_ONCE,
};

#[derive(Clone, Copy)]
enum Aim {
    Handle(Entity),
    /// The buffer's nth spawn.
    Pending(usize),
    /// A pending handle of another buffer.
    Foreign,
}

#[derive(Clone, Copy)]
struct Step {
    command: Command,
    aim: Aim,
    /// The far end of a link.
    previous_aim: Aim,
    number: u32,
}

impl Step {
    fn payload(self) -> Parts {
        match self.command {
            Command::Spawn(bundle) => parts(bundle.kinds, self.number),
            Command::Edit(edit) | Command::EditIfPresent(edit) => parts(edit.inserted, self.number),
            _ => Parts::new(),
        }
    }
}

impl Driver {
    pub fn run_buffer(&mut self, commands: &[(Command, Targets)], fate: Fate) {
        let reserve =
            if let Fate::ApplyInSystem { reserve } = fate { self.here.scale(reserve) } else { 0 };
        let reserved: Vec<_> = (0..reserve).map(|_| self.here.model.spawn(&[])).collect();
        let steps = self.plan(commands);
        let Self { here, buffer, .. } = self;
        match fate {
            Fate::Apply => {
                record(&steps, buffer);
                let counts = apply(&steps, &mut here.model);
                here.expect(counts, |world| {
                    let counts = buffer.apply(world);
                    (counts.applied, counts.skipped)
                });
            }
            Fate::ApplyInSystem { .. } => {
                apply(&steps, &mut here.model);
                here.model.end_step();
                let system = move |mut ids: EntityIds, mut commands: Commands| {
                    reserved.iter().for_each(|&id| assert_eq!(ids.reserve(), id, "reserved id"));
                    record(&steps, &mut commands);
                };
                here.expect((), |world| Schedule::new().add(system).run(world).unwrap());
            }
            Fate::Discard { keep_buffer } => {
                record(&steps, buffer);
                steps.iter().for_each(|step| here.model.drop_parts(&step.payload()));
                here.expect((), |_| if keep_buffer { buffer.clear() } else { drop(take(buffer)) });
            }
        }
        assert!(buffer.is_empty(), "the buffer still holds commands");
    }

    fn plan(&mut self, commands: &[(Command, Targets)]) -> Vec<Step> {
        let (mut steps, mut pending) = (Vec::new(), vec![Aim::Foreign]);
        for &(command, targets) in commands {
            let count = self.here.scale(targets.count);
            let mut aims = match (command, targets.among) {
                (Command::SetEnabled(kind, _), _) if !self.here.model.setup.of(kind).switchable => {
                    continue;
                }
                (Command::Link(_), _) if !self.here.model.setup.links => continue,
                (Command::Spawn(_), _) => {
                    let spawns = pending.len() - 1;
                    pending.extend((spawns..spawns + count).map(Aim::Pending));
                    pending[spawns + 1..].to_vec()
                }
                (_, Among::Pending) => targets.pick(&pending, count),
                _ => self.here.handles(targets).into_iter().map(Aim::Handle).collect(),
            };
            if let Command::Link(_) = command {
                aims.truncate(MOST_LINKS_AT_ONCE);
            }
            for aim in aims {
                let previous_aim = steps.last().map_or(aim, |step: &Step| step.aim);
                steps.push(Step { command, aim, previous_aim, number: self.number() });
            }
        }
        steps
    }
}

fn record(steps: &[Step], buffer: &mut CommandBuffer) {
    let foreign = CommandBuffer::new().spawn(());
    let mut spawned = Vec::new();
    for &Step { command, aim, previous_aim, number } in steps {
        if let Command::Spawn(bundle) = command {
            spawned.push((bundle.deferred)(buffer, number));
            continue;
        }
        let [handle, previous] = [aim, previous_aim].map(|aim| match aim {
            Aim::Handle(entity) => Ok(entity),
            Aim::Pending(nth) => Err(spawned[nth]),
            Aim::Foreign => Err(foreign),
        });
        let [target, previous] =
            [handle, previous].map(|it| it.map_or_else(CommandTarget::from, CommandTarget::from));
        match command {
            Command::Spawn(_) => unreachable!(),
            Command::Despawn => buffer.despawn(target),
            Command::Edit(edit) => (edit.deferred)(buffer, target, number),
            Command::EditIfPresent(edit) => (edit.deferred_if_present)(buffer, target, number),
            Command::SetEnabled(kind, on) => {
                with_type!(kind, T => buffer.set_enabled::<T>(target, on))
            }
            Command::Link(link) => with_relation!(link, R => buffer.link::<R>(target, previous)),
            Command::Unlink(link) => {
                with_relation!(link, R => buffer.unlink::<R>(target, previous))
            }
            Command::UnlinkTargets(link) => {
                with_relation!(link, R => buffer.unlink_targets::<R>(target))
            }
            Command::Reweigh(link, weight) => {
                with_relation!(link, R => buffer.set_link_weight::<R>(target, previous, weight.nth(0)))
            }
            Command::Send => buffer.send(Event(Box::new(number.into()))),
            Command::Run(fuse) => buffer.run(move |world| {
                _ = handle.or_else(|pending| world.resolve(pending)).map(|it| world.despawn(it));
                if fuse == 0 {
                    planned_panic();
                }
            }),
        }
    }
}

/// Returns how many were applied and how many skipped.
fn apply(steps: &[Step], model: &mut Reference) -> (usize, usize) {
    let (mut spawned, mut applied) = (Vec::new(), 0);
    for step in steps {
        let [entity, previous] = [step.aim, step.previous_aim].map(|aim| match aim {
            Aim::Handle(entity) => entity,
            Aim::Pending(nth) if nth < spawned.len() => spawned[nth],
            _ => Entity::DEAD,
        });
        let took_effect = match step.command {
            Command::Spawn(_) => {
                spawned.push(model.spawn(&step.payload()));
                true
            }
            Command::Despawn => model.despawn(entity).is_ok(),
            Command::Edit(edit) => model.edit_and_drop(entity, edit.removed, &step.payload()),
            Command::EditIfPresent(edit) => {
                model.exchange(entity, edit.removed, &step.payload()).is_ok()
            }
            Command::SetEnabled(kind, on) => {
                model.value(entity, kind).map(|value| value.enabled = on).is_ok()
            }
            Command::Link(link) => model.link(link, entity, previous).is_ok(),
            Command::Unlink(link) => model.links.unlink(link, entity, previous),
            Command::UnlinkTargets(link) => {
                model.links.unlink_targets(link, entity);
                model.is_alive(entity)
            }
            Command::Reweigh(link, weight) => {
                model.links.reweigh(link, entity, previous, weight.nth(0))
            }
            Command::Send => {
                model.feeds.entry(Topic::Events).or_default().send(step.number.into());
                true
            }
            Command::Run(fuse) => {
                let panicked_before = replace(&mut model.panics, fuse == 0);
                _ = model.despawn(entity);
                model.settle();
                if model.panics {
                    break;
                }
                model.panics = panicked_before;
                true
            }
        };
        model.settle();
        applied += usize::from(took_effect);
    }
    (applied, steps.len() - applied)
}
