//! How parallel loops are cut. The rows sleep, so a pool of any size runs them at once on any machine.

use std::time::Duration;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{
    check::{Check, per, repeated},
    heap::peak_of,
    scene::*,
};

const ACCUMULATOR_BYTES: usize = 2 << 20;

fn pool(threads: usize) -> ThreadPool {
    ThreadPoolBuilder::new().num_threads(threads).build().unwrap()
}

/// The time of one thread's even share of the rows, and that of the loop.
fn share_and_loop(threads: usize, rows_each: usize, row_time: Duration) -> [f64; 2] {
    let (world, work) =
        (Setting::plain(threads * rows_each).bodies().world, || std::thread::sleep(row_time));
    let sweep = || repeated(3, 1, || world.query::<&Mass>().par_for_each(|_| work()));
    [per(1, || (0..rows_each).for_each(|_| work())), pool(threads).install(sweep)]
}

pub fn checks() -> Vec<Check> {
    vec![
        Check::ratio("threads/16_heavy_rows_on_16", 1.5, || {
            share_and_loop(16, 1, Duration::from_millis(10))
        }),
        Check::ratio("threads/320_rows_on_32", 1.4, || {
            share_and_loop(32, 10, Duration::from_millis(2))
        }),
        Check::ratio("threads/par_fold_over_one_accumulator", 16.0, || {
            let world = Setting::plain(2_000_000).bodies().world;
            let add = |mut counts: Vec<u8>, mass: &Mass| {
                counts[mass.0 as usize % ACCUMULATOR_BYTES] ^= 1;
                counts
            };
            let fold = || {
                world.query::<&Mass>().par_fold(
                    || vec![1; ACCUMULATOR_BYTES],
                    add,
                    |first, _| first,
                )
            };
            [ACCUMULATOR_BYTES as f64, pool(2).install(|| peak_of(fold))]
        })
        .in_bytes(),
    ]
}
