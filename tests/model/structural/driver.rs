//! Does each operation to the model and then to the world.

use std::mem::take;

use shoal_ecs::prelude::*;

use super::{
    agents::AgentOp,
    components::{CLONES_LEFT, Kind, Numbered, planned_panic, reset_counts, with_type},
    links::with_relation,
    menu::{Edit, Filter, Spawn, parts},
    ops::{FailingClone, Op, RareOp, Targets},
    reference::Test,
    rollback::RollbackOp,
    setup::Setup,
    side::{Side, catch_planned, refusal},
};

/// A world with more entities is cleared, so that no case is slow.
const MOST_ENTITIES: usize = 700;

pub struct Driver {
    pub here: Side,
    there: Side,
    /// Shared by both worlds, and empty between operations.
    pub buffer: CommandBuffer,
    last_number: u32,
}

impl Driver {
    pub fn new([here, there]: &[Setup; 2]) -> Self {
        reset_counts();
        let (here, there) = (Side::new(here), Side::new(there));
        Self { here, there, buffer: CommandBuffer::new(), last_number: 0 }
    }

    /// A number for a new value.
    pub fn number(&mut self) -> u32 {
        self.last_number += 1;
        self.last_number
    }

    pub fn step(&mut self, op: &Op) {
        if let Op::Toggle(kind, targets) = *op {
            for edit in Edit::toggling(kind).repeat(2) {
                targets.into_iter().for_each(|targets| self.step(&Op::Edit(edit, targets)));
            }
            return;
        }
        if self.here.model.setup.watchful {
            self.here.checkpoint();
        }
        if self.here.model.setup.rehearses
            && !matches!(op, Op::Rollback(_) | Op::Rare(RareOp::SwapWorlds))
        {
            self.here.roll(RollbackOp::Snapshot);
            self.perform(op);
            self.here.compare();
            self.here.roll(RollbackOp::RestoreOnce(self.here.saved.len() as u8 - 1));
            self.here.compare();
        }
        self.perform(op);
        self.here.compare();
        self.compare_drops();
        if self.last_number.is_multiple_of(3) {
            self.use_agents(AgentOp::ReadGroups { in_system: false });
        }
        if self.here.model.entities.len() > MOST_ENTITIES {
            self.step(&Op::Rare(RareOp::Clear));
        }
    }

    fn perform(&mut self, op: &Op) {
        match *op {
            Op::Spawn(bundle) => {
                let number = self.number();
                let entity = self.here.model.spawn(&parts(bundle.kinds, number));
                self.here.expect(entity, |world| (bundle.direct)(world, number));
            }
            Op::SpawnBatch(bundle, count) => self.spawn_batch(&bundle, count.0, None, false),
            Op::SpawnBadBatch { bundle, count, hint, panics } => {
                self.spawn_batch(&bundle, count.0, Some(hint.0), panics);
            }
            Op::ParSpawnBatch { bundle, count, panics } => {
                self.par_spawn_batch(&bundle, count.0, panics);
            }
            Op::Despawn(targets) => {
                for entity in self.here.handles(targets) {
                    let result = self.here.model.despawn(entity);
                    self.here.expect(result, |world| world.despawn(entity).map_err(refusal));
                }
            }
            Op::Edit(edit, targets) => {
                self.here.handles(targets).into_iter().for_each(|entity| self.edit(&edit, entity));
            }
            Op::Toggle(..) => unreachable!("it is taken as several steps"),
            Op::WriteAll(kind) => self.write_all(kind),
            Op::Write(kind, targets) => {
                self.here.handles(targets).into_iter().for_each(|entity| self.write(kind, entity));
            }
            Op::SetEnabled(kind, on, targets) if self.here.model.setup.of(kind).switchable => {
                for entity in self.here.handles(targets) {
                    let result = self.here.model.value(entity, kind).map(|it| it.enabled = on);
                    self.here.expect(result, |world| {
                        with_type!(kind, T => world.set_enabled::<T>(entity, on)).map_err(refusal)
                    });
                }
            }
            Op::SetEnabled(..) => {}
            Op::EditWhere(edit, filter) => self.edit_where(&edit, filter),
            Op::DespawnWhere(filter) => {
                let count = self.despawn_in_model(filter);
                self.here.expect(count, |world| filter.despawn(world));
            }
            Op::Transfer(targets) => {
                for entity in self.here.handles(targets) {
                    let result = self.here.model.transfer(entity, &mut self.there.model);
                    let (here, other) = self.settle_there();
                    here.expect(result, |world| world.transfer(entity, other).map_err(refusal));
                }
                self.there.compare();
            }
            Op::TransferWhere(filter) => {
                let (here, there) = (&mut self.here.model, &mut self.there.model);
                let mut moved = Vec::new();
                for old in here.select(&[filter.test()], 0) {
                    moved.extend(here.transfer(old, there).map(|new| (old, new)));
                    there.settle();
                    here.settle();
                }
                let (here, other) = self.settle_there();
                here.expect(moved, |world| filter.transfer(world, other));
                self.there.compare();
            }
            Op::Sort(kind, modulus) => {
                let key = |number: u32| number % (u32::from(modulus) + 1);
                self.here.model.sort(kind, key);
                self.here.expect((), |world| {
 with_type!(kind, T => world.sort_by_key::<&T, _>(|value| key(value.number())))
 });
            }
            Op::ParSort(kind, modulus) => {
                let key = |number: u32| number % (u32::from(modulus) + 1);
                self.here.model.sort(kind, key);
                self.here.expect((), |world| {
                    with_type!(kind, T => world.par_sort_by_key::<&T, _>(|it| key(it.number())))
                });
            }
            Op::Buffer(ref commands, fate) => self.run_buffer(commands, fate),
            Op::Query { switch_off, shape, form, since, batch_size } => {
                if let Some(targets) = switch_off {
                    self.perform(&Op::SetEnabled(
                        Kind::Word,
                        false,
                        Targets { whole_list: false, ..targets },
                    ));
                }
                shape.check(&mut self.here, &mut self.buffer, form, [since, batch_size]);
            }
            Op::Watch(_) | Op::Track(_) if self.here.model.setup.unmarked => {}
            Op::Watch(kind) => with_type!(kind, T => self.here.watch::<T>()),
            Op::Track(kind) => self.here.track(kind),
            Op::Checkpoint => self.here.checkpoint(),
            Op::Link(link, sources, targets) if self.here.model.setup.links => {
                for (source, target) in self
                    .here
                    .handles(sources)
                    .into_iter()
                    .zip(self.here.handles(targets).into_iter().cycle())
                {
                    let result = self.here.model.link(link, source, target);
                    self.here.expect(result, |world| {
                        with_relation!(link, R => world.link::<R>(source, target)).map_err(refusal)
                    });
                }
            }
            Op::Link(..) => {}
            Op::Unlink(link, sources) => {
                for source in self.here.handles(sources) {
                    let links = &mut self.here.model.links;
                    let target = links.targets(link, source).first().copied().unwrap_or(source);
                    let result = links.unlink(link, source, target);
                    self.here.expect(
                        result,
                        |world| with_relation!(link, R => world.unlink::<R>(source, target)),
                    );
                }
            }
            Op::UnlinkTargets(link, sources) => {
                for source in self.here.handles(sources) {
                    self.here.model.links.unlink_targets(link, source);
                    self.here.expect(
                        (),
                        |world| with_relation!(link, R => world.unlink_targets::<R>(source)),
                    );
                }
            }
            Op::Links(op) => self.use_links(op),
            Op::Rollback(op) => self.here.roll(op),
            Op::Feed(op) => self.use_feed(op),
            Op::Columns(op) => self.use_columns(op),
            Op::Agents(ops) => ops.into_iter().for_each(|op| self.use_agents(op)),
            #[cfg(feature = "random")]
            Op::Post(op) => self.here.post(op),
            Op::Bytes(op) => self.use_bytes(op),
            #[cfg(feature = "prefab")]
            Op::Prefab(op) => self.use_prefabs(op),
            Op::Rare(RareOp::Clear) => {
                self.despawn_in_model(Filter::All);
                self.here.expect((), World::clear);
            }
            Op::Rare(RareOp::SwapWorlds) => std::mem::swap(&mut self.here, &mut self.there),
        }
    }

    /// Gives the numbers of the bundles, and the entities that the model makes of them.
    fn model_batch(
        &mut self,
        bundle: &Spawn,
        count: usize,
        panics: bool,
    ) -> (Vec<u32>, Vec<Entity>) {
        let numbers: Vec<_> = (0..count).map(|_| self.number()).collect();
        let model = &mut self.here.model;
        // Even an empty batch fixes its archetype's place in the iteration order.
        model.archetype(bundle.kinds.iter().copied());
        let mut spawned = Vec::new();
        for &number in &numbers {
            spawned.push(model.spawn(&parts(bundle.kinds, number)));
            model.settle();
        }
        model.panics |= panics;
        (numbers, spawned)
    }

    fn par_spawn_batch(&mut self, bundle: &Spawn, count: usize, panics: bool) {
        let (numbers, spawned) = self.model_batch(bundle, count, panics);
        let number = |index: usize| numbers.get(index).copied().unwrap_or_else(|| planned_panic());
        let asked = if panics { 2 * count + 1 } else { count };
        self.here.expect(spawned, |world| (bundle.par_batch)(world, asked, &number));
    }

    fn spawn_batch(&mut self, bundle: &Spawn, count: usize, hint: Option<usize>, panics: bool) {
        let (numbers, spawned) = self.model_batch(bundle, count, panics);
        let mut batch = Batch { numbers: numbers.into_iter(), hint, panics };
        self.here.expect(spawned, |world| (bundle.batch)(world, &mut batch));
    }

    fn edit(&mut self, edit: &Edit, entity: Entity) {
        let number = self.number();
        let result = self.here.model.exchange(entity, edit.removed, &parts(edit.inserted, number));
        self.here.expect(result, |world| (edit.direct)(world, entity, number).map_err(refusal));
    }

    fn write(&mut self, kind: Kind, entity: Entity) {
        let number = kind.fit(self.number());
        let result = self.here.model.write(entity, kind, number);
        self.here.expect(result, |world| {
            with_type!(kind, T => world.get_mut::<T>(entity).map(|value| value.set(number)))
                .map_err(refusal)
        });
    }

    fn write_all(&mut self, kind: Kind) {
        let (number, model) = (kind.fit(self.number()), &mut self.here.model);
        for entity in model.select(&[Test::With(kind)], 0) {
            model.write(entity, kind, number).unwrap();
        }
        self.here.expect((), |world| with_type!(kind, T => world.query_mut::<&mut T>().for_each(|value| value.set(number))));
    }

    fn edit_where(&mut self, edit: &Edit, filter: Filter) {
        let number = self.number();
        let (model, inserted) = (&mut self.here.model, parts(edit.inserted, number));
        let matches = model.select(&[filter.test()], 0);
        for &entity in &matches {
            model.edit_and_drop(entity, edit.removed, &inserted);
            model.settle();
        }
        model.drop_parts(&inserted);
        self.here.expect(matches.len(), |world| (edit.bulk)(world, filter, number));
    }

    fn despawn_in_model(&mut self, filter: Filter) -> usize {
        let matches = self.here.model.select(&[filter.test()], 0);
        for &entity in &matches {
            _ = self.here.model.despawn(entity);
            self.here.model.settle();
        }
        matches.len()
    }

    /// Ends a transfer in the model of the receiving world, whose panic the caller gets too.
    fn settle_there(&mut self) -> (&mut Side, &mut World) {
        self.there.model.settle();
        self.here.model.panics |= take(&mut self.there.model.panics);
        (&mut self.here, &mut self.there.world)
    }

    fn compare_drops(&self) {
        for kind in Kind::COUNTED {
            let held = |side: &Side| side.model.select(&[Test::With(kind)], 0).len() as isize;
            let (live, held) = (kind.live(), held(&self.here) + held(&self.there));
            #[cfg(feature = "prefab")]
            let held = held + self.here.model.in_prefabs(kind) + self.there.model.in_prefabs(kind);
            // How many clones the snapshots share is not specified.
            let has_clones = !self.here.saved.is_empty() || !self.there.saved.is_empty();
            assert!(
                live == held || (has_clones && live > held),
                "{live} {kind:?}s live, not {held}"
            );
        }
    }

    /// Each entity must end up with all of the bundle or none of it.
    pub fn fail_a_clone(&mut self, &FailingClone { edit, filter, after }: &FailingClone) {
        let number = self.number();
        let Side { world, model, .. } = &mut self.here;
        CLONES_LEFT.set(Some(after % 16));
        catch_planned(|| (edit.bulk)(world, filter, number));
        CLONES_LEFT.set(None);
        world.validate().unwrap();
        if model.setup.configured.values().any(|config| config.hooks.is_some()) {
            return;
        }
        for entity in model.select(&[], 0) {
            let read = |kind| with_type!(kind, T => world.get::<T>(entity).ok().map(T::number));
            let found = Kind::ALL.map(read);
            let before = Kind::ALL.map(|kind| Some(model.value(entity, kind).ok()?.number));
            model.edit(entity, edit.removed, &parts(edit.inserted, number));
            let after = Kind::ALL.map(|kind| Some(model.value(entity, kind).ok()?.number));
            assert!(found == before || found == after, "{entity} is half edited: {found:?}");
        }
    }

    pub fn finish(self) {
        for side in [self.here, self.there] {
            catch_planned(|| drop(side));
        }
        assert_eq!(Kind::COUNTED.map(Kind::live), [0; 3], "values left after dropping the worlds");
    }
}

struct Batch {
    numbers: std::vec::IntoIter<u32>,
    hint: Option<usize>,
    panics: bool,
}

impl Iterator for Batch {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        self.numbers.next().or_else(|| self.panics.then(|| planned_panic()))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.hint.map_or(self.numbers.size_hint(), |hint| (hint, Some(hint)))
    }
}
