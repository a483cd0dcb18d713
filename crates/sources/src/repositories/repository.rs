//! What is known of the folder that a slug stands for.

use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Repository {
    Resolved(PathBuf),
    /// Known, but gone or now a symlink, so that Claude Code no longer arrives at this slug.
    Missing(PathBuf),
    /// Several known projects share the slug.
    Ambiguous(Vec<PathBuf>),
    #[default]
    Unknown,
}

impl Repository {
    /// Every path that it may have.
    pub fn paths(&self) -> &[PathBuf] {
        match self {
            Self::Resolved(path) | Self::Missing(path) => std::slice::from_ref(path),
            Self::Ambiguous(paths) => paths,
            Self::Unknown => &[],
        }
    }

    /// Its one path, if it has one that this platform can name.
    pub fn path(&self) -> Option<&Path> {
        match self.paths() {
            [path] if path.is_absolute() => Some(path),
            _ => None,
        }
    }

    pub fn name(&self) -> Option<&str> {
        let [path] = self.paths() else { return None };
        name_of(path)
    }

    pub fn is_resolved(&self) -> bool {
        matches!(self, Self::Resolved(_))
    }
}

/// The last part of a path from any platform. A git dir such as `app/.bare` is named `app`.
pub(crate) fn name_of(path: &Path) -> Option<&str> {
    let mut parts = path.to_str()?.rsplit(['/', '\\']);
    parts.find(|part| !["", ".bare", ".git"].contains(part))
}
