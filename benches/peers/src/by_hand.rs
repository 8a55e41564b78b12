//! The sweep as a hand-written AVX2 loop over two `Vec`s.

use workloads::*;

/// `None` where the processor has no AVX2.
pub fn contender(count: usize) -> Option<Box<dyn Contender>> {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn sweep(positions: &mut [f32], velocities: &[f32], dt: f32) {
            positions.iter_mut().zip(velocities).for_each(|(p, v)| *p += v * dt);
        }
        let columns = ((0..count).map(start).collect::<Vec<_>>(), vec![VELOCITY; count]);
        let trial = Trial::new(columns, |(positions, _)| positions.iter().map(weight).sum());
        // SAFETY: the processor has AVX2.
        let step = |(p, v): &mut (Vec<[f32; 3]>, Vec<[f32; 3]>)| unsafe {
            sweep(p.as_flattened_mut(), v.as_flattened(), dt());
        };
        return Some(trial.way("two Vecs", step).boxed());
    }
    None
}
