//! `config.toml`. A mistake in it is an error, since ignoring one could expose an excluded project.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::Deserialize;

use super::disk::Disk;
use super::setup::{Setup, expand_home};
use super::slug::slug;
use crate::platform::is_absent;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    exclude: Vec<String>,
    private: Vec<String>,
    shared: Vec<String>,
    allow_folders: Vec<PathBuf>,
    roots: BTreeMap<String, PathBuf>,
}

pub(super) struct Config {
    pub exclude: ProjectGlobs,
    pub private: ProjectGlobs,
    pub shared: ProjectGlobs,
    pub allow_folders: Vec<PathBuf>,
    pub roots: Vec<(String, PathBuf)>,
}

impl Config {
    pub fn load(setup: &Setup, disk: Disk<'_>) -> Result<Self> {
        let text = disk.read(&setup.config_file).or_else(|error| {
            if is_absent(&error) {
                Ok(String::new())
            } else {
                Err(error)
            }
        });
        let config = text
            .map_err(Into::into)
            .and_then(|text| Self::parse(&text, &setup.home, disk));
        config.with_context(|| format!("cannot use {}", setup.config_file.display()))
    }

    fn parse(text: &str, home: &Path, disk: Disk<'_>) -> Result<Self> {
        let written: Written = toml::from_str(text)?;
        let folder = |path: &Path| {
            let expanded = expand_home(path, home);
            ensure!(
                expanded.is_absolute(),
                "the folder {path:?} must be absolute or start with `~/`"
            );
            Ok(expanded.components().collect())
        };
        Ok(Self {
            exclude: ProjectGlobs::new(&written.exclude, home, disk)?,
            private: ProjectGlobs::new(&written.private, home, disk)?,
            shared: ProjectGlobs::new(&written.shared, home, disk)?,
            allow_folders: written
                .allow_folders
                .iter()
                .map(|path| folder(path))
                .collect::<Result<_>>()?,
            roots: written
                .roots
                .into_iter()
                .map(|(label, path)| Ok((label, folder(&path)?)))
                .collect::<Result<_>>()?,
        })
    }
}

/// Repositories are known by their real paths, and a pattern may give part of one, or go through a symlink.
fn spellings(pattern: &Path, disk: Disk<'_>) -> Vec<String> {
    let written = pattern.to_string_lossy().into_owned();
    let through_symlinks = || {
        let mut literal = pattern
            .ancestors()
            .filter(|above| !above.to_string_lossy().contains(['*', '?', '[', '{']));
        let (above, real) = literal.find_map(|above| Some((above, disk.real(above).ok()?)))?;
        Some(format!(
            "{}/{}",
            globset::escape(real.to_str()?.trim_end_matches('/')),
            pattern.strip_prefix(above).ok()?.display()
        ))
    };
    let is_part_of_a_path =
        written.trim_end_matches('/').contains('/') && !written.starts_with('*');
    let other = if pattern.is_absolute() {
        through_symlinks()
    } else {
        is_part_of_a_path.then(|| format!("**/{written}"))
    };
    other.into_iter().chain([written]).collect()
}

/// Patterns for a project's name, id or path. A path also covers the repositories below it.
pub(super) struct ProjectGlobs {
    as_written: GlobSet,
    /// The same patterns as they would look in a slug.
    as_slugs: GlobSet,
}

impl ProjectGlobs {
    fn new(patterns: &[String], home: &Path, disk: Disk<'_>) -> Result<Self> {
        let (mut as_written, mut as_slugs) = (GlobSetBuilder::new(), GlobSetBuilder::new());
        let glob = |pattern: &str| GlobBuilder::new(pattern).case_insensitive(true).build();
        for pattern in patterns
            .iter()
            .flat_map(|pattern| spellings(&expand_home(Path::new(pattern.trim()), home), disk))
        {
            let pattern = pattern.trim_end_matches('/');
            as_written
                .add(glob(pattern)?)
                .add(glob(&format!("{pattern}/**"))?);
            let encoded = pattern
                .replace("**", "*")
                .split('*')
                .map(slug)
                .collect::<Vec<_>>()
                .join("*");
            if pattern.starts_with('/') {
                as_slugs
                    .add(glob(&encoded)?)
                    .add(glob(&format!("{encoded}-*"))?);
            } else {
                as_slugs.add(glob(&format!("*-{}", encoded.trim_start_matches('*')))?);
            }
        }
        Ok(Self {
            as_written: as_written.build()?,
            as_slugs: as_slugs.build()?,
        })
    }

    pub fn is_match(&self, name_or_path: impl AsRef<Path>) -> bool {
        !self.as_written.is_empty() && self.as_written.is_match(name_or_path)
    }

    /// Whether the project behind an unresolved slug could be one of these.
    pub fn could_match(&self, slug: &str) -> bool {
        !self.as_slugs.is_empty() && self.as_slugs.is_match(slug)
    }
}
