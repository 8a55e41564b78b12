//! Standing between Cargo and rustc, to switch on the engine's probe.
//!
//! Cargo's own `--features` reaches only direct dependencies, and `RUSTFLAGS` would replace the flags in
//! the project's configuration. A wrapper has neither fault.

use std::{
    env,
    process::{Command, ExitCode},
};

use anyhow::{Context, Result};

/// The name under which rustc compiles the engine.
pub const ENGINE_CRATE: &str = "shoal_ecs";
pub const ENGINE_FEATURE: &str = "lab";
const VARIABLE: &str = "SHOAL_LAB_WRAPS_RUSTC";

/// Makes `cargo` start this program in place of rustc.
pub fn install(cargo: &mut Command) -> Result<()> {
    let this = env::current_exe().context("cannot find where shoal-lab is installed")?;
    cargo.env("RUSTC_WRAPPER", this).env(VARIABLE, "1");
    Ok(())
}

pub fn is_called_by_cargo() -> bool {
    env::var_os(VARIABLE).is_some()
}

/// The arguments are the compiler and its own arguments.
pub fn compile() -> Result<ExitCode> {
    let mut arguments = env::args_os().skip(1);
    let mut rustc = Command::new(arguments.next().context("Cargo named no compiler")?);
    rustc.args(arguments);
    if env::var_os("CARGO_CRATE_NAME").is_some_and(|name| name == ENGINE_CRATE) {
        // Only v0 symbols spell out the numbers of the probe's markers.
        rustc
            .args([&format!("--cfg=feature=\"{ENGINE_FEATURE}\""), "-Csymbol-mangling-version=v0"]);
    }
    let status = rustc.status().context("cannot start rustc")?;
    Ok(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
}
