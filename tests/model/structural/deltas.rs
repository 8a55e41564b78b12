//! Deltas. A replica must equal the model after each, whatever happened since the last.

use arbitrary::Arbitrary;
use shoal_ecs::{DeltaWriter, Replica, TypeFilter, prelude::*};

use super::{
    components::{Kind, Numbered, with_type},
    filters::Test,
    reference::Reference,
    setup::HookLog,
    side::Side,
};

#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum DeltaOp {
    /// Starts a stream if there is none.
    Send,
    /// Replaces the replica with one that catches up, and then sends.
    CatchUp,
    /// Starts a new stream of `Word`s, `Heap`s and links alone.
    Filter,
    /// Ends the stream, so that the drop counts are exact again.
    Stop,
}

const FILTERED_KINDS: [Kind; 2] = [Kind::Heap, Kind::Word];

pub struct Spectator {
    writer: DeltaWriter,
    replica: Replica,
    is_filtered: bool,
    hook_calls: HookLog,
}

impl Side {
    pub fn replicate(&mut self, op: DeltaOp) {
        // A delta reads values back to check them, and dropping such a `Bomb` would end it.
        if self.holds_a_live_bomb() {
            return;
        }
        self.calls += 1;
        let mut spectator = match (op, self.spectator.take()) {
            (DeltaOp::Stop, _) => return,
            (DeltaOp::Filter, _) => self.new_spectator(true),
            (_, None) => self.new_spectator(false),
            (DeltaOp::Send, Some(spectator)) => spectator,
            (DeltaOp::CatchUp, Some(mut spectator)) => {
                spectator.replica = Replica::new(self.model.setup.build(&spectator.hook_calls));
                spectator
                    .replica
                    .apply(&spectator.writer.catch_up(&mut self.world).unwrap())
                    .unwrap();
                spectator
            }
        };
        let delta = spectator.writer.write(&mut self.world).unwrap();
        spectator.replica.apply(&delta).unwrap();
        assert!(spectator.replica.apply(&delta).is_err(), "a delta was taken twice");
        spectator.compare(&self.model, &self.world);
        self.spectator = Some(spectator);
    }

    fn new_spectator(&self, is_filtered: bool) -> Box<Spectator> {
        let some = TypeFilter::only(["Heap", "Word", "shoal::ChildOf", "Follows", "Needs", "Owes"]);
        let writer = DeltaWriter::new(if is_filtered { some } else { TypeFilter::ALL });
        let hook_calls = HookLog::default();
        let replica = Replica::new(self.model.setup.build(&hook_calls));
        Box::new(Spectator { writer, replica, is_filtered, hook_calls })
    }
}

impl Spectator {
    fn compare(&self, model: &Reference, sender: &World) {
        let replica = self.replica.world();
        replica.validate().unwrap();
        assert_eq!(*self.hook_calls.lock().unwrap(), [], "hook calls of the replica");
        assert_eq!(replica.len(), model.entities.len(), "number of replicated entities");
        assert!(model.entities.records().all(|record| replica.contains(record.entity)));
        model.links.compare(replica);
        for kind in Kind::ALL {
            with_type!(kind, T => self.compare_kind::<T>(model));
        }
        if !self.is_filtered {
            let rows = Vec::from_iter(&replica.query::<Entity>());
            assert_eq!(rows, model.select(&[], 0), "the order of the replica");
            // This covers the other kinds, the resources and the next ids.
            let is_unsent = |subject: &str| {
                ["events ", "removals of ", "changes of relation "]
                    .iter()
                    .any(|it| subject.starts_with(it))
                    || subject.contains("of system ")
            };
            let mut differences = replica.diff(sender, usize::MAX).unwrap();
            differences.retain(|it| !is_unsent(&it.subject));
            assert_eq!(differences, [], "the replica against its sender");
        }
    }

    fn compare_kind<T: Numbered>(&self, model: &Reference) {
        let (kind, replica) = (T::KIND, self.replica.world());
        let is_sent = model.setup.transient != Some(kind)
            && (!self.is_filtered || FILTERED_KINDS.contains(&kind));
        let mut expected = if is_sent { model.select(&[Test::With(kind)], 0) } else { Vec::new() };
        let mut found = Vec::from_iter(&replica.query::<Entity>().filtered::<With<T>>());
        if self.is_filtered {
            [&mut expected, &mut found].into_iter().for_each(|holders| holders.sort_unstable());
        }
        assert_eq!(found, expected, "the replica's holders of {kind:?}");
        for entity in found {
            let value = model.entities[entity].get(kind).unwrap();
            let found = (
                replica.get::<T>(entity).unwrap().number(),
                replica.is_enabled::<T>(entity).unwrap(),
            );
            assert_eq!(found, (value.number, value.enabled), "the replica's {kind:?} of {entity}");
        }
    }
}
