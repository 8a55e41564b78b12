use std::time::Duration;

/// How a [`World`](crate::World) lays out memory and runs its loops.
///
/// No option changes ids, iteration order or values. `chunk_rows` does change where
/// [`Query::chunks`](crate::Query::chunks) cuts its slices.
///
/// ```
/// use shoal_ecs::{World, WorldOptions};
///
/// let world = World::with_options(WorldOptions::new().chunk_rows(256).portable(true));
/// assert!(world.is_empty());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WorldOptions {
    pub(crate) chunk_shift: u32,
    pub(crate) portable: bool,
    pub(crate) huge_pages: bool,
    pub(crate) inline_below: Duration,
    #[cfg(feature = "save")]
    pub(crate) load_limits: crate::LoadLimits,
}

impl WorldOptions {
    /// The defaults.
    pub const fn new() -> Self {
        Self {
            chunk_shift: 10,
            portable: false,
            huge_pages: true,
            inline_below: Duration::from_micros(100),
            #[cfg(feature = "save")]
            load_limits: crate::LoadLimits::new(),
        }
    }

    /// Rows in a chunk, 1,024 by default. Rows wider than 1 KiB get proportionally fewer.
    ///
    /// # Panics
    /// Unless `rows` is a power of two from 1 to 65,536.
    #[must_use]
    #[track_caller]
    pub fn chunk_rows(mut self, rows: usize) -> Self {
        assert!(
            rows.is_power_of_two() && rows <= 1 << 16,
            "chunk_rows must be a power of two from 1 to 65536, not {rows}"
        );
        self.chunk_shift = rows.ilog2();
        self
    }

    /// Keeps loops on the instructions that the program was compiled for, even where the
    /// processor has AVX2. Off by default.
    #[must_use]
    pub const fn portable(mut self, portable: bool) -> Self {
        self.portable = portable;
        self
    }

    /// Whether large allocations ask Linux for huge pages. On by default.
    #[must_use]
    pub const fn huge_pages(mut self, huge_pages: bool) -> Self {
        self.huge_pages = huge_pages;
        self
    }

    /// What a save or a scene may cost to load.
    #[cfg(feature = "save")]
    #[must_use]
    pub const fn load_limits(mut self, limits: crate::LoadLimits) -> Self {
        self.load_limits = limits;
        self
    }

    /// Work that would gain less than this from the thread pool stays on the calling thread:
    /// 100 µs by default. Zero sends every parallel loop and schedule to the pool, which is what a
    /// test for races wants.
    #[must_use]
    pub const fn inline_below(mut self, gain: Duration) -> Self {
        self.inline_below = gain;
        self
    }
}

impl Default for WorldOptions {
    fn default() -> Self {
        Self::new()
    }
}
