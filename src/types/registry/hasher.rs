use std::hash::Hasher;

use twox_hash::XxHash3_64;

/// XXH3 with no seed. Sizes are written as 64 bits, whatever the pointer width.
#[derive(Default)]
pub(crate) struct StableHasher(XxHash3_64);

impl StableHasher {
    pub fn write_name(&mut self, name: &str) {
        self.write_usize(name.len());
        self.write(name.as_bytes());
    }
}

impl Hasher for StableHasher {
    fn finish(&self) -> u64 {
        self.0.finish()
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0.write(bytes);
    }

    fn write_usize(&mut self, size: usize) {
        self.write_u64(size as u64);
    }

    fn write_isize(&mut self, size: isize) {
        self.write_i64(size as i64);
    }
}
