//! A user's value whose destructor cannot abort the process.
//!
//! Invariant: the value is dropped in one place, the guard's own destructor.
#![allow(unsafe_code)]

use std::{
    mem::ManuallyDrop,
    ops::{Deref, DerefMut},
};

use crate::types::panic::HeldPanic;

/// Rust aborts if a destructor panics while another panic unwinds through its owner. This passes
/// the value's panic on only if it is the first, so any number of guards can be dropped together.
#[derive(Debug, Default)]
pub struct Guarded<T>(ManuallyDrop<T>);

impl<T> Guarded<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(ManuallyDrop::new(value))
    }
}

impl<T> Deref for Guarded<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Guarded<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T> Drop for Guarded<T> {
    fn drop(&mut self) {
        if const { std::mem::needs_drop::<T>() } {
            let mut panic = HeldPanic::default();
            // SAFETY: nothing uses the value after its guard.
            panic.catch(|| unsafe { ManuallyDrop::drop(&mut self.0) });
            panic.resume();
        }
    }
}
