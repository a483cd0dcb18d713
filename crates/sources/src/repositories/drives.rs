//! Windows' drives as this system sees them: as they are on Windows, and mounted in WSL.

use std::path::{Path, PathBuf};

use crate::platform::{HAS_DRIVES, plain_path};

#[derive(Clone, Copy)]
pub(crate) struct Drives<'a> {
    /// The folder that has a folder for each drive, such as `/mnt`.
    mounts: Option<&'a Path>,
}

impl<'a> Drives<'a> {
    /// For the paths that a file at `path` names. One in `/mnt/c`, or in any `c/Users`, may have
    /// been written by Windows.
    pub fn seen_from(path: &'a Path) -> Self {
        let is_drive = |folder: &&Path| {
            let name = folder.file_name().unwrap_or_default().as_encoded_bytes();
            let is_in_users = || path.starts_with(folder.join("Users"));
            !HAS_DRIVES
                && matches!(name, [b'a'..=b'z'])
                && (folder.parent() == Some(Path::new("/mnt")) || is_in_users())
        };
        Self {
            mounts: path.ancestors().find(is_drive).and_then(Path::parent),
        }
    }

    /// The home folder of the Windows user whose Claude Code folder this is, as WSL sees it.
    pub fn home_around(claude_dir: &'a Path) -> Option<&'a Path> {
        let home = claude_dir.parent()?;
        let is_mounted = Self::seen_from(home).mounts.is_some();
        (is_mounted && home.parent()?.ends_with("Users")).then_some(home)
    }

    /// `path` as this system names it, if it can.
    pub fn local(self, path: &Path) -> PathBuf {
        let text = path.to_str().unwrap_or_default();
        match (self.mounts, text.as_bytes()) {
            (Some(mounts), [drive, b':', b'/' | b'\\', ..]) if drive.is_ascii_alphabetic() => {
                let below = text[3..].split(['/', '\\']).filter(|name| !name.is_empty());
                let mut local = mounts.join(text[..1].to_ascii_lowercase());
                local.extend(below);
                local
            }
            _ => plain_path(path),
        }
    }

    /// The folder at which the path of a slug starts, and the rest of the slug.
    pub fn start_of(self, slug: &str) -> Option<(PathBuf, &str)> {
        let (start, rest) = if has_drive(slug) {
            let drive = format!("{}:/", &slug[..1]);
            (self.local(Path::new(&drive)), &slug[2..])
        } else {
            (PathBuf::from("/"), slug)
        };
        start.is_absolute().then_some((start, rest))
    }
}

/// Whether a slug is that of a path on Windows.
pub fn has_drive(slug: &str) -> bool {
    matches!(slug.as_bytes(), [drive, b'-', b'-', ..] if drive.is_ascii_alphabetic())
}

// Windows has no mounts to find.
#[cfg(unix)]
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_windows_path_is_translated_only_for_a_file_on_a_mounted_drive() {
        for (file, local) in [
            ("/mnt/c/Users/a/.claude", "/mnt/d/My Code/app"),
            ("/mnt/e/claude", "/mnt/d/My Code/app"),
            ("/windows/c/Users/a/.claude", "/windows/d/My Code/app"),
            ("/home/a/.claude", r"D:\My Code/app"),
        ] {
            let drives = Drives::seen_from(Path::new(file));
            assert_eq!(drives.local(Path::new(r"D:\My Code/app")), Path::new(local));
            assert_eq!(drives.local(Path::new("/srv/app")), Path::new("/srv/app"));
        }
    }
}
