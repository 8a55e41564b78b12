//! What a small delta costs beside a save, and a large replica through many rollbacks.
//!
//! `cargo bench -p shoal-ecs --bench deltas`

#[path = "../tests/deltas/herd.rs"]
mod herd;

use std::{
    hint::black_box,
    time::{Duration, Instant},
};

use shoal_ecs::{DeltaWriter, Replica, SaveFormat, TypeFilter, prelude::*};

const ROUNDS: usize = 41;

fn timed<T>(times: &mut Vec<Duration>, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = black_box(work());
    times.push(start.elapsed());
    result
}

fn median_micros(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e6
}

/// A save and a delta take turns, so that both meet the same machine and neither finds a warm cache.
fn compare_with_a_save(size: usize) {
    let ((mut world, all), mut replica) = (herd::populated(size), Replica::new(herd::blank()));
    let mut writer = DeltaWriter::new(TypeFilter::ALL);
    let [mut first_write, mut first_apply, mut saves, mut writes, mut applies] = Default::default();
    let first = timed(&mut first_write, || writer.write(&mut world).unwrap());
    timed(&mut first_apply, || replica.apply(&first).unwrap());
    let (mut save, mut largest) = (Vec::new(), 0);
    for round in 0..ROUNDS {
        save.clear();
        timed(&mut saves, || world.save(SaveFormat::Binary, &mut save).unwrap());
        herd::make_13_changes(&mut world, &all, round);
        let delta = timed(&mut writes, || writer.write(&mut world).unwrap());
        timed(&mut applies, || replica.apply(&delta).unwrap());
        largest = largest.max(delta.len());
    }
    assert_eq!(replica.world().state_hash().unwrap(), world.state_hash().unwrap());

    println!("{size} linked entities");
    let save_time = median_micros(saves.clone());
    for (name, times, bytes) in [
        ("binary save", saves, save.len()),
        ("write 13 changes", writes, largest),
        ("apply 13 changes", applies, largest),
        ("write the first delta", first_write, first.len()),
        ("apply the first delta", first_apply, first.len()),
    ] {
        let time = median_micros(times);
        let shares = [time / save_time, bytes as f64 / save.len() as f64].map(|it| it * 100.0);
        println!(
            "  {name:22} {time:9.0} µs {:8.3}% {bytes:10} bytes {:8.3}%",
            shares[0], shares[1]
        );
    }
}

fn main() {
    [200_000, 2_000_000].into_iter().for_each(compare_with_a_save);
    let check = |frame, world: &World, replica: &World, _: &[Entity]| {
        assert_eq!(replica.state_hash().unwrap(), world.state_hash().unwrap(), "frame {frame}");
    };
    let herd::Totals { rollbacks, replayed, bytes } =
        herd::replicate_with_rollbacks(200_000, 1000, check);
    println!(
        "200000 linked entities had one hash with their replica in each of 1000 frames: \
         {rollbacks} rollbacks, {replayed} frames replayed, {} bytes a delta",
        bytes / 1000
    );
}
