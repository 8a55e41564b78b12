//! The load test. The robots get a process of their own, which halves the open files that each
//! side needs.

use std::{
    env,
    io::{self, Write},
    path::PathBuf,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use crate::{
    Failure,
    process::STEP,
    robots::{Outcome, Plan},
    server::{Census, Server, Settings},
};

/// How long the server gets to log the robots out, before what is left counts as leaked.
const PATIENCE: Duration = Duration::from_secs(30);

pub fn run(data: Option<PathBuf>, settings: Settings, plan: Plan) -> Result<u64, Failure> {
    let temporary;
    let data = match &data {
        Some(data) => data,
        None => {
            temporary = tempfile::tempdir()?;
            temporary.path()
        }
    };
    let server = Server::start(data, settings)?;
    let (mut out, Plan { robots, seconds }) = (io::stdout(), plan);
    writeln!(
        out,
        "{robots} robots for {seconds} s on {}, with --hash-kib {} (serve uses {})",
        server.address,
        settings.hash_kib,
        argon2::Params::DEFAULT_M_COST
    )?;
    let child = Command::new(env::current_exe()?)
        .args(["robots", "--address", &server.address.to_string()])
        .args(["--robots", &robots.to_string(), "--seconds", &seconds.to_string()])
        .stdout(Stdio::piped())
        .spawn()?;
    let inbox = server.inbox();
    let supervisor = thread::spawn(move || {
        let output = child.wait_with_output();
        let deadline = Instant::now() + PATIENCE;
        let leaked = loop {
            match Census::take(&inbox).map(|census| census.entities - census.monsters) {
                Some(1..) if Instant::now() < deadline => thread::sleep(STEP),
                left => break left,
            }
        };
        inbox.stop();
        (output, leaked)
    });
    let served = server.run();
    let (output, leaked) = supervisor.join().map_err(|_| "the supervisor panicked")?;
    let (served, output) = (served?, output?);

    let text = String::from_utf8_lossy(&output.stdout);
    let (report, last) = text.trim_end().rsplit_once('\n').unwrap_or_default();
    let mut outcome = Outcome::parse(last)
        .ok_or_else(|| format!("the robots ended without a report ({})", output.status))?;
    let leaked = leaked.ok_or("the demo was interrupted")?;
    outcome.errors += leaked as u64;
    writeln!(out, "{report}\n{served}\nleaked entities {leaked}\n{outcome}")?;
    Ok(outcome.errors)
}
