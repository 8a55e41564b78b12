//! The registration that grants every ability. It is in this layer because saving is one of them.

use bytemuck::Pod;

use crate::Registration;

impl<T: Send + Sync + 'static> Registration<'_, T> {
    /// Plain bytes with no padding: every ability at once, and the fastest form of each.
    pub fn pod(self) -> Self
    where
        T: Pod,
    {
        self.copy().with(|entry| {
            entry.grant_pod::<T>();
            #[cfg(feature = "save")]
            entry.schema_mut().grant_pod::<T>();
        })
    }
}
