//! Each row runs in a process of its own, so that none inherits another's heap.

use std::{
    env,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use workloads::Work;

use crate::{
    Result, Settings,
    measure::{self, Figure, LIBRARIES},
    rows::{LINK_MEMORY, NATIVE, Row, Task},
};

const MEMORY: Task = Task::Shared(Work::Memory);

/// The child's side: measures, and prints a line for each figure.
pub fn serve(row: &Row, library: Option<&str>, settings: &Settings) -> Result<()> {
    let figures = match (row.task, library) {
        (MEMORY, Some(library)) => vec![measure::memory(library, settings.options())?],
        (MEMORY, None) => return Err("`--raw memory` needs `--library`".into()),
        (Task::Links(LINK_MEMORY), _) => measure::growth(row.task, library, settings.options())?,
        #[cfg(feature = "steps")]
        (Task::Span, _) => measure::work_and_span(row.name, settings.options()),
        (task, _) => measure::times(task, library, settings.options())?,
    };
    if figures.is_empty() {
        return Err(format!("no library of that name runs `{}`", row.name).into());
    }
    for Figure { library, way, value } in figures {
        println!("{library}\t{way}\t{}", value / row.divisor);
    }
    Ok(())
}

/// The parent's side: the figures of a row in its unit, least first.
pub fn figures(row: &Row, settings: &Settings) -> Result<Vec<Figure>> {
    let program = if row.name == NATIVE { build_native()? } else { env::current_exe()? };
    let libraries = if row.task == MEMORY { LIBRARIES.map(Some).into() } else { vec![None] };
    let mut figures = Vec::new();
    for library in libraries {
        let output = Command::new(&program)
            .args(["--raw", row.name])
            .args(library.iter().flat_map(|library| ["--library", library]))
            .args(settings.portable.then_some("--portable"))
            .args(settings.no_huge_pages.then_some("--no-huge-pages"))
            .stderr(Stdio::inherit())
            .output()?;
        if !output.status.success() {
            return Err(format!("`{}` failed ({})", row.name, output.status).into());
        }
        for line in String::from_utf8(output.stdout)?.lines() {
            let [library, way, value] = line.split('\t').collect::<Vec<_>>()[..] else {
                return Err(format!("`{}` printed `{line}` instead of a figure", row.name).into());
            };
            figures.push(Figure {
                library: library.into(),
                way: way.into(),
                value: value.parse()?,
            });
        }
    }
    figures.sort_by(|a, b| a.value.total_cmp(&b.value));
    Ok(figures)
}

/// Builds this program for this processor, in a folder beside its own.
fn build_native() -> Result<PathBuf> {
    let this = env::current_exe()?;
    let target = this.ancestors().nth(2).ok_or("the program is not in a target folder")?;
    let target = target.join("native");
    if !target.exists() {
        eprintln!("building every library once more for `{NATIVE}`, which takes minutes");
    }
    let status = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
        .args(["build", "--release", "--quiet", "--no-default-features", "--manifest-path"])
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("Cargo.toml"))
        .arg("--target-dir")
        .arg(&target)
        .env("CARGO_ENCODED_RUSTFLAGS", "-Ctarget-cpu=native")
        .env("CFLAGS", "-march=native")
        .status()
        .map_err(|error| format!("`{NATIVE}` needs cargo: {error}"))?;
    if !status.success() {
        return Err(format!("the build for `{NATIVE}` failed ({status})").into());
    }
    Ok(target.join("release").join(env!("CARGO_BIN_NAME")))
}
