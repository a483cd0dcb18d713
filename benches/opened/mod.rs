//! An engine on a folder of notes, for the benchmarks that run in one process.

use std::path::Path;

use whydex_core::engine::{Engine, Fresh, Refresh};
use whydex_sources::Setup;

/// An index of `root` that is up to date, with its files in `scratch`.
pub fn open(root: &Path, scratch: &Path) -> anyhow::Result<(Engine, Fresh)> {
    let setup = Setup::from_environment(&[root.to_owned()])?.with_own_files_in(scratch);
    let engine = Engine::new(Setup {
        config_file: scratch.join("config.toml"),
        ..setup
    });
    let fresh = engine.refresh(Refresh::Scan, &|_, _| {})?;
    Ok((engine, fresh))
}
