//! The right answers, worked out without any ECS.

use crate::*;

impl Work {
    /// What a [`Trial`] must observe after `calls` calls, where a round trip is two.
    pub fn expected(self, calls: usize) -> f64 {
        let starts = |count| (0..count).map(|index| weight(&start(index))).sum::<f64>();
        let (times, odd) = (calls as f64, (calls % 2) as f64);
        let inverted = |count, inversions| {
            let (mut transform, mut position) = (MATRIX, [0.0; 3]);
            (0..calls).for_each(|_| invert(&mut transform, &mut position, inversions));
            starts(count) + count as f64 * weight(&position)
        };
        match self {
            // The sum of the positions.
            Self::Iterate(count) => {
                starts(count) + count as f64 * times * weight(&VELOCITY) * f64::from(dt())
            }
            Self::Spawn(count) => odd * starts(count),
            Self::Churn => odd * starts(CHURNED),
            Self::Memory => starts(RESIDENT),
            Self::HeavyCompute => inverted(HEAVY, HEAVY_INVERSIONS),
            Self::Scaling => inverted(MILLION, SCALING_INVERSIONS),
            // The sum of the positions that have an `Extra`.
            Self::Deferred(count) => {
                let targets = deferred_targets((0..count).collect());
                odd * targets.into_iter().map(|index| weight(&start(index))).sum::<f64>()
            }
            // The sum of the values that the work writes.
            Self::Fragmented => (26 * FRAGMENT) as f64 * f64::from(2f32.powi(calls as i32)),
            Self::AddRemove(_) => odd * EDITED as f64,
            Self::ScheduleTiny => times * (10 * TINY * TINY) as f64,
            // The sum of `A` and `C`. `A` to `E` start as 1 to 5.
            Self::Schedule => SWAPPED as f64 * (13.0 + odd * 7.0),
            // The sum of the first coordinates that all steps have read.
            Self::RandomGet(_) => times * (starts(MILLION) - MILLION as f64),
            Self::Changed => {
                let mut dealer = Dealer::new((0..MILLION).map(|index| start(index)[0]).collect());
                (0..calls).map(|_| f64::from(dealer.deal().iter().sum::<f32>())).sum()
            }
            Self::Mail => gifts::expected(calls),
            Self::Frame => frame::expected(frame::WARM_UP + calls),
        }
    }
}
