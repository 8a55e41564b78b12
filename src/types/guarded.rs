//! A user's value whose destructor cannot abort the process.

use std::ops::{Deref, DerefMut};

use crate::types::panic::HeldPanic;

/// Rust aborts if a destructor panics while another panic unwinds through its owner. This passes
/// the value's panic on only if it is the first, so any number of guards can be dropped together.
#[derive(Debug)]
pub struct Guarded<T>(Option<T>);

const HELD: &str = "only its destructor empties a guard";

impl<T> Guarded<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Some(value))
    }
}

impl<T: Default> Default for Guarded<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> Deref for Guarded<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.0.as_ref().expect(HELD)
    }
}

impl<T> DerefMut for Guarded<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        self.0.as_mut().expect(HELD)
    }
}

impl<T> Drop for Guarded<T> {
    fn drop(&mut self) {
        if const { std::mem::needs_drop::<T>() } {
            let mut panic = HeldPanic::default();
            panic.catch(|| self.0 = None);
            panic.resume();
        }
    }
}
