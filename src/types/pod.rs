use bytemuck::Pod;

/// Views of a column slice as flat numbers or bytes, for SIMD code, uploads and checksums.
///
/// ```
/// use shoal_ecs::prelude::*;
///
/// #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
/// #[repr(C)]
/// struct Velocity([f32; 3]);
///
/// let mut world = World::new();
/// let ball = world.spawn((Velocity([2.0, 4.0, 6.0]),));
/// world.query_mut::<&mut Velocity>().chunks(|velocities| {
///     velocities.as_scalars_mut::<f32>().iter_mut().for_each(|v| *v *= 0.5);
/// });
/// assert_eq!(world.get::<Velocity>(ball)?.0, [1.0, 2.0, 3.0]);
/// # Ok::<(), shoal_ecs::Error>(())
/// ```
pub trait PodColumn: sealed::Sealed {
    /// The values as a flat slice of `S`. It fails to build unless `S` tiles the component.
    fn as_scalars<S: Pod>(&self) -> &[S];

    /// The mutable form of [`as_scalars`](Self::as_scalars).
    fn as_scalars_mut<S: Pod>(&mut self) -> &mut [S];

    /// The values' bytes, in this machine's byte order.
    fn as_bytes(&self) -> &[u8] {
        self.as_scalars()
    }

    /// The mutable form of [`as_bytes`](Self::as_bytes).
    fn as_bytes_mut(&mut self) -> &mut [u8] {
        self.as_scalars_mut()
    }
}

mod sealed {
    pub trait Sealed {}
    impl<T: bytemuck::Pod> Sealed for [T] {}
}

impl<T: Pod> PodColumn for [T] {
    #[inline]
    fn as_scalars<S: Pod>(&self) -> &[S] {
        bytemuck::must_cast_slice(self)
    }

    #[inline]
    fn as_scalars_mut<S: Pod>(&mut self) -> &mut [S] {
        bytemuck::must_cast_slice_mut(self)
    }
}
