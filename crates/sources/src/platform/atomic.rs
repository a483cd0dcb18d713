//! The one way in which whydex replaces a file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::family::files::{move_mapped_aside, private_file, rename_new, rename_over, sync_folder};
use super::identity::FolderId;
use super::retry::retry_while_in_use;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// The file is a cache with checksums, so a power cut may tear it.
    Cache,
    /// The new bytes survive a power cut once the write has returned.
    Synced,
}

/// Replaces a file in one step, so that a reader sees either all of the old bytes or all of the
/// new.
pub fn write_atomically(path: &Path, bytes: &[u8], durability: Durability) -> io::Result<()> {
    StagedFile::holding(path, bytes, durability)?.finish(durability)
}

/// The same for a file that some process may have mapped, and then holds for as long as it likes.
/// On Windows a reader may also find no file, for an instant.
pub fn write_over_mapped(path: &Path, bytes: &[u8], durability: Durability) -> io::Result<()> {
    let staged = StagedFile::holding(path, bytes, durability)?;
    move_mapped_aside(path);
    staged.finish(durability)
}

/// The last step of [`write_over_mapped`], for a file that is written already.
pub fn rename_over_mapped(from: &Path, to: &Path) -> io::Result<()> {
    move_mapped_aside(to);
    retry_while_in_use(|| rename_over(from, to))
}

/// The steps of [`write_atomically`], for a caller that has something to do between them.
/// The staged file is its owner's alone, and is removed if it never takes its place.
pub struct StagedFile {
    file: NamedTempFile,
    path: PathBuf,
}

impl StagedFile {
    /// With a fixed `name`, what a killed process left behind can be found again.
    pub fn beside(path: &Path, name: Option<&str>) -> io::Result<Self> {
        let folder = folder_of(path)?;
        let mut builder = tempfile::Builder::new();
        if let Some(name) = name {
            let _ = fs::remove_file(folder.join(name));
            builder.prefix(name).rand_bytes(0);
        }
        Ok(Self {
            file: builder.make_in(folder, |staged| {
                private_file().create_new(true).open(staged)
            })?,
            path: path.to_owned(),
        })
    }

    fn holding(path: &Path, bytes: &[u8], durability: Durability) -> io::Result<Self> {
        let mut staged = Self::beside(path, None)?;
        staged.file().write_all(bytes)?;
        staged.sync(durability)?;
        Ok(staged)
    }

    pub fn file(&mut self) -> &mut File {
        self.file.as_file_mut()
    }

    /// The one that it will have in its place.
    pub fn id(&self) -> io::Result<FolderId> {
        FolderId::of_file(self.file.path())
    }

    pub fn sync(&self, durability: Durability) -> io::Result<()> {
        match durability {
            Durability::Cache => Ok(()),
            Durability::Synced => self.file.as_file().sync_all(),
        }
    }

    /// Tries once, and does not sync the folder.
    pub fn replace(&mut self) -> io::Result<()> {
        rename_over(self.file.path(), &self.path)?;
        self.file.disable_cleanup(true);
        Ok(())
    }

    /// As [`Self::replace`], but fails if something has appeared at the path.
    pub fn create(&mut self) -> io::Result<()> {
        rename_new(self.file.path(), &self.path)?;
        self.file.disable_cleanup(true);
        Ok(())
    }

    /// Takes the place of the file at the path.
    pub fn finish(mut self, durability: Durability) -> io::Result<()> {
        retry_while_in_use(|| self.replace())?;
        match durability {
            Durability::Cache => Ok(()),
            Durability::Synced => sync_folder_of(&self.path),
        }
    }
}

/// Makes the creation, renaming or removal of `path` survive a power cut.
pub fn sync_folder_of(path: &Path) -> io::Result<()> {
    sync_folder(folder_of(path)?)
}

fn folder_of(path: &Path) -> io::Result<&Path> {
    Ok(path.parent().ok_or(io::ErrorKind::InvalidInput)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mapped_file_is_replaced_and_its_reader_keeps_the_old_bytes() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("vectors");
        write_over_mapped(&path, b"old", Durability::Cache).unwrap();
        // SAFETY: The file is replaced, and never changed in place.
        let mapped = unsafe { memmap2::Mmap::map(&File::open(&path).unwrap()) }.unwrap();
        write_over_mapped(&path, b"new", Durability::Cache).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert_eq!(&*mapped, b"old");

        drop(mapped);
        write_over_mapped(&path, b"newer", Durability::Synced).unwrap();
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn creating_keeps_a_file_that_has_appeared() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("note.md");
        let mut staged = StagedFile::holding(&path, b"ours", Durability::Cache).unwrap();
        fs::write(&path, "theirs").unwrap();
        let error = staged.create().unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::AlreadyExists);
        drop(staged);
        assert_eq!(fs::read(&path).unwrap(), b"theirs");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_path_may_be_longer_than_260_characters() {
        let folder = tempfile::tempdir().unwrap();
        let deep = folder.path().join("a".repeat(200)).join("b".repeat(100));
        crate::platform::create_private_dir(&deep).unwrap();
        let path = deep.join("note.md");
        let mut staged = StagedFile::holding(&path, b"one", Durability::Synced).unwrap();
        staged.create().unwrap();
        drop(staged);
        write_atomically(&path, b"two", Durability::Synced).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"two");
    }
}
