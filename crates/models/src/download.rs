//! How a model's files arrive, and proof that they are the pinned ones.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use super::descriptions::{Model, PinnedFile};
use super::hub;
use whydex_sources::platform;

#[derive(Clone, Copy)]
pub enum ModelOrigin<'a> {
    /// Hugging Face, or the mirror in `HF_ENDPOINT`.
    Hub,
    Folder(&'a Path),
}

impl ModelOrigin<'_> {
    /// Puts one file into `folder`. Nothing gets its name there that is not whole and right.
    pub(super) fn fetch(
        self,
        model: &Model,
        file: &PinnedFile,
        folder: &Path,
        progress: &dyn Fn(u64),
    ) -> Result<()> {
        match self {
            Self::Hub => {
                let url = hub::url_of(model, file);
                download(&url, file, folder, progress)
                    .with_context(|| format!("cannot download {url}"))
            }
            Self::Folder(local) => {
                let paths = local_paths(local, model, file);
                let plain = local.join(file.name());
                let path = (paths.iter().find(|path| has_size_of(file, path)))
                    .or_else(|| paths.iter().find(|path| path.exists()))
                    .unwrap_or(&plain);
                let copy = || save(file, platform::open_regular(path)?.0, folder, progress);
                copy().with_context(|| {
                    let (path, repository) = (path.display(), model.repository);
                    format!("cannot use {path} as part of {repository}")
                })
            }
        }
    }
}

/// Reads the whole file.
pub(super) fn verify(file: &PinnedFile, folder: &Path) -> Result<()> {
    let path = folder.join(file.name());
    let check = || copy_checked(file, platform::open_regular(&path)?.0, io::sink(), &|_| {});
    check().with_context(|| path.display().to_string())
}

/// Where `--model-dir` may have a file: in the folder itself or in one named after the repository,
/// and there by its path in the repository or by its name alone.
fn local_paths(folder: &Path, model: &Model, file: &PinnedFile) -> Vec<PathBuf> {
    let short_name = model.repository.rsplit('/').next().unwrap_or_default();
    [short_name, model.repository, ""]
        .into_iter()
        .flat_map(|inner| [file.path, file.name()].map(|name| folder.join(inner).join(name)))
        .collect()
}

fn has_size_of(file: &PinnedFile, path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.len() == file.bytes)
}

/// What a download has got so far stays for the next one, unless it turns out to be wrong.
fn download(url: &str, file: &PinnedFile, folder: &Path, progress: &dyn Fn(u64)) -> Result<()> {
    let partial = partial_path(file, folder);
    let mut target = platform::private_file().open(&partial)?;
    let is_left_over = target.metadata()?.len() > 0;
    hub::download(url, file.bytes, &mut target, progress)?;
    let written = platform::open_regular(&partial)?.0;
    let checked = copy_checked(file, written, io::sink(), &|_| {});
    if checked.is_err() && is_left_over {
        target.set_len(0)?;
        drop(target);
        return download(url, file, folder, progress);
    }
    finish(checked, target, file, folder)
}

fn save(file: &PinnedFile, source: impl Read, folder: &Path, progress: &dyn Fn(u64)) -> Result<()> {
    let partial = partial_path(file, folder);
    let mut target = platform::private_file().truncate(true).open(&partial)?;
    let checked = copy_checked(file, source, &mut target, progress);
    finish(checked, target, file, folder)
}

fn partial_path(file: &PinnedFile, folder: &Path) -> PathBuf {
    folder.join(file.name()).with_added_extension("partial")
}

fn finish(checked: Result<()>, target: File, file: &PinnedFile, folder: &Path) -> Result<()> {
    let (partial, whole) = (partial_path(file, folder), folder.join(file.name()));
    if checked.is_err() {
        let _ = std::fs::remove_file(&partial);
        return checked;
    }
    // From here on the file is trusted for as long as `stat` says the same of it.
    target.sync_all()?;
    drop(target);
    Ok(platform::rename_over_mapped(&partial, &whole)?)
}

fn copy_checked(
    file: &PinnedFile,
    source: impl Read,
    mut target: impl Write,
    progress: &dyn Fn(u64),
) -> Result<()> {
    let mut source = source.take(file.bytes + 1);
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 1 << 18];
    let mut copied = 0;
    loop {
        let length = match source.read(&mut buffer) {
            Ok(0) => break,
            Ok(length) => length,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => return Err(error.into()),
        };
        hasher.update(&buffer[..length]);
        target.write_all(&buffer[..length])?;
        copied += length as u64;
        progress(copied);
    }
    let digest = hasher.finalize();
    let found: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    ensure!(found == file.sha256, "its SHA-256 is not the pinned one");
    Ok(())
}
