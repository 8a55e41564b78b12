//! A world beside its replica.

use shoal_ecs::{DeltaWriter, Replica, TypeFilter, prelude::*};

pub struct Mirrored {
    pub world: World,
    pub writer: DeltaWriter,
    pub replica: Replica,
}

impl Mirrored {
    pub fn new(blank: impl Fn() -> World) -> Self {
        let writer = DeltaWriter::new(TypeFilter::ALL);
        Self { world: blank(), writer, replica: Replica::new(blank()) }
    }

    pub fn write(&mut self) -> Vec<u8> {
        self.writer.write(&mut self.world).unwrap()
    }

    /// Returns the size of the delta.
    #[track_caller]
    pub fn send(&mut self) -> usize {
        let delta = self.write();
        self.replica.apply(&delta).unwrap();
        delta.len()
    }

    /// The same, and then expects the worlds to be equal.
    #[track_caller]
    pub fn sync(&mut self) -> usize {
        let size = self.send();
        assert_equal(self.replica.world(), &self.world);
        size
    }

    /// Expects a refusal that has these words and changes nothing.
    #[track_caller]
    pub fn expect_refusal(&mut self, delta: &[u8], words: &str) {
        let before = self.replica.world().state_hash().unwrap();
        let error = self.replica.apply(delta).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
        assert_eq!(self.replica.world().state_hash().unwrap(), before);
    }
}

#[track_caller]
pub fn assert_equal(replica: &World, world: &World) {
    replica.validate().unwrap();
    let hashes = [replica, world].map(|world| world.state_hash().unwrap());
    assert_eq!(hashes[0], hashes[1], "{:?}", replica.diff(world, 5).unwrap());
}
