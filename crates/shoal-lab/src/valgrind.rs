//! Starting callgrind.

use std::{
    ffi::OsString,
    io::ErrorKind,
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, bail, ensure};

use crate::Caches;

/// Keeps glibc's `memcpy` and `memset` off `rep` instructions, which valgrind counts once a byte.
pub const GLIBC_TUNABLES: (&str, &str) = (
    "GLIBC_TUNABLES",
    "glibc.cpu.x86_rep_movsb_threshold=0x7fffffff:glibc.cpu.x86_rep_stosb_threshold=0x7fffffff",
);

/// Fails, and says how to get valgrind, unless it can be started.
pub fn check_installed() -> Result<()> {
    match Command::new("valgrind").arg("--version").stdout(Stdio::null()).status() {
        Err(error) if error.kind() == ErrorKind::NotFound => bail!(
            "valgrind, which simulates the caches, is not on the PATH. Install it with\n  \
             sudo apt-get install valgrind   (Debian, Ubuntu)\n  \
             sudo dnf install valgrind       (Fedora)\n  \
             sudo pacman -S valgrind         (Arch)\n\
             On macOS or Windows, use a Linux container or WSL."
        ),
        outcome => {
            let status = outcome.context("cannot start valgrind")?;
            ensure!(status.success(), "`valgrind --version` failed ({status}); install it again");
            Ok(())
        }
    }
}

/// Callgrind, set to simulate `caches` and to write `profile`. Add the program and its arguments.
pub fn callgrind(caches: Caches, profile: &Path) -> Command {
    let mut command = Command::new("valgrind");
    // The first option ignores the user's `.valgrindrc`, and the second keeps pipes out of `/tmp`.
    command
        .args(["--command-line-only=yes", "--vgdb=no", "--tool=callgrind", "--quiet"])
        .args(["--cache-sim=yes", "--demangle=no", "--compress-pos=no"])
        .args(caches.options())
        .arg(path_option("--callgrind-out-file", profile))
        .envs([GLIBC_TUNABLES]);
    command
}

/// An option that names a file. Valgrind would take a `%` in the path for the start of a pattern.
pub fn path_option(option: &str, path: &Path) -> OsString {
    format!("{option}={}", path.to_string_lossy().replace('%', "%%")).into()
}
