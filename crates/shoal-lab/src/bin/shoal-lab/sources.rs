//! Finding the line of the user's source that an instruction stands for.
//!
//! Callgrind would name the innermost inlined function, which is mostly one of the standard library's.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    rc::Rc,
};

use addr2line::Loader;
use anyhow::{Result, anyhow};
use shoal_lab::callgrind::{Counts, Function};

use crate::{cargo::Built, wrapper::ENGINE_CRATE};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Line {
        file: PathBuf,
        line: u32,
    },
    /// Code with no lines, such as the C library's.
    Function(String),
}

/// Whose source a file is, from the least to the most useful to show.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Author {
    StandardLibrary,
    Library,
    User,
}

pub struct Sources<'a> {
    built: &'a Built,
    debug_info: Loader,
    known: HashMap<(Rc<str>, u64), Option<Rc<Place>>>,
}

impl<'a> Sources<'a> {
    pub fn new(built: &'a Built) -> Result<Self> {
        let debug_info = Loader::new(&built.executable)
            .map_err(|error| anyhow!("cannot read the lines of `{}`: {error}", built.name))?;
        Ok(Self { built, debug_info, known: HashMap::new() })
    }

    /// Where the function's costs arose, without those of the probe's instructions.
    pub fn places(&mut self, function: &Function) -> Vec<(Rc<Place>, Counts)> {
        let locate = |&(address, counts)| Some((address, self.place(function, address)?, counts));
        let mut located = Vec::from_iter(function.instructions.iter().filter_map(locate));
        located.sort_by_key(|&(address, ..)| address);
        let is_users = |place: &Place| matches!(place, Place::Line { file, .. } if self.author(file) == Author::User);
        let users = Vec::from_iter(located.iter().filter(|(_, place, _)| is_users(place)));
        // A vectorised loop often loses the lines of its loads. So where the user's code is inlined into
        // the engine's, all of it counts as the user's nearest line.
        let nearest = |address: u64| {
            let next = users.partition_point(|&&(other, ..)| other < address);
            let around = &users[next.saturating_sub(1)..users.len().min(next + 1)];
            around.iter().min_by_key(|(other, ..)| other.abs_diff(address)).map(|it| &it.1)
        };
        let shown = |(address, own, counts): &(u64, Rc<Place>, Counts)| {
            (nearest(*address).unwrap_or(own).clone(), *counts)
        };
        located.iter().map(shown).collect()
    }

    /// `None` for an instruction of the probe's.
    fn place(&mut self, function: &Function, address: u64) -> Option<Rc<Place>> {
        let key = (function.object.clone(), address);
        if let Some(known) = self.known.get(&key) {
            return known.clone();
        }
        let place = self.find(function, address).map(Rc::new);
        self.known.insert(key, place.clone());
        place
    }

    fn find(&self, function: &Function, address: u64) -> Option<Place> {
        let is_in_program = Path::new(&*function.object) == self.built.executable;
        let calls = if is_in_program { self.inlined_calls(address) } else { Vec::new() };
        let mut files = calls.iter().map(|(file, _)| file);
        if files
            .find(|file| in_standard_library(file).is_none())
            .is_some_and(|it| self.is_probe(it))
        {
            return None;
        }
        // The compiler gives line 0 to code that it merged from several lines.
        let outermost_first = calls.into_iter().rev().filter(|&(_, line)| line > 0);
        Some(match outermost_first.max_by_key(|(file, _)| self.author(file)) {
            Some((file, line)) => Place::Line { file, line },
            None => {
                let symbol = function.name.split('\'').next().unwrap_or_default();
                Place::Function(format!("{:#}", rustc_demangle::demangle(symbol)))
            }
        })
    }

    /// The instruction's line, and then that of each call through which it was inlined.
    fn inlined_calls(&self, address: u64) -> Vec<(PathBuf, u32)> {
        let Ok(mut frames) = self.debug_info.find_frames(address) else { return Vec::new() };
        let locations = std::iter::from_fn(|| frames.next().ok()?).filter_map(|it| it.location);
        let root = &self.built.workspace_root;
        locations.filter_map(|it| Some((root.join(it.file?), it.line.unwrap_or(0)))).collect()
    }

    fn author(&self, file: &Path) -> Author {
        match (in_standard_library(file), self.in_library(file)) {
            (Some(_), _) => Author::StandardLibrary,
            (_, Some(_)) => Author::Library,
            _ => Author::User,
        }
    }

    fn is_probe(&self, file: &Path) -> bool {
        self.in_library(file).is_some_and(|path| {
            path.starts_with(ENGINE_CRATE) && path.with_extension("").iter().any(|it| it == "probe")
        })
    }

    fn in_library(&self, file: &Path) -> Option<PathBuf> {
        let within = |(name, folder): &(String, PathBuf)| {
            Some(Path::new(name).join(file.strip_prefix(folder).ok()?))
        };
        self.built.libraries.iter().find_map(within)
    }

    /// A short name for the place, and the code there if it can be read.
    pub fn describe(&self, place: &Place) -> (String, String) {
        let (file, line) = match place {
            Place::Function(name) => return (name.clone(), String::new()),
            Place::Line { file, line } => (file, *line),
        };
        let in_project = || file.strip_prefix(&self.built.workspace_root).unwrap_or(file).into();
        let short = in_standard_library(file).or(self.in_library(file)).unwrap_or_else(in_project);
        let source = fs::read_to_string(file).unwrap_or_default();
        let code = source.lines().nth(line as usize - 1).unwrap_or_default();
        (format!("{}:{line}", short.display()), code.trim().into())
    }
}

/// The path within it. The toolchain may have its source installed, or only name where it was built.
fn in_standard_library(file: &Path) -> Option<PathBuf> {
    let file = file.to_str()?;
    let is_standard = file.starts_with("/rustc/") || file.contains("/lib/rustlib/src/");
    let within = file.split_once("/library/").filter(|_| is_standard).map(|(_, rest)| rest);
    within.or(file.strip_prefix("/rust/deps/")).map(Into::into)
}
