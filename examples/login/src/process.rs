//! What the server and the robots both need of their process: files, signals and a pace.

use std::{io, thread, time::Duration};

use shoal_ecs::Inbox;
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    iterator::Signals,
};

use crate::{Failure, net::SPARE_FILES};

pub const STEPS_PER_SECOND: u64 = 60;
pub const STEP: Duration = Duration::from_nanos(1_000_000_000 / STEPS_PER_SECOND);

/// Raises the soft limit on open files. `flag` is the one that asks for fewer connections.
pub fn allow_connections(count: u32, flag: &str) -> Result<(), Failure> {
    let needed = u64::from(count) + SPARE_FILES;
    let allowed = rlimit::increase_nofile_limit(needed)?;
    if allowed >= needed {
        return Ok(());
    }
    let fewer = match allowed.saturating_sub(SPARE_FILES) {
        0 => String::new(),
        most => format!(", or pass {flag} {most}"),
    };
    Err(format!(
        "{count} connections need {needed} open files, but the hard limit is {allowed}. \
         Raise it with `sudo prlimit --pid $$ --nofile={needed}` \
         (in Docker, `--ulimit nofile={needed}`){fewer}"
    )
    .into())
}

pub fn stop_on_signal(inbox: Inbox) -> io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    thread::spawn(move || signals.forever().for_each(|_| inbox.stop()));
    Ok(())
}
