//! Where prefabs come from, and reading it.

use std::{
    fs, io,
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use super::{
    PrefabError,
    fault::{Fault, Outcome},
    parse_ron,
    tree::{At, Budget, Node, Value},
};
use crate::{LoadLimits, SaveError, state::save};

/// The files, folders and strings that make up one set of [`Prefabs`](super::Prefabs).
///
/// Nothing is read until it is [loaded](crate::World::load_prefabs). A prefab may extend one from
/// any other part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source(Vec<Origin>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Origin {
    Path(PathBuf),
    String(Format, Arc<str>),
}

impl Source {
    /// A `.ron`, `.yaml` or `.yml` file, or every such file in a folder and its subfolders. Names
    /// in a folder that start with `.` are passed over.
    pub fn path(path: impl AsRef<Path>) -> Self {
        Self(vec![Origin::Path(path.as_ref().into())])
    }

    /// RON in a string.
    pub fn ron(text: impl AsRef<str>) -> Self {
        Self(vec![Origin::String(Format::Ron, text.as_ref().into())])
    }

    /// YAML in a string.
    #[cfg(feature = "yaml")]
    pub fn yaml(text: impl AsRef<str>) -> Self {
        Self(vec![Origin::String(Format::Yaml, text.as_ref().into())])
    }

    /// Both together.
    #[must_use]
    pub fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    #[cfg(feature = "watch")]
    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().filter_map(|origin| match origin {
            Origin::Path(path) => Some(&**path),
            Origin::String(..) => None,
        })
    }

    pub(super) fn read(&self, limits: LoadLimits) -> Result<Vec<Text>, PrefabError> {
        self.read_from(Path::new(""), limits)
    }

    /// Relative paths start at `base`. Texts and errors still name them as they were given.
    pub(super) fn read_from(
        &self,
        base: &Path,
        limits: LoadLimits,
    ) -> Result<Vec<Text>, PrefabError> {
        self.texts(base, limits).map_err(PrefabError::unreadable)
    }

    fn texts(&self, base: &Path, limits: LoadLimits) -> Result<Vec<Text>, SaveError> {
        let mut texts = Vec::new();
        for origin in &self.0 {
            match origin {
                Origin::String(format, text) => {
                    texts.push(Text::new(None, *format, text.as_bytes(), limits)?);
                }
                Origin::Path(path) => {
                    for file in files(base, path, |_| {})? {
                        let text = Text::read(base, &file, limits);
                        texts.push(text.map_err(|error| error.in_file(&file))?);
                    }
                }
            }
        }
        Ok(texts)
    }
}

/// `path` itself, or the files under it, sorted. Like `path`, they may be relative to `base`.
/// `before_listing` is given each folder, joined to `base`.
pub(super) fn files(
    base: &Path,
    path: &Path,
    mut before_listing: impl FnMut(&Path),
) -> Result<Vec<PathBuf>, SaveError> {
    if !base.join(path).is_dir() {
        return Ok(vec![path.into()]);
    }
    let (mut files, mut folders) = (Vec::new(), vec![path.to_owned()]);
    while let Some(folder) = folders.pop() {
        let located = base.join(&folder);
        before_listing(&located);
        let mut list = || -> io::Result<()> {
            for entry in fs::read_dir(&located)? {
                let entry = entry?;
                let path = folder.join(entry.file_name());
                if is_hidden(&path) {
                    continue;
                }
                // A link to a folder is not followed, since it could lead in a circle.
                match entry.file_type()?.is_dir() {
                    true => folders.push(path),
                    false => files.extend(Format::of(&path).map(|_| path)),
                }
            }
            Ok(())
        };
        list().map_err(|error| SaveError::from(error).in_file(&folder))?;
    }
    files.sort();
    match files.is_empty() {
        true => Err(SaveError::new("the folder holds no .ron, .yaml or .yml file").in_file(path)),
        false => Ok(files),
    }
}

pub(super) fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Format {
    Ron,
    Yaml,
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        match &*path.extension()?.to_str()?.to_ascii_lowercase() {
            "ron" => Some(Self::Ron),
            "yaml" | "yml" => Some(Self::Yaml),
            _ => None,
        }
    }
}

/// One file or string. A save leaves out the path, which means nothing on another machine.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Text {
    #[serde(skip)]
    pub path: Option<PathBuf>,
    format: Format,
    pub text: String,
}

impl Text {
    fn read(base: &Path, path: &Path, limits: LoadLimits) -> Result<Self, SaveError> {
        let located = base.join(path);
        let metadata = located.metadata()?;
        let format = Format::of(path).filter(|_| metadata.is_file());
        let format = format.ok_or_else(|| SaveError::new("it is no .ron, .yaml or .yml file"))?;
        limits.check_size(metadata.len())?;
        let mut bytes = Vec::new();
        fs::File::open(located)?.take(metadata.len()).read_to_end(&mut bytes)?;
        Self::new(Some(path.into()), format, &bytes, limits)
    }

    fn new(
        path: Option<PathBuf>,
        format: Format,
        bytes: &[u8],
        limits: LoadLimits,
    ) -> Result<Self, SaveError> {
        limits.check_size(bytes.len() as u64)?;
        let text = save::decode_text(bytes, "it is not UTF-8 text; save it as UTF-8")?;
        Ok(Self { path, format, text: text.replace("\r\n", "\n").replace('\r', "\n") })
    }

    pub fn parse(&self, file: usize, budget: &mut Budget) -> Outcome<Node> {
        let tree = match self.format {
            Format::Ron => parse_ron::parse(&self.text, file, budget),
            #[cfg(feature = "yaml")]
            Format::Yaml => super::parse_yaml::parse(&self.text, file, budget),
            #[cfg(not(feature = "yaml"))]
            Format::Yaml => Err(Fault::new("reading YAML needs the Cargo feature `yaml`")),
        };
        let tree = tree.and_then(|tree| match tree.value {
            Value::Map(_) => Ok(tree),
            _ => Err(tree.mismatch("a map from names to prefabs")),
        });
        tree.map_err(|fault: Fault| fault.at(Some(At { file, line: 1, column: 1 })))
    }
}
