//! The totals of every account. At exit they are written into the folder `SHOAL_LAB_RECORDS`, in a file
//! that is named after the process.
//!
//! Invariant: the function that is given to `atexit` needs no thread-local and does not unwind.
#![allow(unsafe_code)]

use std::{ffi::c_int, path::PathBuf, sync::LazyLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{
    Account,
    counters::{self, Counters},
    list,
    lookups::Lookups,
    markers,
};

/// Raise it when `shoal-lab` has to change with the record or with the names that it knows.
const VERSION: u32 = 1;

struct Record {
    folder: PathBuf,
    accounts: Vec<Totals>,
    by_key: FxHashMap<String, Account>,
    /// There were more accounts than markers.
    overflowed: bool,
}

#[derive(Default)]
pub(crate) struct Totals {
    /// JSON that says whose the account is.
    pub owner: Option<String>,
    pub sweeps: Vec<Sweeps>,
    pub(super) runs: u64,
    pub(super) lookups: Lookups,
    pub(super) counters: Counters,
}

/// One account's loops over one query.
#[derive(Default)]
pub(crate) struct Sweeps {
    pub query: &'static str,
    pub loops: u64,
    pub rows: u64,
    /// JSON that describes the query and its matches.
    pub census: String,
    /// How many archetypes had matches when the census was taken.
    pub archetypes: usize,
}

static RECORD: LazyLock<Option<Mutex<Record>>> = LazyLock::new(|| {
    unsafe extern "C" {
        fn atexit(callback: extern "C" fn()) -> c_int;
    }
    let folder = std::env::var_os("SHOAL_LAB_RECORDS")?.into();
    // SAFETY: by the invariant.
    unsafe { atexit(write) };
    let (accounts, by_key) = (vec![Totals::default()], FxHashMap::default());
    Some(Mutex::new(Record { folder, accounts, by_key, overflowed: false }))
});

/// Whether `shoal-lab` started this process.
pub(crate) fn is_kept() -> bool {
    RECORD.is_some()
}

/// Real counters cannot leave out what counting rows costs, so only a simulated run counts them.
pub(crate) fn wants_rows() -> bool {
    is_kept() && !counters::are_wanted()
}

/// The account of `key`, which is opened if it is new.
pub(crate) fn account(key: String) -> Account {
    let Some(record) = &*RECORD else { return Account::default() };
    let Record { accounts, by_key, overflowed, .. } = &mut *record.lock();
    *by_key.entry(key).or_insert_with(|| {
        if accounts.len() == markers::COUNT {
            *overflowed = true;
            return Account::default();
        }
        accounts.push(Totals::default());
        Account(accounts.len() - 1)
    })
}

pub(crate) fn update(account: Account, change: impl FnOnce(&mut Totals)) {
    if let Some(record) = &*RECORD {
        change(&mut record.lock().accounts[account.0]);
    }
}

impl Totals {
    fn to_json(&self) -> String {
        let sweeps = self.sweeps.iter().map(|Sweeps { loops, rows, census, .. }| {
            format!(r#"{{"loops":{loops},"rows":{rows},"census":{census}}}"#)
        });
        format!(
            r#"{{"owner":{},"runs":{},"sweeps":{},"lookups":{},"counters":{}}}"#,
            self.owner.as_deref().unwrap_or("null"),
            self.runs,
            list(sweeps),
            self.lookups.to_json(),
            self.counters.to_json(),
        )
    }
}

extern "C" fn write() {
    super::bookkeeping(|| {
        let Some(record) = RECORD.as_ref().map(Mutex::lock) else { return };
        let json = format!(
            r#"{{"version":{VERSION},"overflowed":{},"accounts":{}}}"#,
            record.overflowed,
            list(record.accounts.iter().map(Totals::to_json)),
        );
        // `shoal-lab` reports a record that is missing or cut short.
        let _ = std::fs::write(record.folder.join(format!("{}.json", std::process::id())), json);
    });
}
