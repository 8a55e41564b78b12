//! Comparing the cost of one operation at two sizes, and in worlds with different features.

use std::{hint::black_box, time::Instant};

use crate::scene::{Feature, Setting};

/// How much a cost that should stay the same may rise with ten times the size. The larger world
/// misses the cache more often, and a cost that follows the size would rise tenfold.
const MOST_GROWTH: f64 = 4.0;
/// How much a feature that is used elsewhere in the world may raise a cost.
const MOST_FOR_A_FEATURE: f64 = 3.0;
/// The least of several measurements counts, since noise only ever adds.
const FIRST_TRIES: usize = 2;
const MOST_TRIES: usize = 6;
/// A check is not measured again once it has taken this long.
const MOST_SECONDS: f64 = 2.0;

/// Builds a world, and gives the cost of one unit of work in it.
type Measure = Box<dyn Fn(Setting) -> f64>;

pub struct Check {
    pub name: &'static str,
    unit: &'static str,
    kind: Kind,
}

enum Kind {
    /// The cost is the same at `size` and at ten times that, whichever of the features is on.
    Flat { size: usize, features: &'static [Feature], measure: Measure },
    /// The second of two costs is at most `most` times the first.
    Ratio { most: f64, measure: fn() -> [f64; 2] },
}

impl Check {
    pub fn flat(
        name: &'static str,
        size: usize,
        measure: impl Fn(Setting) -> f64 + 'static,
    ) -> Self {
        Self {
            name,
            unit: "ns",
            kind: Kind::Flat { size, features: &[], measure: Box::new(measure) },
        }
    }

    pub fn ratio(name: &'static str, most: f64, measure: fn() -> [f64; 2]) -> Self {
        Self { name, unit: "ns", kind: Kind::Ratio { most, measure } }
    }

    pub fn with(mut self, wanted: &'static [Feature]) -> Self {
        if let Kind::Flat { features, .. } = &mut self.kind {
            *features = wanted;
        }
        self
    }

    pub fn with_every_feature(self) -> Self {
        self.with(Feature::ALL)
    }

    pub fn in_bytes(self) -> Self {
        Self { unit: "B", ..self }
    }

    /// Prints its figures, and says whether they are within their limits.
    pub fn run(&self) -> bool {
        match &self.kind {
            Kind::Ratio { most, measure } => {
                let costs = least(measure, |[base, other]| other <= base * most);
                self.report("", costs, *most)
            }
            Kind::Flat { size, features, measure } => self.run_flat(*size, features, measure),
        }
    }

    fn run_flat(&self, size: usize, features: &[Feature], measure: &Measure) -> bool {
        let at_both_sizes = |feature, is_cheap: &dyn Fn(f64) -> bool| {
            least(
                || [size, 10 * size].map(|size| measure(Setting { size, feature })),
                |[small, large]| large <= small * MOST_GROWTH && is_cheap(large),
            )
        };
        let alone = at_both_sizes(None, &|_| true);
        let mut holds = self.report(&format!("{size} and {}", 10 * size), alone, MOST_GROWTH);
        let is_cheap = |cost: f64| cost <= alone[1] * MOST_FOR_A_FEATURE;
        let mut costs = Vec::new();
        for &feature in features {
            let [small, large] = at_both_sizes(Some(feature), &is_cheap);
            if large > small * MOST_GROWTH {
                holds &=
                    self.report(&format!("growth with {feature:?}"), [small, large], MOST_GROWTH);
            }
            costs.push((feature, large));
        }
        // Of the features that are within the limit, only the dearest is worth a line.
        costs.sort_by(|a, b| b.1.total_cmp(&a.1));
        let flagged = costs.iter().filter(|&&(_, cost)| !is_cheap(cost)).count();
        for &(feature, cost) in costs.iter().take(flagged.max(1)) {
            let compared = format!("alone and with {feature:?}");
            holds &= self.report(&compared, [alone[1], cost], MOST_FOR_A_FEATURE);
        }
        holds
    }

    fn report(&self, compared: &str, [base, other]: [f64; 2], most: f64) -> bool {
        let (Self { name, unit, .. }, ratio) = (self, other / base);
        let verdict = if ratio <= most { String::new() } else { format!("  FLAGGED: over {most}") };
        println!(
            "{name:<44}{compared:<28}{base:>13.2}{other:>13.2} {unit:<2}{ratio:>8.1}x{verdict}"
        );
        ratio <= most
    }
}

fn least(measure: impl Fn() -> [f64; 2], is_good: impl Fn([f64; 2]) -> bool) -> [f64; 2] {
    let (start, mut best) = (Instant::now(), [f64::INFINITY; 2]);
    for tries in 1..=MOST_TRIES {
        let costs = measure();
        best = [0, 1].map(|side| best[side].min(costs[side]));
        if (tries >= FIRST_TRIES && is_good(best)) || start.elapsed().as_secs_f64() > MOST_SECONDS {
            break;
        }
    }
    best
}

/// The nanoseconds that `work` takes for each of its `units`.
pub fn per<R>(units: usize, work: impl FnOnce() -> R) -> f64 {
    let start = Instant::now();
    let _dropped_after_the_timing = black_box(work());
    start.elapsed().as_nanos() as f64 / units as f64
}

/// [`per`] for work that can be repeated. The first call fills the caches, and is not timed.
pub fn repeated<R>(calls: usize, units_each: usize, mut work: impl FnMut() -> R) -> f64 {
    black_box(work());
    per(calls * units_each, || (0..calls).for_each(|_| drop(black_box(work()))))
}
