//! What the program `shoal-lab` is told: which system a thread works for, and what rows it visits.
//! Nothing here affects a result, and nothing is recorded unless that program started this one.
//!
//! Each cost belongs to an *account*, such as one system. A cache simulator tells accounts apart by the
//! [markers] on the call stack. The rest goes into the [record], which is written when the process exits.
//! `shoal-lab` leaves out the instructions that come from any of the engine's modules named `probe`.

mod counters;
mod json;
pub(crate) mod lookups;
mod markers;
pub(crate) mod record;

use std::cell::Cell;

pub(crate) use json::{list, quoted};

/// Whose work something is.
#[derive(Clone, Copy, Default)]
pub(crate) struct Account(usize);

thread_local! {
    /// The default account is for all that happens outside systems.
    static CURRENT: Cell<Account> = const { Cell::new(Account(0)) };
}

impl Account {
    /// The one that this thread is working for.
    pub fn current() -> Self {
        CURRENT.get()
    }

    /// Its place in the record.
    pub fn number(self) -> usize {
        self.0
    }

    /// Does `work` on this account.
    #[inline]
    pub fn charge<R>(self, work: impl FnOnce() -> R) -> R {
        struct SwitchBack(Account);
        impl Drop for SwitchBack {
            fn drop(&mut self) {
                switch_to(self.0);
            }
        }

        if !record::is_kept() {
            return work();
        }
        let _when_done = SwitchBack(switch_to(self));
        let (mut work, mut result) = (Some(work), None);
        markers::call_beneath(self.0, &mut || result = work.take().map(|work| work()));
        result.expect("a marker calls its work")
    }

    pub fn count_run(self) {
        bookkeeping(|| record::update(self, |totals| totals.runs += 1));
    }
}

/// Settles what this thread has counted for its current account, and returns that account.
fn switch_to(next: Account) -> Account {
    bookkeeping(|| {
        let previous = CURRENT.replace(next);
        counters::between_readings(|counted| {
            record::update(previous, |totals| {
                totals.lookups.take_from_thread();
                totals.counters.add(counted);
            });
        });
        previous
    })
}

/// `shoal-lab` knows this function by name, and leaves out the cost of all that it calls.
#[inline(never)]
pub(crate) fn bookkeeping<R>(work: impl FnOnce() -> R) -> R {
    // A tail call would leave this function before the work is done.
    std::hint::black_box(work())
}
