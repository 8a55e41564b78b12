//! Random streams that repeat at any thread count, after a rollback and after a reload.
//!
//! A stream is a function of a seed, a step, a purpose and a key such as an entity. Nothing is
//! shared between streams, so it does not matter who draws first.
//!
//! ```
//! use shoal_ecs::prelude::*;
//! use shoal_ecs::random::{self, Random, RngExt};
//!
//! struct Position(f32);
//!
//! fn wander(mut walkers: Query<(Entity, &mut Position)>, random: Res<Random>) {
//!     walkers.par_for_each(|(walker, position)| {
//!         position.0 += random.stream("wander", walker).random_range(-1.0..1.0);
//!     });
//! }
//!
//! let mut world = World::new();
//! world.insert_resource(Random::new(42));
//! world.spawn((Position(0.0),));
//! Schedule::new().add(wander).add(random::advance).run(&mut world)?;
//! # Ok::<(), shoal_ecs::Error>(())
//! ```

mod dice;
mod key;
mod sampler;

use std::convert::Infallible;

pub use dice::{Dice, Roll};
pub use key::StreamKey;
pub use rand::{self, RngExt};
use rand::{TryRng, seq::SliceRandom};
use rand_pcg::Pcg64Dxsm;
pub use sampler::Sampler;
use twox_hash::XxHash3_64;

use self::key::mix;
use crate::ResMut;

/// The source of every [`Stream`] and of all [`Dice`]: a resource that holds a seed and a step, and nothing else.
///
/// Add [`advance`] to the schedule, or each step repeats the draws of the one before.
/// Snapshots, hashes and saves know it without a registration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "save", derive(serde::Serialize, serde::Deserialize))]
pub struct Random {
    seed: u64,
    step: u64,
}

impl Random {
    /// A source at step 0. Any seed is as good as another.
    pub const fn new(seed: u64) -> Self {
        Self { seed, step: 0 }
    }

    /// The seed that it was made with.
    pub const fn seed(&self) -> u64 {
        self.seed
    }

    /// The step whose streams it gives.
    pub const fn step(&self) -> u64 {
        self.step
    }

    /// Goes to any step in O(1), for a program that counts steps itself.
    pub const fn set_step(&mut self, step: u64) {
        self.step = step;
    }

    /// The start of this step's stream for a purpose and a key. It costs a short hash of both.
    ///
    /// Equal arguments give equal draws, and any others give independent ones. So give each use
    /// a purpose of its own, and keep the stream to draw from it twice.
    #[inline]
    pub fn stream(&self, purpose: &str, key: impl StreamKey) -> Stream {
        // The key enters last, which lets a loop over entities hoist the rest.
        let [seed, step, purpose] = self.hashes(purpose);
        let all = mix(key.word() ^ purpose);
        let join = |high: u64, low: u64| u128::from(high) << 64 | u128::from(low);
        let state = join(mix(seed ^ all), mix(step ^ all));
        Stream(Pcg64Dxsm::new(state, join(mix(purpose ^ all), all)))
    }

    /// Of the seed, of that and the step, and of both and the purpose. Each line can be undone, so
    /// different inputs give different generators.
    #[inline]
    fn hashes(&self, purpose: &str) -> [u64; 3] {
        let seed = mix(self.seed);
        let step = mix(self.step ^ seed);
        [seed, step, mix(XxHash3_64::oneshot(purpose.as_bytes()) ^ step)]
    }
}

/// The system that moves the [`Random`] resource to its next step. Run it once a step.
pub fn advance(mut random: ResMut<Random>) {
    random.step = random.step.wrapping_add(1);
}

/// A PCG64 DXSM generator from [`Random::stream`]. Draw from it through [`RngExt`], or pass it to
/// anything that takes a [`rand::Rng`]. It is not for secrets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stream(Pcg64Dxsm);

impl Stream {
    /// Collects the items in a random order, for agents that act one at a time. O(n).
    ///
    /// ```
    /// # use shoal_ecs::{prelude::*, random::Random};
    /// struct Cake(bool);
    ///
    /// fn share(mut guests: Query<&mut Cake>, random: Res<Random>) {
    ///     let mut slices = 0..3;
    ///     for cake in random.stream("queue", ()).shuffled(guests.iter_mut()) {
    ///         cake.0 = slices.next().is_some();
    ///     }
    /// }
    /// ```
    pub fn shuffled<T>(&mut self, items: impl IntoIterator<Item = T>) -> Vec<T> {
        let mut items = Vec::from_iter(items);
        items.shuffle(self);
        items
    }
}

impl TryRng for Stream {
    type Error = Infallible;

    #[inline]
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        self.0.try_next_u32()
    }

    #[inline]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        self.0.try_next_u64()
    }

    #[inline]
    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        self.0.try_fill_bytes(bytes)
    }
}
