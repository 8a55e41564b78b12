//! From bytes to a list of operations. Seeded cases and libFuzzer's inputs are read in the same way.

use std::iter;

use shoal_ecs::{
    Entity,
    random::{Random, RngExt},
};

use super::action::Action;

/// The most bytes that a value of no fixed size gets beyond those it must have.
const MOST_EXTRA_BYTES: usize = 64;

/// Which entity an operation is aimed at.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Target {
    /// Counted down from the candidate with the highest handle, and round again. Small numbers then mostly
    /// mean what was spawned last, whatever came before it.
    Nth(usize),
    /// As a script names it.
    Handle(Entity),
}

#[derive(Clone, PartialEq)]
pub(super) struct Operation {
    /// Its index among the fuzzer's actions.
    pub action: usize,
    pub targets: Vec<Target>,
    pub value: Vec<u8>,
}

impl Operation {
    /// Ends every case, so that the systems meet its last edits.
    pub const STEP: Self = Self { action: 0, targets: Vec::new(), value: Vec::new() };

    /// Returns `None` once the bytes have run out. Zeros stand in for those that its end lacks.
    fn read(actions: &[Action<'_>], bytes: &mut dyn Iterator<Item = u8>) -> Option<Self> {
        // About one operation in four is a step, however many other actions there are.
        let choices = actions.len() + actions.len() / 4;
        let mut choice = usize::from(bytes.next()?);
        let mut byte = || bytes.next().unwrap_or(0);
        if choices > 256 {
            choice |= usize::from(byte()) << 8;
        }
        let index = Some(choice % choices).filter(|&index| index < actions.len()).unwrap_or(0);
        let action = &actions[index];
        let mut target = |_| match byte() {
            // Most picks stay among a few entities, so that operations meet. The rest reach any.
            near @ ..192 => Target::Nth(usize::from(near % 8)),
            _ => Target::Nth(u32::from_le_bytes([byte(), byte(), byte(), 0]) as usize),
        };
        let targets = action.targets.iter().map(&mut target).collect();
        let len = match action.value_size {
            (fewest, Some(most)) if most.saturating_sub(fewest) <= 4 * MOST_EXTRA_BYTES => most,
            (fewest, _) => fewest + usize::from(byte()) % MOST_EXTRA_BYTES,
        };
        Some(Self { action: index, targets, value: iter::repeat_with(byte).take(len).collect() })
    }
}

fn read_all(
    actions: &[Action<'_>],
    mut bytes: impl Iterator<Item = u8>,
    most: usize,
) -> Vec<Operation> {
    let operations = iter::from_fn(|| Operation::read(actions, &mut bytes));
    operations.take(most).chain([Operation::STEP]).collect()
}

pub(super) fn of_bytes(actions: &[Action<'_>], data: &[u8]) -> Vec<Operation> {
    read_all(actions, data.iter().copied(), usize::MAX)
}

/// Even bytes would give only huge numbers, and the same blend of actions in every case. So each case favours
/// zero and a few bytes of its own, each to a degree of its own.
pub(super) fn seeded(actions: &[Action<'_>], seed: u64, case: u64, most: usize) -> Vec<Operation> {
    let mut draws = Random::new(seed).stream("case", case);
    let length = draws.random_range(0..=most);
    let favourites =
        [0, 0, 1, u8::MAX, draws.random(), draws.random(), draws.random(), draws.random()];
    let favour = draws.random_range(0.0..0.8);
    let bytes = iter::repeat_with(|| match draws.random_bool(favour) {
        true => favourites[draws.random_range(0..favourites.len())],
        false => draws.random(),
    });
    read_all(actions, bytes, length)
}
