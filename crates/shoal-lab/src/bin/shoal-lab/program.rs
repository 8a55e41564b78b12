//! Running the built program once, in the simulator or outside it.

use std::{
    env,
    ffi::OsString,
    fs,
    path::Path,
    process::{Command, ExitStatus},
};

use anyhow::{Context, Result, bail, ensure};
use shoal_lab::{Caches, callgrind::Profile, valgrind};

use crate::{attribution::MOST_CALLERS, cargo::Built, record::Record};

/// That of a main thread on Linux, since the probe moves systems from there to the pool.
const STACK_BYTES: usize = 8 << 20;

pub struct Program<'a> {
    pub built: &'a Built,
    pub arguments: &'a [OsString],
    pub threads: u16,
    /// An empty folder of this run's own.
    pub scratch: &'a Path,
}

impl Program<'_> {
    pub fn simulate(&self, caches: Caches) -> Result<(Record, Profile)> {
        let (profile, log) =
            (self.scratch.join("callgrind.out"), self.scratch.join("valgrind.log"));
        let mut command = valgrind::callgrind(caches, &profile);
        command.args(["--cacheuse=yes", "--dump-instr=yes", "--dump-line=no"]);
        command.arg(format!("--separate-callers={MOST_CALLERS}"));
        command.arg(valgrind::path_option("--log-file", &log)).arg(&self.built.executable);
        let (status, process) = self.start(&mut command)?;
        if !status.success() {
            bail!(self.explain(status, &fs::read_to_string(log).unwrap_or_default()));
        }
        Ok((self.record_of(process)?, Profile::read(&profile)?))
    }

    /// Runs it at full speed and with its output hidden, while the probe reads `events`.
    pub fn count(&self, events: &str) -> Result<Record> {
        let mut command = Command::new(&self.built.executable);
        command.env("SHOAL_LAB_EVENTS", events).stdout(std::process::Stdio::null());
        let (status, process) = self.start(&mut command)?;
        ensure!(status.success(), "the second run of `{}` failed ({status})", self.built.name);
        self.record_of(process)
    }

    fn start(&self, command: &mut Command) -> Result<(ExitStatus, u32)> {
        command
            .args(self.arguments)
            .env("SHOAL_LAB_RECORDS", self.scratch)
            .env("RAYON_NUM_THREADS", self.threads.to_string())
            .env("CARGO_MANIFEST_DIR", &self.built.package_root);
        if env::var_os("RUST_MIN_STACK").is_none() {
            command.env("RUST_MIN_STACK", STACK_BYTES.to_string());
        }
        let mut child =
            command.spawn().with_context(|| format!("cannot start `{}`", self.built.name))?;
        Ok((child.wait()?, child.id()))
    }

    fn record_of(&self, process: u32) -> Result<Record> {
        let path = self.scratch.join(format!("{process}.json"));
        let record = path.exists().then(|| Record::read(&path)).transpose()?;
        record.filter(Record::has_systems).with_context(|| {
            format!(
                "`{}` ran no system. Only systems in a `Schedule` are measured, in the process that \
                 was started; check the arguments after `--`",
                self.built.name
            )
        })
    }

    fn explain(&self, status: ExitStatus, log: &str) -> String {
        let mut message = format!("`{}` failed ({status}), so there is no report", self.built.name);
        // Lines that start so are warnings about the machine's own caches, which do not apply.
        for line in log.lines().filter(|line| !line.starts_with("--")) {
            message = message + "\n" + line;
        }
        if log.contains("SIGILL") {
            message += "\nValgrind does not know every instruction, such as those of AVX-512. If the \
                        project sets `target-cpu`, try RUSTFLAGS=\"-C target-cpu=x86-64-v3\".";
        }
        message
    }
}
