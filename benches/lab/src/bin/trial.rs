//! `trial SUITE INDEX` runs one case. Callgrind counts only what happens inside `counted`.

use std::{error::Error, hint::black_box};

use shoal_ecs_lab::{Suite, Trial};

#[inline(never)]
fn counted(trial: &mut dyn Trial) {
    trial.run();
    // A tail call would leave this function before the work is done.
    black_box(trial);
}

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let [suite, index] = &args[..] else { return Err("usage: trial SUITE INDEX".into()) };
    let cases = Suite::named(suite).ok_or("no such suite")?.cases();
    let case = cases.into_iter().nth(index.parse()?).ok_or("no such case")?;
    // One thread and no idle worker, which would share the simulated cache.
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    let mut trial = case.prepare();
    counted(&mut *trial);
    trial.verify();
    Ok(())
}
