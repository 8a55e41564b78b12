//! Ten million `f32`s summed into three million bins, against a serial loop over plain arrays.

use shoal_ecs::{
    World, WorldOptions,
    tally::{Sum, Tally},
};
use workloads::{MILLION, Trial};

use crate::{Contenders, scatter};

const ROWS: usize = 10 * MILLION;
const BINS: usize = 3 * MILLION;

struct Bin(u32);
struct Amount(f32);

/// The amounts are not whole, so a sum in another order would differ.
fn rows() -> impl Iterator<Item = (u32, f32)> {
    (0..ROWS).map(|row| (scatter(row, BINS) as u32, (row % 1000) as f32 * 0.1))
}

fn wrong_sums(sums: impl ExactSizeIterator<Item = f32>) -> f64 {
    let mut expected = vec![0.0; BINS];
    rows().for_each(|(bin, amount)| expected[bin as usize] += amount);
    assert_eq!(sums.len(), BINS);
    sums.zip(expected).filter(|(sum, expected)| sum != expected).count() as f64
}

pub fn contenders(options: WorldOptions) -> Contenders {
    let mut world = World::with_options(options);
    world.spawn_batch(rows().map(|(bin, amount)| (Bin(bin), Amount(amount))));
    let shoal = Trial::new((world, Tally::<Sum<f32>>::default()), |(_, tally)| {
        wrong_sums(tally.bins().iter().map(|sum| sum.0))
    })
    .way("Tally", |(world, tally)| {
        tally.reset(BINS);
        let mut rows = world.query::<(&Bin, &Amount)>();
        rows.par_for_each_with(tally, |tally, (bin, amount)| tally.add(bin.0 as usize, amount.0));
    });
    let (bins, amounts): (Vec<_>, Vec<_>) = rows().unzip();
    let arrays =
        Trial::new((bins, amounts, vec![0.0; BINS]), |(.., sums)| wrong_sums(sums.iter().copied()))
            .way("serial loop", |(bins, amounts, sums)| {
                sums.fill(0.0);
                bins.iter().zip(amounts).for_each(|(&bin, amount)| sums[bin as usize] += *amount);
            });
    vec![("shoal", shoal.boxed()), ("arrays", arrays.boxed())]
}
