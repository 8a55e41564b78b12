//! Workloads written by hand over plain `Vec`s, to show how near Shoal comes.

use rayon::prelude::*;
use workloads::*;

/// An AVX2 loop. `None` where the processor has no AVX2.
pub fn sweep(count: usize) -> Option<Box<dyn Contender>> {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn advance(positions: &mut [f32], velocities: &[f32], dt: f32) {
            positions.iter_mut().zip(velocities).for_each(|(p, v)| *p += v * dt);
        }
        let columns = ((0..count).map(start).collect::<Vec<_>>(), vec![VELOCITY; count]);
        let trial = Trial::new(columns, |(positions, _)| positions.iter().map(weight).sum());
        // SAFETY: the processor has AVX2.
        let step = |(p, v): &mut (Vec<[f32; 3]>, Vec<[f32; 3]>)| unsafe {
            advance(p.as_flattened_mut(), v.as_flattened(), dt());
        };
        return Some(trial.way("two Vecs", step).boxed());
    }
    None
}

/// Each piece of givers appends to a bucket for each 65,536 recipients, and each bucket is then applied.
/// It has no handles to look up, and does not gather the gifts of each recipient.
pub fn mail() -> Box<dyn Contender> {
    const BUCKET: usize = 1 << 16;
    const PIECE: usize = 1 << 18;
    let buckets = vec![Vec::<(u16, f32)>::new(); gifts::GIVERS.div_ceil(BUCKET)];
    let state = (vec![0.0f32; gifts::GIVERS], vec![buckets; gifts::GIVERS.div_ceil(PIECE)], 0);
    Trial::new(state, |(wealth, ..)| gifts::checked_wealth(|agent| wealth[agent]))
        .way("buckets", |(wealth, pieces, step)| {
            let givers = wealth.par_chunks_mut(PIECE).enumerate();
            givers.zip(&mut *pieces).for_each(|((piece, wealth), buckets)| {
                buckets.iter_mut().for_each(Vec::clear);
                for (giver, wealth) in (piece * PIECE..).zip(wealth) {
                    let recipient = gifts::recipient(giver, *step);
                    *wealth -= 1.0;
                    buckets[recipient / BUCKET].push((recipient as u16, 1.0));
                }
            });
            wealth.par_chunks_mut(BUCKET).enumerate().for_each(|(bucket, wealth)| {
                for &(recipient, gift) in pieces.iter().flat_map(|buckets| &buckets[bucket]) {
                    wealth[usize::from(recipient)] += gift;
                }
            });
            *step += 1;
        })
        .boxed()
}
