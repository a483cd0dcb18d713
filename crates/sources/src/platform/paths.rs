//! One spelling for each path. Windows has several, and paths are compared and made into slugs.

use std::borrow::Cow;
use std::io;
use std::path::{Component, Path, PathBuf, Prefix};

/// Where `path` leads, in the letter case that the disk stores.
#[expect(clippy::disallowed_methods)]
pub fn real_path(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    let real = path.as_ref().canonicalize()?;
    Ok(if cfg!(windows) {
        plain_path(&real)
    } else {
        real
    })
}

/// With the system's own separator, and none that is doubled or final. On Windows the drive is in
/// upper case, and `\\?\` is left off however long the path is: the standard library puts it back
/// where it is needed.
pub fn plain_path(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        let Component::Prefix(prefix) = part else {
            plain.push(part);
            continue;
        };
        match prefix.kind() {
            Prefix::Disk(drive) | Prefix::VerbatimDisk(drive) => {
                plain.push(format!("{}:", char::from(drive.to_ascii_uppercase())));
            }
            Prefix::UNC(host, share) | Prefix::VerbatimUNC(host, share) => {
                plain.push(format!(r"\\{}\{}", host.display(), share.display()));
            }
            Prefix::Verbatim(_) | Prefix::DeviceNS(_) => plain.push(part),
        }
    }
    plain
}

/// Whether merely looking at `path` could make Windows sign in to another machine.
pub fn is_on_network(path: &Path) -> bool {
    match path.components().next() {
        Some(Component::Prefix(prefix)) => {
            !matches!(prefix.kind(), Prefix::Disk(_) | Prefix::VerbatimDisk(_))
        }
        _ => false,
    }
}

/// As globs are written. Where a backslash is no separator, it stays.
pub fn with_forward_slashes(path: &str) -> Cow<'_, str> {
    if std::path::is_separator('\\') {
        path.replace('\\', "/").into()
    } else {
        path.into()
    }
}

#[cfg(windows)]
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_windows_path_becomes_one() {
        for (written, plain) in [
            (r"\\?\C:\Code\app", r"C:\Code\app"),
            ("c:/Code//app/", r"C:\Code\app"),
            (r"\\?\UNC\host\share\app", r"\\host\share\app"),
            ("//host/share/app", r"\\host\share\app"),
            ("c:/", r"C:\"),
        ] {
            let written = Path::new(written);
            assert_eq!(plain_path(written).as_os_str(), plain);
            assert_eq!(is_on_network(written), plain.contains("host"));
        }
    }
}
