//! A world beside its model, and the comparison of the two.

use std::{
    collections::BTreeMap,
    fmt::Debug,
    mem::take,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
};

use shoal_ecs::{Error, Tick, prelude::*};

use super::{
    components::{Kind, Numbered, PlannedPanic, with_type},
    menu::Described,
    ops::{Among, Targets},
    reference::{Reference, Refusal, Test},
    rollback::Saved,
    setup::{HookLog, Setup},
};

pub struct Side {
    pub world: World,
    pub model: Reference,
    pub hook_calls: HookLog,
    /// The latest few, as the world and the model name them.
    pub checkpoints: Vec<(Tick, u64)>,
    /// When each watching system last ran.
    pub watched: BTreeMap<Kind, u64>,
    pub saved: Vec<Saved>,
}

/// `None` if `work` ended in a planned panic. Any other panic goes on.
pub fn catch_planned<T>(work: impl FnOnce() -> T) -> Option<T> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Err(payload) if !payload.is::<PlannedPanic>() => resume_unwind(payload),
        outcome => outcome.ok(),
    }
}

pub fn refusal(error: Error) -> Refusal {
    match error {
        Error::RelationCycle { .. } => Refusal::Cycle,
        Error::DeadEntity(_) => Refusal::Dead,
        Error::MissingComponent { .. } => Refusal::Missing,
        Error::NoMatch { .. } => Refusal::NoMatch,
        Error::NotSingle { .. } => Refusal::NotSingle,
        Error::RepeatedEntity(_) => Refusal::Repeated,
        other => panic!("unexpected error: {other}"),
    }
}

impl Side {
    pub fn new(setup: &Setup) -> Self {
        let hook_calls = HookLog::default();
        let mut side = Self {
            world: setup.build(&hook_calls),
            model: Reference::new(setup),
            hook_calls,
            checkpoints: Vec::new(),
            watched: BTreeMap::new(),
            saved: Vec::new(),
        };
        if setup.worn {
            side.wear_slots();
        }
        side
    }

    fn wear_slots(&mut self) {
        for _ in 0..254 {
            let entities = [(); 4].map(|()| self.model.spawn(&Vec::new()));
            self.model.dead.clear();
            entities.into_iter().for_each(|entity| _ = self.model.take(entity));
            self.world.spawn_batch([(); 4]);
            self.world.clear();
        }
    }

    /// Does to the world what the model has just done, and expects the same result or panic.
    #[track_caller]
    pub fn expect<T: Debug + PartialEq>(&mut self, result: T, work: impl FnOnce(&mut World) -> T) {
        self.model.settle();
        let expected = (!take(&mut self.model.panics)).then_some(result);
        let found = catch_planned(|| work(&mut self.world));
        assert_eq!(found, expected, "the result (left; `None` is a panic) is not the model's");
    }

    pub fn handles(&self, targets: Targets) -> Vec<Entity> {
        let live = self.model.entities.keys().copied();
        targets.pick(&match targets.among {
            Among::Rows | Among::Pending => self.model.select(&[], 0),
            Among::Ids => live.collect(),
            Among::Anything => {
                let made_up = |bits| Entity::from_bits(bits).unwrap();
                let mut all = vec![Entity::DEAD, made_up(3 << 32 | 1), made_up(1 << 32 | 90)];
                // Handles of a later generation, in slots that are in use.
                all.extend(
                    live.clone().step_by(3).map(|entity| made_up(entity.to_bits() + (1 << 32))),
                );
                all.extend(live.chain(self.model.dead.iter().copied()));
                all.sort();
                all
            }
        })
    }

    pub fn checkpoint(&mut self) {
        self.checkpoints.insert(0, (self.world.checkpoint(), self.model.checkpoint()));
        self.checkpoints.truncate(3);
    }

    pub fn track(&mut self, kind: Kind) {
        self.model.track(kind);
        with_type!(kind, T => self.world.track_changes::<T>());
    }

    pub fn watch<T: Numbered>(&mut self) {
        struct Seen([Vec<Entity>; 2]);
        fn watcher<T: Numbered>(
            changed: Query<Entity, Changed<T>>,
            added: Query<Entity, Added<T>>,
            mut seen: ResMut<Seen>,
        ) {
            seen.0 = [changed.iter().collect(), added.iter().collect()];
        }

        self.model.track(T::KIND);
        let since = self.watched.insert(T::KIND, self.model.checkpoint()).unwrap_or(0);
        let tests = [Test::Changed(T::KIND), Test::Added(T::KIND)];
        let expected = tests.map(|test| self.model.select(&[test], since));
        self.world.insert_resource(Seen(Default::default()));
        self.model.end_step();
        let watcher = watcher::<T>.named(format!("watch {:?}", T::KIND));
        self.expect((), |world| Schedule::new().add(watcher).run(world).unwrap());
        assert_eq!(self.world.remove_resource::<Seen>().unwrap().0, expected, "changed and added");
    }

    /// Compares everything that can be read without changing it.
    pub fn compare(&mut self) {
        if let Err(broken) = self.world.validate() {
            panic!("{broken}");
        }
        let hook_calls = take(&mut *self.hook_calls.lock().unwrap());
        assert_eq!(hook_calls, take(&mut self.model.hook_calls), "hook calls");
        assert_eq!(self.world.len(), self.model.entities.len(), "number of entities");
        self.compare_filter::<()>(None);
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
        for kind in Kind::ALL {
            with_type!(kind, T => self.compare_kind::<T>());
        }
    }

    fn compare_kind<T: Numbered>(&self) {
        let kind = T::KIND;
        for (&entity, values) in &self.model.entities {
            let read = |value: &T| (value.number(), self.world.is_enabled::<T>(entity).unwrap());
            let found = self.world.get::<T>(entity).map(read).map_err(refusal);
            let expected = values.get(&kind).map(|value| (value.number, value.enabled));
            assert_eq!(found, expected.ok_or(Refusal::Missing), "the {kind:?} of {entity}");
        }
        self.compare_filter::<Disabled<T>>(None);
        if self.model.tracked.contains(&kind) {
            for &checkpoint in &self.checkpoints {
                self.compare_filter::<Changed<T>>(Some(checkpoint));
                self.compare_filter::<Added<T>>(Some(checkpoint));
            }
        }
    }

    fn compare_filter<F: Described>(&self, since: Option<(Tick, u64)>) {
        let mut query = self.world.query::<Entity>().filtered::<F>();
        if let Some((tick, _)) = since {
            query = query.since(tick);
        }
        let expected = self.model.select(&[F::TEST], since.map_or(0, |(_, time)| time));
        assert_eq!(query.iter().collect::<Vec<_>>(), expected, "{:?} since {since:?}", F::TEST);
    }
}
