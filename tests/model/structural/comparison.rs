//! Comparing a world with its model, without changing either.

use shoal_ecs::{Tick, prelude::*};

use super::{
    components::{Kind, Numbered, with_type},
    menu::Described,
    population::Moment,
    reference::Refusal,
    side::{Side, refusal},
};

impl Side {
    /// Compares what takes no longer than the calls since the last time did.
    pub fn compare_briefly(&mut self) {
        let mut hook_calls = self.hook_calls.lock().unwrap();
        assert_eq!(*hook_calls, self.model.hook_calls, "hook calls");
        hook_calls.clear();
        self.model.hook_calls.clear();
        assert_eq!(self.world.len(), self.model.entities.len(), "number of entities");
    }

    /// Compares everything else that can be read.
    pub fn compare_fully(&self) {
        if let Err(broken) = self.world.validate() {
            panic!("{broken}");
        }
        self.compare_filter::<()>(&self.model.select(&[], 0), None);
        for &entity in self.model.dead.iter().rev().take(32) {
            assert_eq!(
                self.world.contains(entity),
                self.model.is_alive(entity),
                "is {entity} alive"
            );
        }
        self.model.links.compare(&self.world);
        self.compare_scripts();
        self.compare_uids();
        self.compare_waiting_events();
        self.compare_clock();
        self.compare_resource();
        self.compare_transient_resource();
        for kind in Kind::ALL {
            with_type!(kind, T => self.compare_kind::<T>());
        }
    }

    fn compare_kind<T: Numbered>(&self) {
        let kind = T::KIND;
        for record in self.model.entities.records() {
            let entity = record.entity;
            let read = |value: &T| (value.number(), self.world.is_enabled::<T>(entity).unwrap());
            let found = self.world.get::<T>(entity).map(read).map_err(refusal);
            let expected = record.get(kind).map(|value| (value.number, value.enabled));
            assert_eq!(found, expected.ok_or(Refusal::Missing), "the {kind:?} of {entity}");
        }
        let holders = self.model.holders(kind);
        self.compare_filter::<Disabled<T>>(&holders, None);
        if self.model.tracked.without(self.model.unknown_ticks).contains(kind) {
            for &checkpoint in &self.checkpoints {
                self.compare_filter::<Changed<T>>(&holders, Some(checkpoint));
                self.compare_filter::<Added<T>>(&holders, Some(checkpoint));
            }
        }
    }

    /// `candidates` include every match, in iteration order.
    fn compare_filter<F: Described>(&self, candidates: &[Entity], since: Option<(Tick, Moment)>) {
        let mut query = self.world.query::<Entity>().filtered::<F>();
        if let Some((tick, _)) = since {
            query = query.since(tick);
        }
        let moment = since.map_or(0, |(_, moment)| moment);
        let passes = |entity: &Entity| F::TEST.passes(&self.model.entities[*entity], moment);
        let expected = || candidates.iter().copied().filter(passes);
        assert!(
            query.iter().eq(expected()),
            "{:?} since {since:?} gives {:?}, not {:?}",
            F::TEST,
            Vec::from_iter(query.iter()),
            Vec::from_iter(expected())
        );
    }
}
