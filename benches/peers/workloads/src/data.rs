//! Sizes, starting values and kernels. Values are chosen so that sums are exact in any order.

use std::hint::black_box;

pub const MILLION: usize = 1_000_000;
/// Entities in each of the 26 archetypes of `Fragmented`.
pub const FRAGMENT: usize = 20;
pub const CHURNED: usize = 100_000;
pub const EDITED: usize = 10_000;
pub const DEFERRED: usize = 100_000;
/// Bodies written in one step of `Changed`.
pub const WRITTEN: usize = 100;
/// `ScheduleTiny` has ten components, each with this many entities and this many systems.
pub const TINY: usize = 10;
/// Entities in each of the four archetypes of `Schedule`.
pub const SWAPPED: usize = 10_000;
pub const HEAVY: usize = 1_000;
pub const HEAVY_INVERSIONS: usize = 100;
pub const SCALING_INVERSIONS: usize = 2;
pub const RESIDENT: usize = 10 * MILLION;

pub const VELOCITY: [f32; 3] = [1.0, 2.0, 3.0];
pub const MATRIX: [f32; 16] =
    [0.8, 0.6, 0.0, 0.0, -0.6, 0.8, 0.0, 0.0, 0.0, 0.0, 2.0, 0.0, 1.0, 2.0, 3.0, 1.0];

/// Where the entity with this index starts.
#[inline]
pub fn start(index: usize) -> [f32; 3] {
    [(index % 1024) as i32 as f32, 1.0, 0.0]
}

/// The time step, hidden from the optimiser.
#[inline]
pub fn dt() -> f32 {
    black_box(0.5)
}

#[inline(always)]
pub fn advance(position: &mut [f32; 3], velocity: &[f32; 3], dt: f32) {
    position[0] += velocity[0] * dt;
    position[1] += velocity[1] * dt;
    position[2] += velocity[2] * dt;
}

/// Inverts a matrix again and again, and leaves a trace of that in the position.
#[inline(always)]
pub fn invert(transform: &mut [f32; 16], position: &mut [f32; 3], times: usize) {
    let mut matrix = glam::Mat4::from_cols_array(transform);
    for _ in 0..times {
        matrix = matrix.inverse();
    }
    *transform = matrix.to_cols_array();
    position[2] += (transform[0] * 10.0) as i32 as f32;
}

/// What a position adds to a check.
pub fn weight(position: &[f32; 3]) -> f64 {
    position.iter().copied().map(f64::from).sum()
}

/// The items in an order that depends only on their number.
pub fn shuffled<T>(mut items: Vec<T>) -> Vec<T> {
    fastrand::Rng::with_seed(1).shuffle(&mut items);
    items
}

/// The targets of `Deferred`: all the items in order, or a random choice in random order.
pub fn deferred_targets<T>(items: Vec<T>) -> Vec<T> {
    match items.len() {
        DEFERRED => items,
        _ => shuffled(items).into_iter().take(DEFERRED).collect(),
    }
}

/// Deals out the bodies that each step of `Changed` writes.
pub struct Dealer<T> {
    deck: Vec<T>,
    dealt: usize,
}

impl<T> Dealer<T> {
    pub fn new(items: Vec<T>) -> Self {
        Self { deck: shuffled(items), dealt: 0 }
    }

    pub fn deal(&mut self) -> &[T] {
        let first = self.dealt % self.deck.len();
        self.dealt += WRITTEN;
        &self.deck[first..first + WRITTEN]
    }
}
