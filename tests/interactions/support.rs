use std::{
    fmt::Debug,
    panic::{AssertUnwindSafe, catch_unwind},
    time::Duration,
};

use shoal_ecs::{
    World, WorldOptions,
    random::{Random, Roll},
};

/// It sends even the cheapest loop to the pool.
pub fn eager_world() -> World {
    World::with_options(WorldOptions::new().inline_below(Duration::ZERO))
}

/// What `work` gives on one thread, which it must also give on two and on seven.
pub fn at_any_thread_count<T: PartialEq + Send>(work: impl Fn() -> T + Sync) -> T {
    let on = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(&work)
    };
    let expected = on(1);
    assert!(on(2) == expected && on(7) == expected, "the thread count made a difference");
    expected
}

pub fn roll(key: u64) -> Roll {
    Random::new(1).dice("test").roll(key)
}

/// The numbers under `count`, in an order that the seed chooses.
pub fn shuffled(count: u64, seed: u64) -> Vec<u64> {
    Random::new(seed).stream("order", ()).shuffled(0..count)
}

#[track_caller]
pub fn assert_says<T: Debug>(result: Result<T, shoal_ecs::Error>, words: &str) {
    let text = result.unwrap_err().to_string();
    assert!(text.contains(words), "{text}");
}

pub fn panics(work: impl FnOnce()) -> bool {
    catch_unwind(AssertUnwindSafe(work)).is_err()
}
