//! Replacing a file atomically, wherever `fs::write` would overwrite it.

use std::{
    fs::{File, Metadata},
    io::{self, BufWriter, ErrorKind, Write},
    path::{Path, PathBuf},
};

use super::{SaveError, fault::require};

/// The file that a save to `path` takes the place of. A rename would replace a link instead of its
/// target, a device or a pipe with an ordinary file, and a file that may not be written.
fn replaceable(path: &Path) -> Result<(PathBuf, Option<Metadata>), SaveError> {
    let existing = match path.metadata() {
        Ok(existing) => existing,
        // A circle of links is another kind of error, so this ends.
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let Ok(target) = path.read_link() else {
                return Ok((std::path::absolute(path)?, None));
            };
            return replaceable(&path.with_file_name(target));
        }
        Err(error) => return Err(error.into()),
    };
    require!(existing.is_file(), "it is not an ordinary file; to write to a stream, use `save`");
    File::options().write(true).open(path)?;
    Ok((path.canonicalize()?, Some(existing)))
}

pub(super) fn replace(
    path: &Path,
    write: &dyn Fn(&mut dyn Write) -> Result<(), SaveError>,
) -> Result<(), SaveError> {
    let (path, old) = replaceable(path)?;
    let folder = path.parent().unwrap_or(&path);
    // The temporary name is short, however long the real one is.
    let create = |name: &Path| File::create_new(name);
    let mut new = tempfile::Builder::new().prefix(".shoal-").make_in(folder, create)?;
    if let Some(old) = old {
        // Only root may give a file away. For anyone else it becomes their own.
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            _ = fchown(new.as_file(), None, Some(old.gid()));
            _ = fchown(new.as_file(), Some(old.uid()), None);
        }
        new.as_file().set_permissions(old.permissions())?;
    }
    write(&mut BufWriter::with_capacity(1 << 20, new.as_file_mut()))?;
    new.as_file().sync_all()?;
    new.persist(&path).map_err(io::Error::from)?;
    // The rename outlasts a power cut only once the folder is on the disk too.
    if cfg!(unix) {
        File::open(folder)?.sync_all()?;
    }
    Ok(())
}
