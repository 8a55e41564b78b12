use shoal_ecs::{Uid, random::Random};

use crate::support::{panics, roll};

/// Chi-squared of values that should be uniform over 256 cells. It is above 370 once in 300,000 times.
fn unevenness(cells: impl Iterator<Item = u64>) -> f64 {
    let mut counts = [0.0; 256];
    cells.for_each(|cell| counts[cell as usize] += 1.0);
    let expected = counts.iter().sum::<f64>() / 256.0;
    counts.iter().map(|count| (count - expected).powi(2) / expected).sum()
}

/// The manual promises that they stay.
#[test]
fn rolls_are_pinned() {
    let dice = Random::new(42).dice("pinned");
    assert_eq!(
        [dice.roll(Uid(7)).bits(), dice.roll((Uid(7), 1)).bits()],
        [17669601647750962187, 8236161689817116837]
    );
    assert_eq!(dice.roll(Uid(7)), dice.roll(7u8));
}

#[test]
fn neighbouring_keys_steps_seeds_and_purposes_are_independent() {
    let at = |seed, step, purpose, key: (u64, u64)| {
        let mut random = Random::new(seed);
        random.set_step(step);
        random.dice(purpose).roll(key).bits()
    };
    let pairs: [&dyn Fn(u64) -> [u64; 2]; 7] = [
        &|n| [roll(2 * n).bits(), roll(2 * n + 1).bits()],
        &|n| [roll(n << 32).bits(), roll(n << 32 | 1 << 63).bits()],
        &|n| [at(1, 0, "a", (n, 0)), at(1, 0, "a", (n, 1))],
        &|n| [at(1, 0, "a", (n, 0)), at(1, 0, "b", (n, 0))],
        &|n| [at(1, 0, "a", (n, 0)), at(1, 1, "a", (n, 0))],
        &|n| [at(1, 2 * n, "a", (0, 0)), at(1, 2 * n + 1, "a", (0, 0))],
        &|n| [at(2 * n, 0, "a", (0, 0)), at(2 * n + 1, 0, "a", (0, 0))],
    ];
    for (index, pair) in pairs.into_iter().enumerate() {
        let pairs = Vec::from_iter((0..20_000).map(pair));
        for shift in [0, 30, 60] {
            let cells = pairs.iter().map(|[a, b]| (a >> shift & 15) << 4 | b >> shift & 15);
            assert!(unevenness(cells) < 370.0, "pair {index}, from bit {shift}");
        }
    }
}

#[test]
fn a_chance_comes_up_exactly_when_the_rolls_fraction_is_below_it() {
    for roll in (0..1000).map(roll) {
        let near = [roll.f64().next_down(), roll.f64(), roll.f64().next_up()];
        for p in near.into_iter().chain([f64::MAX, f64::MIN, 5e-324, f64::INFINITY, -0.0]) {
            assert_eq!(roll.chance(p), roll.f64() < p, "{p}");
        }
    }
}

#[test]
fn each_reading_is_uniform_and_in_range() {
    let rolls = || (0..30_000).map(roll);
    let items = Vec::from_iter(0..256);
    assert!(unevenness(rolls().map(|it| (it.f32() * 256.0) as u64)) < 370.0);
    assert!(unevenness(rolls().map(|it| (it.f64() * 256.0) as u64)) < 370.0);
    assert!(unevenness(rolls().map(|it| it.below(768) % 256)) < 370.0);
    assert!(unevenness(rolls().map(|it| *it.pick(&items).unwrap())) < 370.0);
    let happened = [0.0, f64::NAN, 1.0, 0.1].map(|p| rolls().filter(|it| it.chance(p)).count());
    assert!(happened[..3] == [0, 0, 30_000] && happened[3].abs_diff(3000) < 250, "{happened:?}");
    assert!(roll(1).pick::<u8>(&[]).is_none() && panics(|| _ = roll(1).below(0)));
}
