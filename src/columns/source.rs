//! Where the values of new rows come from.
//!
//! Invariant: a source writes only values of its `kind`, and a prototype's `fill` was made for the
//! type of its value.
#![allow(unsafe_code)]

use std::{collections::BTreeSet, ptr::NonNull};

use crate::types::{component::ValueType, panic::HeldPanic};

/// The values of one component for a row writer.
///
/// # Safety
/// `kind` is the same at every call, and `write` does as it says without unwinding.
pub(crate) unsafe trait Source {
    fn kind(&self) -> &ValueType;

    /// Writes up to `count` adjacent values, and says how many. It writes fewer if it runs out or
    /// if user code panics.
    ///
    /// # Safety
    /// `room` is aligned room for `count` values of `kind`.
    unsafe fn write(&mut self, room: NonNull<u8>, count: usize, panic: &mut HeldPanic) -> usize;

    /// The rows whose enable bit is to be off.
    fn take_disabled(&mut self) -> BTreeSet<usize> {
        BTreeSet::new()
    }
}

#[cfg(feature = "prefab")]
pub(crate) use prototype::Prototype;

#[cfg(feature = "prefab")]
mod prototype {
    use std::{any::Any, mem::MaybeUninit, ptr::NonNull};

    use super::Source;
    use crate::{
        Component,
        types::{component::ValueType, guarded::Guarded, panic::HeldPanic},
    };

    /// One component value, to be cloned into new entities.
    pub(crate) struct Prototype {
        value: Guarded<Box<dyn Any + Send + Sync>>,
        kind: ValueType,
        fill: unsafe fn(&dyn Any, NonNull<u8>, usize, &mut HeldPanic) -> usize,
    }

    /// # Safety
    /// `first` has room for `count` values of `T`.
    unsafe fn fill<T: Clone + 'static>(
        value: &dyn Any,
        first: NonNull<u8>,
        count: usize,
        panic: &mut HeldPanic,
    ) -> usize {
        let value: &T = value.downcast_ref().expect("a prototype holds its own type");
        // SAFETY: passed on to the caller; the room need not be initialised.
        let room = unsafe { std::slice::from_raw_parts_mut(first.cast().as_ptr(), count) };
        let mut made = 0;
        panic.catch(|| clone_into(room, value, &mut made));
        made
    }

    /// The compiler knows that parameters do not overlap, so here the loop can be plain stores.
    fn clone_into<T: Clone>(room: &mut [MaybeUninit<T>], value: &T, made: &mut usize) {
        for place in room {
            place.write(value.clone());
            *made += 1;
        }
    }

    impl Prototype {
        pub fn new<T: Component + Clone>(value: T) -> Self {
            let value: Box<dyn Any + Send + Sync> = Box::new(value);
            Self { value: Guarded::new(value), kind: ValueType::of::<T>(), fill: fill::<T> }
        }

        pub fn get<T: 'static>(&self) -> Option<&T> {
            self.value.downcast_ref()
        }
    }

    // SAFETY: `fill` writes clones of the value, and catches their panics.
    unsafe impl Source for &Prototype {
        fn kind(&self) -> &ValueType {
            &self.kind
        }

        unsafe fn write(
            &mut self,
            room: NonNull<u8>,
            count: usize,
            panic: &mut HeldPanic,
        ) -> usize {
            // SAFETY: passed on to the caller.
            unsafe { (self.fill)(&**self.value, room, count, panic) }
        }
    }
}
