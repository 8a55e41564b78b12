//! One system's record together with its simulated counts.

use shoal_lab::{Caches, callgrind::Counts};

use crate::record::Account;

pub struct Measured<'r> {
    /// That of its account.
    pub number: usize,
    pub name: String,
    pub account: &'r Account,
    pub counts: Counts,
    pub caches: Caches,
}

impl Measured<'_> {
    /// The rows that its loops visited or, if there were none, its lookups.
    pub fn entities(&self) -> u64 {
        let lookups = &self.account.lookups;
        match self.account.rows() {
            0 => lookups.by_handle.count + lookups.by_position.count,
            rows => rows,
        }
    }

    pub fn per_entity(&self, total: f64) -> f64 {
        total / self.entities().max(1) as f64
    }

    /// Those of the last level.
    pub fn misses(&self) -> f64 {
        self.counts.last_level_misses as f64
    }

    pub fn lines(&self, bytes: f64) -> f64 {
        bytes / self.caches.line_bytes as f64
    }

    /// The misses of reading once, from empty caches, all that its loops were lent.
    pub fn floor(&self) -> f64 {
        self.lines(self.account.borrowed_bytes() as f64)
    }

    /// The bytes that it brought into the first level.
    pub fn loaded_bytes(&self) -> u64 {
        self.counts.l1_lines * self.caches.line_bytes
    }

    /// Those of them that were read or written before they left it.
    pub fn used_bytes(&self) -> u64 {
        self.loaded_bytes().saturating_sub(self.counts.l1_unused_bytes)
    }
}
