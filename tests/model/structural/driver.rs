//! Does each operation to the model and then to the world.

use std::mem::take;

use shoal_ecs::prelude::*;

use super::{
    agents::AgentOp,
    components::{
        CLONES_LEFT, Kind, Numbered, gather_counts, planned_panic, reset_counts, with_type,
    },
    links::with_relation,
    menu::{Edit, Filter, Spawn, parts},
    ops::{Count, FailingClone, Op, RareOp, Targets},
    rollback::RollbackOp,
    setup::Setup,
    side::{Side, catch_planned, refusal},
    size::Size,
};

pub struct Driver {
    pub here: Side,
    pub there: Side,
    /// Shared by both worlds, and empty between operations.
    pub buffer: CommandBuffer,
    /// One in so many checks is a full comparison.
    pub compare_every: usize,
    checks: usize,
    /// Whether the other world may have changed since the last full comparison.
    there_is_due: bool,
    last_number: u32,
}

impl Driver {
    pub fn new(size: Size, setups: &[Setup; 2], compare_every: usize) -> Self {
        reset_counts();
        let [here, there] = setups.map(|setup| Side::new(&setup.resized(size)));
        let buffer = CommandBuffer::new();
        let mut driver = Self {
            here,
            there,
            buffer,
            compare_every,
            checks: 0,
            there_is_due: false,
            last_number: 0,
        };
        if size == Size::Large {
            // The second batch gets a slab of its own, and together they pass 20,000 rows.
            let batch = Op::SpawnBatch(Spawn::with_kinds(&[Kind::Word, Kind::Byte]), Count(41));
            (0..2).for_each(|_| driver.perform(&batch));
            driver.check();
        }
        driver
    }

    /// A number for a new value.
    pub fn number(&mut self) -> u32 {
        self.last_number += 1;
        self.last_number
    }

    /// Returns whether the operation called the engine. The settings may rule it out, or it may find
    /// no entity to work on.
    pub fn step(&mut self, op: &Op) -> bool {
        if let Op::Toggle(kind, lists) = *op {
            let mut has_called = false;
            for edit in Edit::toggling(kind).repeat(2) {
                lists
                    .into_iter()
                    .for_each(|targets| has_called |= self.step(&Op::Edit(edit, targets)));
            }
            return has_called;
        }
        if self.here.model.setup.watchful {
            self.here.checkpoint();
        }
        if self.here.model.setup.rehearses
            && !matches!(op, Op::Rollback(_) | Op::Rare(RareOp::SwapWorlds))
        {
            self.here.roll(RollbackOp::Snapshot);
            self.perform(op);
            self.check();
            self.here.roll(RollbackOp::RestoreOnce(self.here.saved.len() as u8 - 1));
            self.check();
        }
        let calls_before = self.here.calls + self.there.calls;
        self.perform(op);
        let has_called = self.here.calls + self.there.calls > calls_before;
        self.check();
        if self.last_number.is_multiple_of(3) && self.checks.is_multiple_of(self.compare_every) {
            self.use_agents(AgentOp::ReadGroups { in_system: false });
        }
        if self.here.model.entities.len() > self.here.model.setup.size.most_entities() {
            self.step(&Op::Rare(RareOp::Clear));
        }
        has_called
    }

    /// A wrong value or a broken invariant nearly always lasts, so a case may look for those only
    /// now and then. That also lets the engine's caches fall several operations behind.
    pub fn check(&mut self) {
        self.here.compare_briefly();
        if self.there_is_due {
            self.there.compare_briefly();
        }
        self.compare_drops();
        self.checks += 1;
        if self.checks.is_multiple_of(self.compare_every) {
            self.compare_fully();
        }
    }

    pub fn compare_fully(&mut self) {
        self.here.compare_fully();
        if take(&mut self.there_is_due) {
            self.there.compare_fully();
        }
    }

    pub fn perform(&mut self, op: &Op) {
        match *op {
            Op::Spawn(bundle) => {
                let number = self.number();
                let entity = self.here.model.spawn(&parts(bundle.kinds, number));
                self.here.expect(entity, |world| (bundle.direct)(world, number));
            }
            Op::SpawnBatch(bundle, count) => self.spawn_batch(&bundle, count, None, false),
            Op::SpawnBadBatch { bundle, count, hint, panics } => {
                self.spawn_batch(&bundle, count, Some(self.here.scale(hint)), panics);
            }
            Op::ParSpawnBatch { bundle, count, panics } => {
                self.par_spawn_batch(&bundle, count, panics);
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
                let count = self.here.despawn_in_model(filter);
                self.here.expect(count, |world| filter.despawn(world));
            }
            Op::Transfer(targets) => {
                for entity in self.here.handles(targets) {
                    let result = self.here.model.transfer(entity, &mut self.there.model);
                    let (here, other) = self.settle_there();
                    here.expect(result, |world| world.transfer(entity, other).map_err(refusal));
                }
                self.end_arrivals();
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
                self.end_arrivals();
            }
            Op::Sort(kind, modulus) => {
                let key = |number: u32| number % (u32::from(modulus) + 1);
                self.here.model.entities.sort(kind, &key);
                self.here.expect((), |world| {
                    with_type!(kind, T => world.sort_by_key::<&T, _>(|it| key(it.number())))
                });
            }
            Op::ParSort(kind, modulus) => {
                let key = |number: u32| number % (u32::from(modulus) + 1);
                self.here.model.entities.sort(kind, &key);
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
            Op::Checkpoint => {
                self.here.calls += 1;
                self.here.checkpoint();
            }
            Op::Link(link, sources, targets) if self.here.model.setup.links => {
                for (source, target) in self
                    .here
                    .handles_to_link(sources)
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
                    let target = links.targets(link, source).next().unwrap_or(source);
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
            Op::Rare(RareOp::Clear) => self.here.clear(),
            Op::Rare(RareOp::SwapWorlds) => {
                std::mem::swap(&mut self.here, &mut self.there);
                self.there_is_due = true;
            }
            #[cfg(feature = "save")]
            Op::Scene(op) => {
                self.merge_scene(op);
                self.end_arrivals();
            }
            Op::Runner(op) => self.use_runner(op),
        }
    }

    /// Gives the numbers of the bundles, and the entities that the model makes of them.
    fn model_batch(
        &mut self,
        bundle: &Spawn,
        count: Count,
        panics: bool,
    ) -> (Vec<u32>, Vec<Entity>) {
        let numbers: Vec<_> = (0..self.here.scale(count)).map(|_| self.number()).collect();
        let model = &mut self.here.model;
        // Even an empty batch fixes its archetype's place in the iteration order.
        model.entities.archetype(bundle.kinds.iter().copied().collect());
        let mut spawned = Vec::new();
        for &number in &numbers {
            spawned.push(model.spawn(&parts(bundle.kinds, number)));
            model.settle();
        }
        model.panics |= panics;
        (numbers, spawned)
    }

    fn par_spawn_batch(&mut self, bundle: &Spawn, count: Count, panics: bool) {
        let (numbers, spawned) = self.model_batch(bundle, count, panics);
        let number = |index: usize| numbers.get(index).copied().unwrap_or_else(|| planned_panic());
        let asked = if panics { 2 * numbers.len() + 1 } else { numbers.len() };
        self.here.expect(spawned, |world| (bundle.par_batch)(world, asked, &number));
    }

    fn spawn_batch(&mut self, bundle: &Spawn, count: Count, hint: Option<usize>, panics: bool) {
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
        for entity in model.holders(kind) {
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

    /// Ends a transfer in the model of the receiving world, whose panic the caller gets too.
    fn settle_there(&mut self) -> (&mut Side, &mut World) {
        self.there.model.settle();
        self.here.model.panics |= take(&mut self.there.model.panics);
        (&mut self.here, &mut self.there.world)
    }

    /// Ends an operation that may have given the other world entities.
    fn end_arrivals(&mut self) {
        self.there.remove_duplicate_uids();
        self.there_is_due = true;
        let model = &mut self.there.model;
        if model.entities.len() > model.setup.size.most_entities() {
            self.there.compare_briefly();
            self.there.compare_fully();
            self.there.clear();
        }
    }

    fn gather_drop_counts(&self) {
        // Only in a large world are values made on the pool.
        if self.here.model.setup.size == Size::Large {
            gather_counts();
        }
    }

    fn compare_drops(&self) {
        self.gather_drop_counts();
        for kind in Kind::COUNTED {
            let held = |side: &Side| side.model.entities.holder_count(kind) as isize;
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
        if Kind::ALL.into_iter().any(|kind| model.setup.of(kind).hooks.is_some()) {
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
        self.gather_drop_counts();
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
