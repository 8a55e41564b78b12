//! Transient types: a component kind and a resource that snapshots, forks and saves leave out.

use super::{components::Kind, parts::KindSet, reference::Reference, side::Side};

/// It has no abilities, so a snapshot or a save that tried to hold it would fail.
pub struct Socket(u64);

impl Reference {
    pub fn transient_kinds(&self) -> KindSet {
        self.setup.transient.into_iter().collect()
    }

    /// As in a fork, or after a load. No hook or feed hears of it.
    pub fn forget_transient_values(&mut self) {
        let Some(kind) = self.setup.transient else { return };
        for entity in self.holders(kind) {
            self.entities.detach(entity, kind);
        }
        self.unknown_ticks.remove(kind);
    }

    /// Completes a restore: the entities that are in both models keep what they held in `future`.
    pub fn keep_transient_values(&mut self, future: &mut Self) {
        let Some(kind) = self.setup.transient else { return };
        self.forget_transient_values();
        for entity in future.holders(kind).into_iter().rev() {
            if !self.is_alive(entity) {
                future.entities.detach(entity, kind);
            }
        }
        for &entity in future.entities.sparse_set(kind) {
            self.entities.attach(entity, kind, *future.entities[entity].get(kind).unwrap());
            self.unknown_ticks.insert(kind);
        }
    }

    pub fn knows_ticks_of(&self, kind: Kind) -> bool {
        !self.unknown_ticks.contains(kind)
    }
}

impl Side {
    /// Gives the resource a value that it has not had, which no restore or load may undo.
    pub fn renew_transient_resource(&mut self) {
        if self.model.setup.transient.is_some() {
            self.socket = Some(self.calls);
            self.world.insert_resource(Socket(self.calls));
        }
    }

    pub fn compare_transient_resource(&self) {
        let found = self.world.resource::<Socket>().ok().map(|socket| socket.0);
        assert_eq!(found, self.socket, "the transient resource");
    }
}
