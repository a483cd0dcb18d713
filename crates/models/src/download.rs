//! How a model's files arrive, and proof that they are the pinned ones.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use ureq::tls::{RootCerts, TlsConfig};

use super::descriptions::{Model, PinnedFile};
use super::proxy::proxy_for;
use whydex_sources::platform;

#[derive(Clone, Copy)]
pub enum ModelOrigin<'a> {
    /// Hugging Face, or the mirror in `HF_ENDPOINT`.
    Hub,
    Folder(&'a Path),
}

impl ModelOrigin<'_> {
    /// Whether there is any sign of the model there. The hub is taken to have every model.
    pub fn offers(self, model: &Model) -> bool {
        match self {
            Self::Hub => true,
            Self::Folder(folder) => {
                let in_own_folder = |path: &PathBuf| path.parent() != Some(folder) && path.exists();
                local_paths(folder, model, &model.weights)
                    .iter()
                    .any(|path| in_own_folder(path) || has_size_of(&model.weights, path))
            }
        }
    }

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
                let url = url_of(model, file);
                let download = || {
                    let body = client(proxy_for(&url)?).get(&url).call()?.into_body();
                    save(file, body.into_reader(), folder, progress)
                };
                download().with_context(|| format!("cannot download {url}"))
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

fn url_of(model: &Model, file: &PinnedFile) -> String {
    let mirror = std::env::var("HF_ENDPOINT").unwrap_or_default();
    let endpoint = match mirror.trim_end_matches('/') {
        "" => "https://huggingface.co",
        mirror => mirror,
    };
    let (repository, revision) = (model.repository, model.revision);
    format!("{endpoint}/{repository}/resolve/{revision}/{}", file.path)
}

fn save(file: &PinnedFile, source: impl Read, folder: &Path, progress: &dyn Fn(u64)) -> Result<()> {
    // Under a fixed name, what an interrupted download leaves is replaced by the next one.
    let partial = folder.join(file.name()).with_added_extension("partial");
    let mut target = platform::private_file().truncate(true).open(&partial)?;
    if let Err(error) = copy_checked(file, source, &mut target, progress) {
        let _ = std::fs::remove_file(&partial);
        return Err(error);
    }
    // From here on the file is trusted for as long as `stat` says the same of it.
    target.sync_all()?;
    drop(target);
    Ok(platform::rename_over_mapped(
        &partial,
        &folder.join(file.name()),
    )?)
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

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, which public, pinned files do not need"
)]
fn client(proxy: Option<ureq::Proxy>) -> ureq::Agent {
    let cryptography = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(cryptography)
        .build();
    let config = ureq::Agent::config_builder()
        .tls_config(tls)
        .proxy(proxy)
        .timeout_connect(Some(Duration::from_secs(20)))
        .timeout_recv_response(Some(Duration::from_secs(60)))
        .timeout_recv_body(Some(Duration::from_hours(1)));
    config.build().new_agent()
}
