//! Entity handles and the allocator that hands them out.

mod allocator;
#[cfg(feature = "save")]
mod id_changes;

use std::{fmt, num::NonZeroU32};

pub(crate) use allocator::Allocator;
#[cfg(feature = "save")]
pub(crate) use id_changes::IdChanges;

/// A handle to an entity: a slot index and the generation of that slot.
///
/// A despawned entity's slot is reused under a new generation, so an old handle never reaches
/// the new holder. Handles order by index, then generation, and print as `7v2`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(C)]
pub struct Entity {
    index: u32,
    generation: NonZeroU32,
}

impl Entity {
    /// A handle that is alive in no world, for fields that do not point at anything yet.
    pub const DEAD: Self = Self::new(u32::MAX, NonZeroU32::MAX);

    pub(crate) const fn new(index: u32, generation: NonZeroU32) -> Self {
        Self { index, generation }
    }

    /// The slot. No two live entities of a world share one, and slots stay dense.
    #[inline]
    pub const fn index(self) -> u32 {
        self.index
    }

    #[inline]
    pub(crate) const fn generation(self) -> NonZeroU32 {
        self.generation
    }

    /// The handle as one number: the generation in the high half, the index in the low half.
    #[inline]
    pub const fn to_bits(self) -> u64 {
        (self.generation.get() as u64) << 32 | self.index as u64
    }

    /// Undoes [`to_bits`](Self::to_bits). `None` if the generation is zero, which no handle has.
    #[inline]
    pub const fn from_bits(bits: u64) -> Option<Self> {
        match NonZeroU32::new((bits >> 32) as u32) {
            Some(generation) => Some(Self::new(bits as u32, generation)),
            None => None,
        }
    }
}

impl fmt::Display for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}v{}", self.index, self.generation)
    }
}

impl fmt::Debug for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
