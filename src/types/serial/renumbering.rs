//! Finding the right variants in packed bytes that have no shape.
//!
//! Serde counts an enum's skipped variants when it writes a number, and not when it reads one. So
//! a variant that comes after a skipped one is read as a later one. That shows when the value is
//! written again, and then lower numbers are tried until it writes what the save holds.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Manner, Outcome, Value,
    calls::{Call, Listener, Name},
};

/// An enum's name, the address of its list of variants, and a number in the save.
type Saved = (Name, usize, u32);

#[derive(Default)]
pub(crate) struct Renumbering {
    /// The number that the type is given for each saved one, once that is certain.
    settled: FxHashMap<Saved, u32>,
    guesses: FxHashMap<Saved, u32>,
    /// What the present attempt has read that is not settled.
    doubtful: Vec<Saved>,
    /// The guess that was lowered last.
    on_trial: Option<Saved>,
}

impl Renumbering {
    pub(super) fn number(&mut self, name: Name, variants: &'static [Name], saved: u32) -> u32 {
        let key = (name, variants.as_ptr().addr(), saved);
        self.settled.get(&key).copied().unwrap_or_else(|| {
            self.doubtful.push(key);
            self.guesses.get(&key).copied().unwrap_or(saved)
        })
    }

    /// Whether the value must be read again. `read` is what this attempt gave, unless it failed.
    pub fn wants_another_attempt(&mut self, read: Option<&dyn Value>, manner: Manner) -> bool {
        if self.doubtful.is_empty() {
            return false;
        }
        let (doubtful, mut written) = (std::mem::take(&mut self.doubtful), Written::default());
        let wrong = match read.map(|value| value.tell(&mut written, manner)) {
            Some(Ok(())) => {
                doubtful.iter().copied().find(|key| !written.variants.contains(&(key.0, key.2)))
            }
            _ => self.on_trial,
        };
        self.on_trial = None;
        let Some(key) = wrong else {
            for key in doubtful {
                self.settled.insert(key, self.guesses.get(&key).copied().unwrap_or(key.2));
            }
            return false;
        };
        // No enum skips more variants than this. Without a limit, a damaged number would be
        // lowered billions of times.
        const MOST_SKIPPED: u32 = 1024;
        let lower = self.guesses.get(&key).unwrap_or(&key.2).checked_sub(1);
        match lower.filter(|&lower| key.2 - lower <= MOST_SKIPPED) {
            Some(lower) => {
                self.guesses.insert(key, lower);
                self.on_trial = Some(key);
            }
            // No variant writes this number, so the type maps it to another on purpose.
            None => _ = self.settled.insert(key, key.2),
        }
        true
    }
}

#[derive(Default)]
struct Written {
    last_name: Name,
    variants: FxHashSet<(Name, u32)>,
}

impl Listener for Written {
    fn hear(&mut self, call: Call<'_>) -> Outcome<()> {
        match call {
            Call::Named { name, .. } => self.last_name = name,
            Call::Variant(number, _) => _ = self.variants.insert((self.last_name, number)),
            _ => {}
        }
        Ok(())
    }
}
