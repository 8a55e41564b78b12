//! The ways to run a model that must all give one result.

use std::{fmt, time::Duration};

use shoal_ecs::{SaveFormat, WorldOptions};

use super::threads::SEVERAL;

const TINY_CHUNK_ROWS: usize = 2;

/// A way to run a model that must give the reference's result. All but the last three run by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Twin {
    /// Built and run again, just as the reference is.
    Repeated,
    /// On three threads, with every parallel loop and every schedule sent to the pool.
    Threads,
    /// With chunks of two rows.
    TinyChunks,
    /// Without AVX2.
    Portable,
    /// Before each step it runs ahead, is restored from a snapshot, and gets a newly built schedule.
    Restored,
    /// Before each step it is forked. The parent runs ahead, and the fork carries on with a newly built
    /// schedule. A fork has no transient resources, so if the model has some, the fork's state is restored
    /// into a newly built world.
    Forked,
    /// Before each step it is saved, and loaded into a newly built model.
    Reloaded(SaveFormat),
    /// Before each step the rows of each archetype are shuffled. Agents are compared by `Uid` if they have
    /// one, and the order of rows, links and free ids is ignored, as are unread events.
    Shuffled,
    /// Once it is built, its agents with a `Uid` get other handles, as they would on another rank, and so do
    /// those born later. Links, and handles in components and resources that have fields to read, follow them.
    /// It is compared as [`Shuffled`](Self::Shuffled) is.
    OtherHandles,
    /// One twin for each pair of systems that only the order of `add` separates, and that conflict or both
    /// take `Commands`. It runs the two the other way round, and is compared as [`Shuffled`](Self::Shuffled) is.
    Swapped,
}

impl Twin {
    /// The plainest comes first, so that a fault that every twin would show is not put down to a special one.
    pub(super) const USUAL: [Self; 8] = [
        Self::Repeated,
        Self::Threads,
        Self::TinyChunks,
        Self::Portable,
        Self::Restored,
        Self::Forked,
        Self::Reloaded(SaveFormat::Binary),
        Self::Reloaded(SaveFormat::Ron),
    ];

    pub(super) fn options(self) -> WorldOptions {
        let usual = WorldOptions::new();
        match self {
            Self::Threads => usual.inline_below(Duration::ZERO),
            Self::TinyChunks => usual.chunk_rows(TINY_CHUNK_ROWS),
            Self::Portable => usual.portable(true),
            _ => usual,
        }
    }

    pub(super) fn ignores_order(self) -> bool {
        matches!(self, Self::Shuffled | Self::OtherHandles | Self::Swapped)
    }

    /// What usually makes this twin differ, and the fix.
    pub(super) fn advice(self) -> &'static str {
        match self {
            Self::Repeated => {
                "Look for the order of a `HashMap` or `HashSet`, a clock, an address, a `static`, or a \
                 generator that is seeded by the system. Use a `BTreeMap`, and draw from `Random`."
            }
            Self::Threads => {
                "Look for an atomic or a lock that a parallel loop or two systems share, or for work that \
                 is split by thread. Use `par_fold`, a sink or a `Tally`, which keep the serial order."
            }
            Self::TinyChunks => {
                "Look for a result that depends on where `chunks` cuts its slices, such as a float sum for \
                 each slice. Use `par_fold`, or carry one sum through all the slices."
            }
            Self::Portable => {
                "Look for the bits of a NaN, or the sign of a zero from `min` or `max`, which follow the \
                 instructions that are used."
            }
            Self::Restored | Self::Forked => {
                "Look for state that a snapshot does not hold: what a closure captures, what is left in a \
                 `Scratch`, a transient value, work that waits in an inbox, a field that `clone` drops or \
                 shares, or an atomic or a lock in a `frozen` type. Keep it in a `Local`, a resource or a plain field."
            }
            Self::Reloaded(_) => {
                "Look for state that a save does not hold: a `#[serde(skip)]` field, or a transient value \
                 that is read before it is worked out anew. Save it, or derive it in every step."
            }
            Self::Shuffled => {
                "Look for a rule that the first or last row wins, one stream of draws for many rows, a float \
                 sum, or newborns without a `Uid`. Key draws by `Uid`, and use claims and `OrderFreeSum`."
            }
            Self::OtherHandles => {
                "Look for a draw that is keyed by `Entity`, a sort or a tie by handle, or a handle that is \
                 kept in a closure, a transient value or a type with only `.hash()` or `.pod()`. Use the `Uid`."
            }
            Self::Swapped => {
                "The result depends on the order of the two `add` calls. Say which comes first with `before` \
                 or `after`."
            }
        }
    }
}

impl fmt::Display for Twin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Repeated => f.write_str("built and run again"),
            Self::Threads => write!(f, "on {SEVERAL} threads"),
            Self::TinyChunks => write!(f, "with chunks of {TINY_CHUNK_ROWS} rows"),
            Self::Portable => f.write_str("without AVX2"),
            Self::Restored => f.write_str("restored, with a rebuilt schedule"),
            Self::Forked => f.write_str("forked"),
            Self::Reloaded(format) => write!(f, "reloaded from a {format:?} save"),
            Self::Shuffled => f.write_str("with shuffled rows"),
            Self::OtherHandles => f.write_str("with other handles"),
            Self::Swapped => f.write_str("with two systems swapped"),
        }
    }
}
