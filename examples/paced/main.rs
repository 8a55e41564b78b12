//! How much of a core a small game takes: 10,000 entities under 20 systems at 60 steps a second.

mod game;

use std::{
    error::Error,
    io,
    time::{Duration, Instant},
};

use shoal_ecs::{Pacing, Time};

const USAGE: &str = "usage: paced [--seconds N | --steps N]
  --seconds N  run in real time for N seconds (default 10)
  --steps N    run N steps as fast as possible";

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = pico_args::Arguments::from_env();
    let seconds: Option<u32> = arguments.opt_value_from_str("--seconds")?;
    let steps: Option<u64> = arguments.opt_value_from_str("--steps")?;
    let (pacing, steps) = match (seconds, steps, arguments.finish().is_empty()) {
        (None, Some(steps @ 1..), true) => (Pacing::Unpaced, steps),
        (None | Some(1..), None, true) => {
            (Pacing::RealTime, u64::from(seconds.unwrap_or(10)) * u64::from(game::STEP_RATE))
        }
        _ => {
            eprintln!("{USAGE}");
            std::process::exit(2);
        }
    };

    let mut runner = game::runner(steps)?;
    let (start, cpu_start) = (Instant::now(), processor_time());
    runner.run(pacing)?;
    let (wall, cpu) = (start.elapsed(), processor_time());

    let systems = runner.update().stats().count();
    let world = runner.world();
    let steps = world.resource::<Time>()?.step();
    println!("{} entities, {systems} systems, {steps} steps in {wall:.2?}", world.len());
    println!("{:?}", world.resource::<game::Score>()?);
    let cpu = cpu? - cpu_start?;
    println!(
        "{:.1?} of processor time a step, {:.2}% of one core",
        cpu.div_f64(steps as f64),
        100.0 * cpu.div_duration_f64(wall)
    );
    Ok(())
}

/// User and system time of all the threads of this process.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn processor_time() -> io::Result<Duration> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only to `time`, which outlives it.
    match unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) } {
        0 => Ok(Duration::new(time.tv_sec as u64, time.tv_nsec as u32)),
        _ => Err(io::Error::last_os_error()),
    }
}

#[cfg(not(target_os = "linux"))]
fn processor_time() -> io::Result<Duration> {
    Err(io::Error::other("processor time is measured on Linux only"))
}
