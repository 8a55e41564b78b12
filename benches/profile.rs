//! Checks a schedule's profile against the truth: serial phases of known size are planted in a step, and
//! the reported work is compared with the time that the runs took on one thread.

use std::{
    hint::black_box,
    process::ExitCode,
    time::{Duration, Instant},
};

use shoal_ecs::prelude::*;

const ROWS: u32 = 4_000_000;
const RUNS: u32 = 20;

struct Seed(u32);
/// How many calls of `stir` the serial phase makes.
struct Planted(u32);

#[inline(never)]
fn stir(seed: u32) -> u32 {
    (0..8).fold(seed, |it, _| black_box(it).wrapping_mul(0x9e37_79b9).rotate_left(7))
}

fn parallel(mut seeds: Query<&mut Seed>) {
    seeds.par_for_each(|seed| seed.0 = stir(seed.0));
}

fn serial(mut seeds: Query<&mut Seed>, planted: Res<Planted>) {
    seeds.iter_mut().take(planted.0 as usize).for_each(|seed| seed.0 = stir(seed.0));
}

/// Prints one line, and says whether it is within bounds.
fn check(share: f64) -> Result<bool, shoal_ecs::Error> {
    let mut world = World::new();
    world.spawn_batch((0..ROWS).map(|number| (Seed(number),)));
    world.insert_resource(Planted((f64::from(ROWS) * share / (1.0 - share)) as u32));
    let mut schedule = Schedule::new();
    schedule.add(parallel).add(serial).set_profiling(true);
    let start = Instant::now();
    (0..RUNS).try_for_each(|_| schedule.run(&mut world))?;
    let (time, profile) = (start.elapsed(), schedule.profile());
    let of_work = |part: Duration| part.div_duration_f64(profile.effort.work);
    let phase = profile.phases.iter().find(|phase| phase.name == "system `serial`");
    let reported = of_work(phase.expect("every system is a phase").effort.span);
    let is_met = (reported / share - 1.0).abs() <= 0.2 && (of_work(time) - 1.0).abs() <= 0.05;
    println!(
        "planted {:4.1}%  reported {:5.2}%  whole span {:5.2}%  time over work {:.3}  {}",
        100.0 * share,
        100.0 * reported,
        100.0 * of_work(profile.effort.span),
        of_work(time),
        if is_met { "met" } else { "MISSED" },
    );
    Ok(is_met)
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let mut all_met = true;
    for share in [0.02, 0.1, 0.5] {
        all_met &= pool.install(|| check(share))?;
    }
    Ok(if all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
