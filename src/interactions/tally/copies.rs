//! Copies of a tally's bins, which pieces add straight into where the order makes no difference.
//!
//! A piece borrows a copy while it runs, so there are no more than threads. A new one is made only for as
//! many additions as it has bins, so their memory never outgrows that of the additions.

use super::Bin;

pub(super) struct Copies<B> {
    /// Those of this loop that no piece has now.
    used: Vec<Vec<B>>,
    /// Those of the last loop, whose bins are empty again.
    clean: Vec<Vec<B>>,
    /// How many additions no copy has been made for yet.
    credit: usize,
    /// The bins were reset since the last loop, which cost as much as merging a copy will.
    is_fresh: bool,
}

impl<B> Default for Copies<B> {
    fn default() -> Self {
        Self { used: Vec::new(), clean: Vec::new(), credit: 0, is_fresh: false }
    }
}

impl<B: Bin> Copies<B> {
    pub fn reset(&mut self, bins: usize) {
        self.clean.retain(|copy| copy.len() == bins);
        self.is_fresh = true;
    }

    /// A copy for a piece that has made `additions` more without one. It is empty if it has yet to be
    /// given its bins, which is left for outside the lock.
    pub fn borrow(&mut self, additions: usize, bins: usize) -> Option<Vec<B>> {
        self.credit += additions;
        self.used.pop().or_else(|| self.clean.pop_if(|_| self.is_fresh)).or_else(|| {
            self.credit = self.credit.checked_sub(bins)?;
            Some(self.clean.pop().unwrap_or_default())
        })
    }

    pub fn give_back(&mut self, copy: Vec<B>) {
        self.used.push(copy);
    }

    /// Ends a loop, and lends the copies that it used. The caller empties their bins.
    pub fn finish(&mut self) -> &mut [Vec<B>] {
        *self = Self { clean: std::mem::take(&mut self.used), ..Self::default() };
        &mut self.clean
    }
}
