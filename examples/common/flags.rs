//! Reading command-line flags, with errors that name them.

use std::{
    error::Error,
    fmt::Display,
    fs::File,
    io::{self, Stdout},
    ops::RangeInclusive,
    path::{Path, PathBuf},
    process::ExitCode,
    str::FromStr,
};

use pico_args::Arguments;

pub type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// The whole of a `main`.
pub fn launch(name: &str, run: impl FnOnce(Arguments, &mut Stdout) -> Outcome) -> ExitCode {
    let Err(error) = run(Arguments::from_env(), &mut io::stdout()) else {
        return ExitCode::SUCCESS;
    };
    eprintln!("{name}: {error}");
    ExitCode::FAILURE
}

pub fn value(arguments: &mut Arguments, flag: &'static str) -> Result<Option<String>, String> {
    let mut values: Vec<String> = arguments.values_from_str(flag).map_err(|e| e.to_string())?;
    match values.pop() {
        Some(_) if !values.is_empty() => Err(format!("{flag} is given more than once")),
        Some(next) if next.starts_with("--") => Err(format!("{flag} needs a value before {next}")),
        Some(empty) if empty.is_empty() => Err(format!("{flag} needs a value")),
        value => Ok(value),
    }
}

pub fn number<T: FromStr + PartialOrd + Display>(
    arguments: &mut Arguments,
    flag: &'static str,
    range: RangeInclusive<T>,
) -> Result<Option<T>, String> {
    let Some(text) = value(arguments, flag)? else { return Ok(None) };
    match text.replace('_', "").parse() {
        Ok(number) if range.contains(&number) => Ok(Some(number)),
        _ => Err(format!(
            "{flag} takes a whole number from {} to {}, not `{text}`",
            range.start(),
            range.end()
        )),
    }
}

pub fn finish(arguments: Arguments) -> Result<(), String> {
    match arguments.finish().first() {
        Some(extra) => Err(format!("unknown argument `{}`; try --help", extra.display())),
        None => Ok(()),
    }
}

/// A file that is created before the run, so that a bad path does not cost one.
pub struct Output(PathBuf, File);

impl Output {
    pub fn create(path: Option<String>) -> Result<Option<Self>, String> {
        let create = |path: String| match File::create(&path) {
            Ok(file) => Ok(Self(path.into(), file)),
            Err(error) => Err(format!("cannot write `{path}`: {error}")),
        };
        path.map(create).transpose()
    }

    pub fn write(mut self, write: impl FnOnce(&mut File) -> Outcome) -> Outcome {
        let written = write(&mut self.1);
        Ok(written.map_err(|error| format!("cannot write `{}`: {error}", self.0.display()))?)
    }
}

/// Creates nothing, since the file may be the save that is about to be loaded.
pub fn check_save_path(path: &Path) -> Result<(), String> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    match folder.is_none_or(Path::is_dir) && !path.is_dir() {
        true => Ok(()),
        false => {
            Err(format!("cannot write `{}`: name a file in a folder that exists", path.display()))
        }
    }
}
