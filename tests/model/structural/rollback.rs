//! Snapshots. A restore puts back a copy of the model that never saw the discarded future, so
//! every later operation checks that the future left no trace.

use std::collections::BTreeMap;

use arbitrary::Arbitrary;
use shoal_ecs::{Snapshot, Tick, World};

use super::{
    components::{Aligned, Bomb, Byte, CLONES_LEFT, Ghost, Heap, Kind, Tag, Wide, Word},
    feeds::Event,
    links::{Follows, Needs, Owes},
    population::Moment,
    reference::Reference,
    side::{Side, catch_planned},
};

const MOST_SNAPSHOTS: usize = 3;

#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum RollbackOp {
    Snapshot,
    Restore(u8),
    /// Restores and then lets go of the snapshot.
    RestoreOnce(u8),
    /// Goes on in a fork, and drops the original.
    Fork,
    /// Takes a snapshot that is a save too, and then loads one of those.
    #[cfg(feature = "save")]
    Save(super::saves::SaveOp),
    /// A snapshot or a restore in which a `Clone` may panic.
    FailingClone {
        restore: Option<u8>,
        after: u8,
    },
    /// It is here since its point is what a rollback does to it.
    Resource(super::resource::ResourceOp),
    /// What changed since a snapshot, or what restoring it changes.
    Report {
        pick: u8,
        restores: bool,
    },
    #[cfg(feature = "save")]
    Delta(super::deltas::DeltaOp),
}

pub struct Saved {
    pub snapshot: Snapshot,
    #[cfg(feature = "save")]
    pub file: Option<Vec<u8>>,
    hash: u64,
    pub model: Reference,
    checkpoints: Vec<(Tick, Moment)>,
    watched: BTreeMap<Kind, Moment>,
}

/// Uses every way of copying.
pub fn register(world: &mut World) {
    world.register::<Aligned>("Aligned").clone().hash();
    world.register::<Bomb>("Bomb").clone().hash();
    world.register::<Byte>("Byte").copy().hash();
    world.register::<Ghost>("Ghost").clone().frozen().hash();
    world.register::<Heap>("Heap").clone().frozen().hash();
    world.register::<Tag>("Tag").copy().hash();
    world.register::<Wide>("Wide").copy().hash();
    world.register::<Word>("Word").pod();
    world.register::<super::agents::Team>("Team").pod();
    world.register::<super::resource::Dial>("Dial").pod();
    world.register::<Event>("Event").clone().hash();
    #[cfg(feature = "save")]
    super::saves::register(world);
    world.register_relation::<Follows>("Follows");
    world.register_relation::<Needs>("Needs");
    world.register_relation::<Owes>("Owes");
}

impl Side {
    pub fn roll(&mut self, op: RollbackOp) {
        match op {
            RollbackOp::Snapshot => self.snapshot(None),
            RollbackOp::Restore(pick) => self.restore(pick, None),
            RollbackOp::RestoreOnce(pick) => {
                self.restore(pick, None);
                if let Some(index) = usize::from(pick).checked_rem(self.saved.len()) {
                    catch_planned(|| drop(self.saved.remove(index)));
                }
            }
            #[cfg(feature = "save")]
            RollbackOp::Save(op) => self.save_and_load(op),
            RollbackOp::Resource(op) => self.use_resource(op),
            RollbackOp::Report { pick, restores } => self.report_changes(pick, restores),
            #[cfg(feature = "save")]
            RollbackOp::Delta(op) => self.replicate(op),
            RollbackOp::Fork => {
                self.calls += 1;
                // It drops a snapshot of its own, and a `Bomb` in that may go off.
                let Some(fork) = catch_planned(|| self.world.fork().unwrap()) else {
                    return assert!(self.holds_a_live_bomb(), "the fork panicked");
                };
                assert_eq!(fork.state_hash().unwrap(), self.hash(), "the hash of a fork");
                assert_eq!(fork.par_hash().unwrap(), self.world.par_hash().unwrap());
                assert_eq!(fork.diff(&self.world, 1).unwrap(), []);
                let original = std::mem::replace(&mut self.world, fork);
                catch_planned(|| drop(original));
                self.model.forget_transient_values();
                self.socket = None;
            }
            RollbackOp::FailingClone { restore: None, after } => self.snapshot(Some(after % 16)),
            RollbackOp::FailingClone { restore: Some(pick), after } => {
                self.restore(pick, Some(after % 16));
            }
        }
    }

    fn hash(&self) -> u64 {
        self.world.state_hash().unwrap()
    }

    pub fn holds_a_live_bomb(&self) -> bool {
        let mut bombs = self.model.entities.records().filter_map(|it| it.number(Kind::Bomb));
        bombs.any(|number| Kind::Bomb.explodes(number))
    }

    fn snapshot(&mut self, clones_left: Option<u8>) {
        self.calls += 1;
        CLONES_LEFT.set(clones_left);
        let snapshot = catch_planned(|| self.world.snapshot().unwrap());
        let clone_failed = clones_left.is_some() && CLONES_LEFT.take().is_none();
        assert_eq!(snapshot.is_none(), clone_failed, "whether the snapshot panicked");
        let Some(snapshot) = snapshot else { return };
        self.saved.push(Saved {
            snapshot,
            #[cfg(feature = "save")]
            file: None,
            hash: self.hash(),
            model: self.model.clone(),
            checkpoints: self.checkpoints.clone(),
            watched: self.watched.clone(),
        });
        self.renew_transient_resource();
        if self.saved.len() > MOST_SNAPSHOTS {
            catch_planned(|| drop(self.saved.remove(0)));
        }
    }

    fn restore(&mut self, pick: u8, clones_left: Option<u8>) {
        let Some(index) = usize::from(pick).checked_rem(self.saved.len()) else { return };
        self.calls += 1;
        let (saved, hash_before) = (&self.saved[index], self.hash());
        if saved.model.select(&[], 0) != self.model.select(&[], 0) {
            assert_ne!(hash_before, saved.hash, "worlds with different rows have one hash");
        }
        CLONES_LEFT.set(clones_left);
        let panicked = catch_planned(|| self.world.restore(&saved.snapshot).unwrap()).is_none();
        if clones_left.is_some() && CLONES_LEFT.take().is_none() {
            assert!(panicked, "the restore swallowed a panic");
            return assert_eq!(self.hash(), hash_before, "the hash after a failed restore");
        }
        assert!(!panicked || self.holds_a_live_bomb(), "the restore panicked");
        self.return_to(index);
    }

    /// Follows a world that has gone back to `saved[index]`.
    pub fn return_to(&mut self, index: usize) {
        let saved = &self.saved[index];
        assert_eq!(self.hash(), saved.hash, "the hash after a restore or a load");
        let mut future = std::mem::replace(&mut self.model, saved.model.clone());
        self.model.keep_transient_values(&mut future);
        self.model.plugins = std::mem::take(&mut future.plugins);
        // Handles from the discarded future stay in use as stale ones.
        let gone = future.entities.records().filter(|it| !saved.model.is_alive(it.entity));
        gone.for_each(|record| self.model.remember_dead(record.entity));
        (self.checkpoints, self.watched) = (saved.checkpoints.clone(), saved.watched.clone());
    }
}
