//! A file that takes its name only once it is whole.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

use crate::error::Result;

/// It is hidden, and dropping it deletes it.
pub(crate) struct Replacement(NamedTempFile);

/// The file behind any links, which is the one that `fs::write` would change.
fn behind_links(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.into())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl Replacement {
    pub const PREFIX: &str = ".unfinished-";

    /// It lies beside `path`, unless another `folder` on that disk is given.
    pub fn new(path: &Path, folder: Option<&Path>) -> Result<Self> {
        let path = behind_links(path);
        // Not `tempfile`'s own way to create one, which only its owner could read.
        let create = |path: &Path| File::options().write(true).create_new(true).open(path);
        let file = tempfile::Builder::new()
            .prefix(Self::PREFIX)
            .make_in(folder.unwrap_or(folder_of(&path)), create)?;
        if let Ok(old) = fs::metadata(&path) {
            if !old.is_file() {
                return Err(crate::Error::new("it is there already, and is not a plain file"));
            }
            File::options().append(true).open(&path)?;
            file.as_file().set_permissions(old.permissions())?;
        }
        Ok(Self(file))
    }

    pub fn put_at(self, path: &Path) -> Result<()> {
        let path = behind_links(path);
        self.0.as_file().sync_all()?;
        self.0.persist(&path).map_err(io::Error::from)?;
        Self::sync_folder(folder_of(&path))
    }

    /// Makes the names in a folder outlast a power cut, where the system has a way.
    pub fn sync_folder(folder: &Path) -> Result<()> {
        if cfg!(unix) {
            File::open(folder)?.sync_all()?;
        }
        Ok(())
    }
}

/// Straight to the file, so that an error does not name the hidden one.
impl Write for Replacement {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.as_file_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.as_file_mut().flush()
    }
}
