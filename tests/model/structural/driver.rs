//! Takes two worlds and their models through a case, and checks them along the way.

use std::mem::take;

use shoal_ecs::prelude::*;

use super::{
    agents::AgentOp,
    components::{CLONES_LEFT, Kind, Numbered, gather_counts, reset_counts, with_type},
    intervals::Intervals,
    menu::{Edit, Spawn, parts},
    ops::{Count, FailingClone, Op, RareOp},
    rollback::RollbackOp,
    setup::Setup,
    side::{Side, catch_planned},
    size::Size,
};

pub struct Driver {
    pub here: Side,
    pub there: Side,
    /// Shared by both worlds, and empty between operations.
    pub buffer: CommandBuffer,
    pub intervals: Intervals,
    steps: usize,
    checks: usize,
    /// Whether the other world may have changed since the last full comparison.
    there_is_due: bool,
    last_number: u32,
}

impl Driver {
    pub fn new(size: Size, setups: &[Setup; 2], intervals: Intervals) -> Self {
        reset_counts();
        let [here, there] = setups.map(|setup| Side::new(&setup.resized(size)));
        let buffer = CommandBuffer::new();
        let mut driver = Self {
            here,
            there,
            buffer,
            intervals,
            steps: 0,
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
        self.steps += 1;
        if self.here.model.setup.rehearses
            && self.steps.is_multiple_of(self.intervals.rehearsal)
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
        if self.last_number.is_multiple_of(3)
            && self.checks.is_multiple_of(self.intervals.comparison)
        {
            self.use_agents(AgentOp::ReadGroups { in_system: false });
        }
        if self.here.model.entities.len() > self.here.model.setup.size.most_entities() {
            self.step(&Op::Rare(RareOp::Clear));
        }
        has_called
    }

    pub fn check(&mut self) {
        self.here.compare_briefly();
        if self.there_is_due {
            self.there.compare_briefly();
        }
        self.compare_drops();
        self.checks += 1;
        if self.checks.is_multiple_of(self.intervals.comparison) {
            self.compare_fully();
        }
    }

    pub fn compare_fully(&mut self) {
        self.here.compare_fully();
        if take(&mut self.there_is_due) {
            self.there.compare_fully();
        }
    }

    pub fn swap_worlds(&mut self) {
        std::mem::swap(&mut self.here, &mut self.there);
        self.there_is_due = true;
    }

    /// Ends an operation that may have given the other world entities.
    pub fn end_arrivals(&mut self) {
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
            let has_clones = self.here.has_copies() || self.there.has_copies();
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
        let is_hooked =
            |kind| model.setup.of(kind).hooks.is_some() || model.plugins.has_hook_on(kind);
        if Kind::ALL.into_iter().any(is_hooked) {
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
