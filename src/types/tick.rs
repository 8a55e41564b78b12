/// A moment in a world's history, for [`Changed`](crate::Changed) and [`Added`](crate::Added)
/// filters outside a system. Get one from [`World::checkpoint`](crate::World::checkpoint).
///
/// The default is earlier than everything. Ticks have 64 bits and do not wrap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "save", derive(serde::Serialize, serde::Deserialize))]
pub struct Tick(pub(crate) u64);
