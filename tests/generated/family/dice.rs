//! Seeded choices.

/// SplitMix64, so that a seed means the same case whatever the version of any crate.
#[derive(Clone)]
pub struct Dice(Option<u64>);

impl Dice {
    /// Always takes the first choice, which gives each type its default.
    pub(super) fn zeros() -> Self {
        Self(None)
    }

    pub fn new(seed: u64) -> Self {
        Self(Some(seed))
    }

    pub fn next(&mut self) -> u64 {
        let Some(state) = &mut self.0 else { return 0 };
        *state = state.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (*state ^ (*state >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ (mixed >> 31)
    }

    pub fn below(&mut self, end: usize) -> usize {
        (self.next() % end as u64) as usize
    }

    pub fn flip(&mut self) -> bool {
        self.below(2) == 1
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// Often one of the first two choices, so that values which are nearly equal meet.
    pub fn skewed<T: Clone>(&mut self, choices: &[T]) -> T {
        let end = if self.below(3) == 0 { 2 } else { choices.len() };
        self.pick(&choices[..end])
    }

    pub fn small(&mut self) -> u8 {
        self.below(3) as u8
    }

    pub fn maybe<T>(&mut self, draw: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.flip().then(|| draw(self))
    }

    /// Up to three.
    pub fn several<T, C: FromIterator<T>>(&mut self, mut draw: impl FnMut(&mut Self) -> T) -> C {
        (0..self.below(4)).map(|_| draw(self)).collect()
    }
}
