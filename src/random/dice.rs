//! Single draws by key, with nothing to set up.

use super::{Random, StreamKey, key::mix};

/// This step's draws for one purpose, from [`Random::dice`]. It has no state: each key has one
/// [`Roll`], and rolling it again gives the same.
///
/// A roll is several times cheaper than starting a [`Stream`](super::Stream), and a loop of them
/// vectorises. For several draws, add a number to the key.
///
/// ```
/// use shoal_ecs::{Uid, random::Random};
///
/// let random = Random::new(42);
/// let (meet, infect) = (random.dice("meet"), random.dice("infect"));
/// let (me, population) = (Uid(7), 1000);
/// for contact in 0..6 {
///     if infect.roll((me, contact)).chance(0.02) {
///         println!("infects {}", Uid(meet.roll((me, contact)).below(population)));
///     }
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dice {
    seeds: [u64; 2],
}

impl Random {
    /// This step's dice for a purpose. It costs a short hash, so take them before a loop.
    ///
    /// Give each use a purpose of its own. They are independent of the stream of the same purpose.
    #[inline]
    pub fn dice(&self, purpose: &str) -> Dice {
        let [_, step, purpose] = self.hashes(purpose);
        let first = mix(!purpose);
        Dice { seeds: [first, mix(first ^ step)] }
    }
}

impl Dice {
    /// The roll of a key. Different keys give independent rolls. O(1).
    #[inline(always)]
    pub fn roll(self, key: impl StreamKey) -> Roll {
        // With one round, the rolls of two purposes would be the same ones under other keys.
        Roll(mix(mix(key.word() ^ self.seeds[0]) ^ self.seeds[1]))
    }
}

/// 64 random bits, to be read in one of these ways. Two readings of one roll are not independent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Roll(u64);

impl Roll {
    /// All of it, as for the ticket of a claim.
    #[inline(always)]
    pub fn bits(self) -> u64 {
        self.0
    }

    /// Uniform from 0 to just under 1, in steps of 2^-24.
    #[inline(always)]
    pub fn f32(self) -> f32 {
        // Through `i32`, which every vector unit can convert.
        (self.0 >> 40) as i32 as f32 / (1 << 24) as f32
    }

    /// Uniform from 0 to just under 1, in steps of 2^-53.
    #[inline(always)]
    pub fn f64(self) -> f64 {
        (self.0 >> 11) as i64 as f64 / (1u64 << 53) as f64
    }

    /// Whether something with this probability happens. It never does at 0 or NaN, and always at 1.
    #[inline(always)]
    pub fn chance(self, probability: f64) -> bool {
        // It equals `self.f64() < probability`, but a loop with one probability scales that only once.
        ((self.0 >> 11) as i64 as f64) < probability * (1u64 << 53) as f64
    }

    /// A whole number under `count`. The chances of any two differ by at most 2^-64.
    ///
    /// # Panics
    /// If `count` is zero.
    #[inline(always)]
    #[track_caller]
    pub fn below(self, count: u64) -> u64 {
        assert!(count > 0, "no whole number is below zero");
        ((u128::from(self.0) * u128::from(count)) >> 64) as u64
    }

    /// One of `items`, such as the members of a group. `None` if there is none.
    #[inline(always)]
    pub fn pick<T>(self, items: &[T]) -> Option<&T> {
        items.get(self.below(items.len().max(1) as u64) as usize)
    }
}

#[cfg(test)]
mod tests {
    /// The outputs of the reference implementation, `splitmix64.c`, for this seed.
    #[test]
    fn the_generator_gives_its_known_answers() {
        let known = [
            6457827717110365317,
            3203168211198807973,
            9817491932198370423,
            4593380528125082431,
            16408922859458223821,
        ];
        let state =
            |outputs: u64| outputs.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1234567);
        assert_eq!([0, 1, 2, 3, 4].map(|outputs| super::mix(state(outputs))), known);
    }
}
