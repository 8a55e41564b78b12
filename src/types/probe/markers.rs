//! A function for each account. While an account's work runs, its function is on the call stack.

use std::hint::black_box;

type Marker = fn(&mut dyn FnMut());

const SIDE: usize = 32;

/// `shoal-lab` knows this function by name, and takes `HIGH * 32 + LOW` as the number of the account.
#[inline(never)]
fn marker<const HIGH: usize, const LOW: usize>(work: &mut dyn FnMut()) {
    work();
    // Keeps the call above from becoming a jump, and the markers from being merged as identical code.
    black_box(HIGH * SIDE + LOW);
}

macro_rules! markers {
    ($($digit:literal)*) => {
        const fn row<const HIGH: usize>() -> [Marker; SIDE] {
            [$(marker::<HIGH, $digit>),*]
        }

        static MARKERS: [[Marker; SIDE]; SIDE] = [$(row::<$digit>()),*];
    };
}

markers!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);

pub(super) const COUNT: usize = SIDE * SIDE;

/// Out of line, so that the markers are compiled in this crate and not in its users.
#[inline(never)]
pub(super) fn call_beneath(account: usize, work: &mut dyn FnMut()) {
    MARKERS.as_flattened()[account](work);
}
