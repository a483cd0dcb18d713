//! The model's files: which they are, how they arrive, and proof that they are the pinned ones.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use ureq::tls::{RootCerts, TlsConfig};

use crate::index::Progress;

pub const MODEL: &str = "Xenova/all-MiniLM-L6-v2";

pub(super) struct Pinned {
    /// Its path in the model's repository.
    remote: &'static str,
    pub name: &'static str,
    bytes: u64,
    sha256: &'static str,
}

pub(super) const WEIGHTS: Pinned = Pinned {
    remote: "onnx/model_quantized.onnx",
    name: "model_quantized.onnx",
    bytes: 22_972_370,
    sha256: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
};
pub(super) const VOCABULARY: Pinned = Pinned {
    remote: "tokenizer.json",
    name: "tokenizer.json",
    bytes: 711_661,
    sha256: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
};

impl Pinned {
    pub fn read(&self, folder: &Path) -> Result<Vec<u8>> {
        let path = folder.join(self.name);
        let read = || self.checked(crate::platform::read_bytes(&path, 64 << 20)?.0);
        read().with_context(|| path.display().to_string())
    }

    fn checked(&self, bytes: Vec<u8>) -> Result<Vec<u8>> {
        let found: String = Sha256::digest(&bytes)
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        ensure!(found == self.sha256, "its SHA-256 is not the pinned one");
        Ok(bytes)
    }

    /// Nothing reaches `folder` that is not whole and right.
    fn install(&self, source: impl Read, folder: &Path, progress: &dyn Fn(u64)) -> Result<()> {
        let mut source = source.take(self.bytes + 1);
        let mut bytes = Vec::new();
        while source.by_ref().take(1 << 16).read_to_end(&mut bytes)? > 0 {
            progress(bytes.len() as u64);
        }
        let bytes = self.checked(bytes)?;
        crate::platform::create_private_dir(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&bytes)?;
        file.persist(folder.join(self.name))?;
        Ok(())
    }
}

/// Puts the files that `folder` lacks into it, from `local` if that is given and else from the hub.
pub(super) fn fetch(folder: &Path, local: Option<&Path>, progress: Progress<'_>) -> Result<()> {
    let missing: Vec<_> = [VOCABULARY, WEIGHTS]
        .into_iter()
        .filter(|file| file.read(folder).is_err())
        .collect();
    let total = missing.iter().map(|file| file.bytes).sum();
    let mut done = 0;
    for file in missing {
        let progress = |bytes| progress(done + bytes, total);
        if let Some(local) = local {
            let path = Some(local.join(file.remote))
                .filter(|path| path.exists())
                .unwrap_or_else(|| local.join(file.name));
            let copy = || file.install(File::open(&path)?, folder, &progress);
            copy().with_context(|| format!("cannot use {} as part of {MODEL}", path.display()))?;
        } else {
            let endpoint = std::env::var("HF_ENDPOINT")
                .ok()
                .filter(|value| !value.is_empty());
            let endpoint = endpoint
                .as_deref()
                .unwrap_or("https://huggingface.co")
                .trim_end_matches('/');
            let url = format!("{endpoint}/{MODEL}/resolve/main/{}", file.remote);
            let download = || {
                file.install(
                    client().get(&url).call()?.into_body().into_reader(),
                    folder,
                    &progress,
                )
            };
            download().with_context(|| format!("cannot download {url}"))?;
        }
        done += file.bytes;
    }
    Ok(())
}

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, which public files with a pinned hash do not need"
)]
fn client() -> ureq::Agent {
    let cryptography = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(cryptography)
        .build();
    let config = ureq::Agent::config_builder()
        .tls_config(tls)
        .timeout_connect(Some(Duration::from_secs(20)))
        .timeout_recv_response(Some(Duration::from_secs(60)))
        .timeout_recv_body(Some(Duration::from_mins(20)));
    config.build().new_agent()
}
