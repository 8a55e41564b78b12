//! Counting lookups, and how many land far from the one before.
//!
//! A call would take registers from the user's loop, so this is inlined there.

use std::cell::Cell;

/// Lookups of one kind.
#[derive(Clone, Copy)]
struct Trail {
    count: u64,
    far: u64,
    /// What was looked up lies between these.
    lowest: u32,
    highest: u32,
    latest_place: u32,
}

const EMPTY: Trail = Trail { count: 0, far: 0, lowest: u32::MAX, highest: 0, latest_place: 0 };

impl Default for Trail {
    fn default() -> Self {
        EMPTY
    }
}

thread_local! {
    static BY_HANDLE: Cell<Trail> = const { Cell::new(EMPTY) };
    static BY_POSITION: Cell<Trail> = const { Cell::new(EMPTY) };
}

impl Trail {
    #[inline(always)]
    fn step(self, place: u32, near: u32, [lowest, highest]: [u32; 2]) -> Self {
        Self {
            count: self.count + 1,
            far: self.far + u64::from(place.abs_diff(self.latest_place) > near),
            lowest: self.lowest.min(lowest),
            highest: self.highest.max(highest),
            latest_place: place,
        }
    }

    fn add(&mut self, other: Self) {
        self.count += other.count;
        self.far += other.far;
        self.lowest = self.lowest.min(other.lowest);
        self.highest = self.highest.max(other.highest);
    }

    fn to_json(self) -> String {
        let among = self.highest.saturating_sub(self.lowest);
        format!(r#"{{"count":{},"far":{},"among":{among}}}"#, self.count, self.far)
    }
}

/// Notes a lookup of the entity in this slot.
#[inline(always)]
pub(crate) fn by_handle(slot: u32) {
    BY_HANDLE.with(|trail| trail.set(trail.get().step(slot, 64, [slot; 2])));
}

/// Notes a search around a place in this strip, in a space of so many points.
#[cfg(feature = "space")]
#[inline(always)]
pub(crate) fn by_position(strip: u32, points: usize) {
    BY_POSITION.with(|trail| trail.set(trail.get().step(strip, 2, [0, points as u32])));
}

/// The lookups of one account.
#[derive(Default)]
pub(super) struct Lookups {
    by_handle: Trail,
    by_position: Trail,
}

impl Lookups {
    pub fn take_from_thread(&mut self) {
        self.by_handle.add(BY_HANDLE.take());
        self.by_position.add(BY_POSITION.take());
    }

    pub fn to_json(&self) -> String {
        let [by_handle, by_position] = [self.by_handle, self.by_position].map(Trail::to_json);
        format!(r#"{{"by_handle":{by_handle},"by_position":{by_position}}}"#)
    }
}
