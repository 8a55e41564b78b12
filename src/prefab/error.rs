//! What a designer is told.

use std::{fmt, path::PathBuf};

use crate::{Error, SaveError};

/// Why prefabs could not be loaded or spawned, and where the fault is.
///
/// It is also the event that a [spawn command](crate::CommandBuffer::spawn_prefab) sends when it
/// fails.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PrefabError {
    /// The file, if the text came from one.
    pub path: Option<PathBuf>,
    /// The line and column, from 1.
    pub position: Option<(usize, usize)>,
    /// The prefab, or a child such as `Knight/sword`.
    pub prefab: Option<String>,
    /// The component and the way into it, such as `LootTable.drops.0.chance`.
    pub field: Option<String>,
    /// What is wrong, and how to mend it where that is known.
    pub cause: String,
}

impl fmt::Display for PrefabError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        crate::state::save::write_place(f, self.path.as_deref(), self.position)?;
        match (&self.prefab, &self.field) {
            (Some(prefab), Some(field)) => write!(f, "prefab `{prefab}`, `{field}`: ")?,
            (Some(prefab), None) => write!(f, "prefab `{prefab}`: ")?,
            (None, Some(field)) => write!(f, "`{field}`: ")?,
            (None, None) => {}
        }
        f.write_str(&self.cause)
    }
}

impl std::error::Error for PrefabError {}

impl From<PrefabError> for Error {
    fn from(error: PrefabError) -> Self {
        Self::Prefab(Box::new(error))
    }
}

impl PrefabError {
    pub(super) fn unreadable(SaveError { path, position, cause, .. }: SaveError) -> Self {
        Self { path, position, prefab: None, field: None, cause }
    }
}
