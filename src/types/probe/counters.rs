//! Each thread's `perf_event` counters. `SHOAL_LAB_EVENTS` lists them, as pairs of a type and a
//! configuration.
//!
//! Invariant: the kernel is given an attribute block as long as its size field says.
#![allow(unsafe_code)]

use std::{
    cell::RefCell,
    fs::File,
    io::{self, Read},
    sync::LazyLock,
    thread::{self, ThreadId},
};

use super::{list, quoted};

static EVENTS: LazyLock<Vec<u64>> = LazyLock::new(|| {
    let numbers = std::env::var("SHOAL_LAB_EVENTS").unwrap_or_default();
    numbers.split(' ').filter_map(|number| number.parse().ok()).collect()
});

thread_local! {
    /// The first counter leads the others, and reading it reads them all.
    static GROUP: RefCell<Option<Group>> = const { RefCell::new(None) };
}

struct Group {
    counters: Vec<File>,
    latest: Vec<u64>,
}

/// The nanoseconds for which the group was enabled, those for which it counted, and each event's count.
/// It is empty if there is nothing to add.
type Counted = io::Result<Vec<u64>>;

pub(super) fn are_wanted() -> bool {
    !EVENTS.is_empty()
}

/// Gives `settle` what this thread has counted since the last call. What `settle` costs is not counted.
pub(super) fn between_readings(settle: impl FnOnce(Counted)) {
    if !are_wanted() {
        return settle(Ok(Vec::new()));
    }
    // A thread that is ending may have closed its counters already, and then has nothing to add.
    let _ = GROUP.try_with(|group| match &mut *group.borrow_mut() {
        Some(group) => {
            let since_latest = |now: Vec<u64>| {
                now.iter().zip(&group.latest).map(|(now, then)| now - then).collect()
            };
            settle(group.read().map(since_latest));
            group.latest = group.read().unwrap_or_default();
        }
        unopened => settle(Group::open().map(|group| {
            *unopened = Some(group);
            Vec::new()
        })),
    });
}

impl Group {
    fn open() -> io::Result<Self> {
        let mut group = Self { counters: Vec::new(), latest: Vec::new() };
        for &[kind, config] in EVENTS.as_chunks().0 {
            group.counters.push(open_counter(kind as u32, config, group.counters.first())?);
        }
        Ok(Self { latest: group.read()?, ..group })
    }

    fn read(&self) -> Counted {
        // The first word is the number of counters.
        let mut bytes = vec![0; 8 * (3 + self.counters.len())];
        self.counters.first().ok_or(io::ErrorKind::InvalidInput)?.read_exact(&mut bytes)?;
        Ok(bytes.as_chunks().0[1..].iter().copied().map(u64::from_ne_bytes).collect())
    }
}

/// Counts an event on this thread, outside the kernel.
#[cfg(all(target_os = "linux", target_endian = "little"))]
fn open_counter(kind: u32, config: u64, leader: Option<&File>) -> io::Result<File> {
    use std::os::fd::{AsRawFd, FromRawFd};

    const TIMES_AND_WHOLE_GROUP: u64 = 0b1011;
    const EXCLUDE_KERNEL_AND_HYPERVISOR: u64 = 0b110_0000;
    const CLOSE_ON_EXEC: libc::c_ulong = 8;
    // The first version of `perf_event_attr`, which every kernel takes.
    let mut attributes = [0_u64; 8];
    attributes[0] = u64::from(kind) | (size_of_val(&attributes) as u64) << 32;
    attributes[1] = config;
    attributes[4] = TIMES_AND_WHOLE_GROUP;
    attributes[5] = EXCLUDE_KERNEL_AND_HYPERVISOR;
    let (this_thread, any_core, leader) = (0, -1, leader.map_or(-1, File::as_raw_fd));
    // SAFETY: by the invariant. A result that is no error is a new descriptor, which nothing else owns.
    unsafe {
        let (call, attributes) = (libc::SYS_perf_event_open, attributes.as_mut_ptr());
        match libc::syscall(call, attributes, this_thread, any_core, leader, CLOSE_ON_EXEC) {
            -1 => Err(io::Error::last_os_error()),
            descriptor => Ok(File::from_raw_fd(descriptor as i32)),
        }
    }
}

#[cfg(not(all(target_os = "linux", target_endian = "little")))]
fn open_counter(_: u32, _: u64, _: Option<&File>) -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}

/// What all threads have counted for one account.
#[derive(Default)]
pub(super) struct Counters {
    sums: Vec<u64>,
    threads: Vec<ThreadId>,
    error: String,
}

impl Counters {
    pub fn add(&mut self, counted: Counted) {
        match counted {
            Ok(counts) if counts.is_empty() => {}
            Ok(counts) => {
                self.sums.resize(counts.len(), 0);
                self.sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
                let thread = thread::current().id();
                self.threads.extend((!self.threads.contains(&thread)).then_some(thread));
            }
            Err(error) => self.error = error.to_string(),
        }
    }

    pub fn to_json(&self) -> String {
        let (sums, threads, error) = (list(&self.sums), self.threads.len(), quoted(&self.error));
        format!(r#"{{"sums":{sums},"threads":{threads},"error":{error}}}"#)
    }
}
