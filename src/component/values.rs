use std::{any::Any, ptr::NonNull};

/// A `Vec` whose element type is erased.
pub(crate) trait Values: Any + Send {
    fn len(&self) -> usize;
    fn start(&self) -> NonNull<u8>;
    fn drop_front(&mut self, count: usize);
}

impl<T: Send + 'static> Values for Vec<T> {
    fn len(&self) -> usize {
        self.len()
    }

    fn start(&self) -> NonNull<u8> {
        NonNull::from(self.as_slice()).cast()
    }

    fn drop_front(&mut self, count: usize) {
        self.drain(..count);
    }
}
