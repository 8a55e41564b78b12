//! What a world remembers of the writes to one resource.
//!
//! The fields are atomics only so that a system can set them through a shared borrow. The schedule
//! orders a resource's writers and readers, so relaxed accesses are enough.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

#[derive(Default)]
pub(crate) struct ResourceWrites {
    /// When it was last inserted or lent mutably. It is zero while there is no such resource.
    tick: AtomicU64,
    /// Whether any system has asked about it since it came into the world.
    is_watched: AtomicBool,
    /// Whether it has gone unwritten since the last snapshot or restore.
    is_clean: AtomicBool,
}

impl ResourceWrites {
    #[inline]
    pub fn note(&self, tick: u64) {
        self.tick.store(tick, Relaxed);
        self.is_clean.store(false, Relaxed);
    }

    /// Whether the resource is there, and was written after `since`.
    #[inline]
    pub fn watch(&self, since: u64) -> bool {
        let tick = self.tick.load(Relaxed);
        self.is_watched.store(tick > 0, Relaxed);
        tick > since
    }

    /// The tick, if snapshots and saves need it. Until a system has asked about the resource, every
    /// system would find it changed, whatever the tick is.
    pub fn watched_tick(&self) -> Option<u64> {
        self.is_watched.load(Relaxed).then(|| self.tick.load(Relaxed))
    }

    /// Takes back a [`watched_tick`](Self::watched_tick), in a world whose tick is `now`.
    pub fn return_to(&self, watched_tick: Option<u64>, now: u64) {
        self.tick.store(watched_tick.unwrap_or(now).clamp(1, now), Relaxed);
        self.is_watched.store(watched_tick.is_some(), Relaxed);
    }

    /// For a resource that outlasts a restore, which may take the world's tick back to before its own.
    pub fn lower_to(&self, now: u64) {
        self.tick.fetch_min(now, Relaxed);
    }

    pub fn is_clean(&self) -> bool {
        self.is_clean.load(Relaxed)
    }

    pub fn set_clean(&self) {
        self.is_clean.store(true, Relaxed);
    }
}
