//! The shape of the simulated caches.

use std::fmt;

use anyhow::{Result, ensure};

use crate::table::grouped;

/// Two levels of cache. Instructions have a first level of their own, as large as that of data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(serde::Serialize, serde::Deserialize))]
pub struct Caches {
    /// The size of the first level.
    pub l1_bytes: u64,
    /// The lines in each of its sets.
    pub l1_ways: u64,
    /// The size of the last level.
    pub last_level_bytes: u64,
    /// The lines in each of its sets.
    pub last_level_ways: u64,
    /// The size of a line at both levels.
    pub line_bytes: u64,
}

impl Caches {
    /// The last level is small, so that data can exceed it while simulations stay short.
    pub const DEFAULT: Self = Self {
        l1_bytes: 32 << 10,
        l1_ways: 8,
        last_level_bytes: 1 << 20,
        last_level_ways: 16,
        line_bytes: 64,
    };

    /// Fails unless valgrind can simulate them.
    pub fn check(self) -> Result<()> {
        let line = self.line_bytes;
        ensure!(
            [32, 64, 128, 256].contains(&line),
            "a cache line cannot have {line} bytes; choose 32, 64, 128 or 256"
        );
        for (level, bytes, ways) in [
            ("L1", self.l1_bytes, self.l1_ways),
            ("last-level", self.last_level_bytes, self.last_level_ways),
        ] {
            ensure!(
                (1..=1024).contains(&ways),
                "the {level} cache needs 1 to 1,024 ways, not {ways}"
            );
            ensure!(
                (2 * line..=1 << 30).contains(&bytes),
                "the {level} cache needs between two lines and 1 GiB, not {bytes} bytes"
            );
            let set_bytes = ways * line;
            let fitting = (bytes / set_bytes).next_power_of_two() * set_bytes;
            ensure!(
                bytes == fitting,
                "the {level} cache of {} cannot have {ways} ways, since valgrind needs size / (ways × line) \
                 to be a power of two; change the ways, or use {}",
                size(bytes),
                size(fitting)
            );
        }
        ensure!(
            self.l1_bytes <= self.last_level_bytes,
            "the L1 cache is larger than the last level; make the last level at least {}",
            size(self.l1_bytes)
        );
        Ok(())
    }

    /// Valgrind's options for them.
    pub fn options(self) -> [String; 3] {
        let (l1, line) = ((self.l1_bytes, self.l1_ways), self.line_bytes);
        [("I1", l1), ("D1", l1), ("LL", (self.last_level_bytes, self.last_level_ways))]
            .map(|(cache, (bytes, ways))| format!("--{cache}={bytes},{ways},{line}"))
    }
}

impl fmt::Display for Caches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "L1 of {} and {} ways, last level of {} and {} ways, lines of {} bytes",
            size(self.l1_bytes),
            self.l1_ways,
            size(self.last_level_bytes),
            self.last_level_ways,
            self.line_bytes
        )
    }
}

fn size(bytes: u64) -> String {
    match bytes.trailing_zeros() {
        20.. => format!("{} MiB", grouped(bytes >> 20)),
        10.. => format!("{} KiB", grouped(bytes >> 10)),
        _ => format!("{} bytes", grouped(bytes)),
    }
}
