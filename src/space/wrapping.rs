//! Which axes of a space or a grid join their two ends.

use std::{
    fmt,
    hash::{Hash, Hasher},
};

#[derive(Clone, Copy)]
pub(super) struct Wrapping<const N: usize>(pub [bool; N]);

impl<const N: usize> Wrapping<N> {
    pub fn is_total(self) -> bool {
        self.0 == [true; N]
    }

    /// Whether some axes wrap and others do not.
    pub fn is_partial(self) -> bool {
        self.0 != [self.0[0]; N]
    }
}

/// Axes that agree are hashed as one `bool`, which stored hashes depend on.
impl<const N: usize> Hash for Wrapping<N> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        const NEITHER_BOOL: u8 = 2;
        match self.is_partial() {
            true => (NEITHER_BOOL, self.0).hash(state),
            false => self.is_total().hash(state),
        }
    }
}

impl<const N: usize> fmt::Debug for Wrapping<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_partial() { self.0.fmt(f) } else { self.is_total().fmt(f) }
    }
}
