//! How large a case's worlds get. The same operations serve every size, with their counts scaled.

use arbitrary::{Arbitrary, Result, Unstructured};

use super::ops::Count;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// A few dozen entities, so that tables often empty and fill, and operations are cheap.
    Small,
    /// Hundreds, which pass a word of row marks and a streak of commands.
    Medium,
    /// Tens of thousands, for which the engine shares its own work out over the pool.
    Large,
}

/// One byte, which is the size's place in `ALL`.
impl Arbitrary<'_> for Size {
    fn arbitrary(input: &mut Unstructured) -> Result<Self> {
        input.choose(&Self::ALL).copied()
    }
}

impl Size {
    pub const ALL: [Self; 3] = [Self::Small, Self::Medium, Self::Large];

    pub fn scale(self, Count(count): Count) -> usize {
        match self {
            Self::Small if count > 3 => 1 + count % 5,
            // An odd factor, so that batches end inside chunks. The largest passes 65,536 rows.
            Self::Large if count > 1 => count * 257,
            _ => count,
        }
    }

    /// A world with more entities is cleared, so that no case is slow.
    pub fn most_entities(self) -> usize {
        match self {
            Self::Small => 40,
            Self::Medium => 700,
            Self::Large => 120_000,
        }
    }

    /// The longest case that is decoded from a fuzzer's bytes.
    pub fn most_ops(self) -> usize {
        match self {
            Self::Small => 1024,
            Self::Medium => 128,
            Self::Large => 16,
        }
    }
}

/// The threads of a large case. They are its own, so the machine's cores have no say in its paths.
pub const POOL_THREADS: usize = 3;

pub fn in_own_pool<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(POOL_THREADS);
    builder.build_scoped(rayon::ThreadBuilder::run, |pool| pool.install(work)).unwrap()
}
