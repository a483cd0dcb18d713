//! The plugin in one client: its state, installing it and removing it. Only the client's own
//! commands change the client's settings.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xxhash_rust::xxh3::xxh3_64;

use super::files::{PluginFiles, program_named_in};
use super::obstacles::{Obstacle, obstacle_in_settings};
use super::program::Program;
use super::{Client, MARKETPLACE, PLUGIN_ID, PluginHost};
use whydex_sources::Setup;
use whydex_sources::platform;

pub struct Plugin {
    client: &'static dyn PluginHost,
    program: Program,
    config_dir: PathBuf,
    /// The marketplace. Claude Code loads the plugin from it at every start, so it is no cache.
    pub folder: PathBuf,
}

pub enum PluginState {
    Missing,
    Current,
    Disabled,
    /// It is installed, but installing it again would change it. Holds why.
    Stale(String),
}

impl Plugin {
    /// `None` if the client is not on the PATH.
    pub fn of(client: &'static dyn PluginHost, setup: &Setup) -> Option<Self> {
        let config_dir = setup.home_of(client.agent()).to_owned();
        Some(Self {
            client,
            program: Program::find(client.command(), setup)?,
            config_dir,
            folder: own_folder(client, setup),
        })
    }

    pub fn state(&self) -> Result<PluginState> {
        let printed = match self.program.run(&["plugin", "list", "--json"]) {
            Ok(printed) => printed,
            // A client may list nothing at all while the folder of one marketplace is gone.
            Err(error) if error.to_string().contains(&format!("`{MARKETPLACE}` at ")) => {
                return Ok(PluginState::Stale("its folder is gone".into()));
            }
            Err(error) => return Err(error),
        };
        let unreadable = || {
            format!(
                "cannot read the list of plugins from {}",
                self.client.agent().title()
            )
        };
        let list = serde_json::from_str(&printed).with_context(unreadable)?;
        let Some(listed) = self.client.find_plugin(&list).with_context(unreadable)? else {
            return Ok(PluginState::Missing);
        };
        if listed["enabled"] == false {
            return Ok(PluginState::Disabled);
        }
        if let Some(error) = listed["errors"].get(0) {
            let error = error.as_str().map_or(error.to_string(), str::to_owned);
            return Ok(PluginState::Stale(format!("it does not load: {error}")));
        }
        let files = self.files()?;
        let has_version = listed["version"] == files.version;
        if has_version && files.are_in(&self.folder) {
            return Ok(PluginState::Current);
        }
        Ok(PluginState::Stale(match program_named_in(&self.folder) {
            _ if has_version => "its files are missing or changed".into(),
            None => "it was not installed by `whydex setup`".into(),
            Some(other) if !other.exists() => format!("it runs {}, which is gone", other.display()),
            Some(other) if !is_this_program(&other) => {
                format!("it runs another whydex, {}", other.display())
            }
            Some(_) => "it is of another release".into(),
        }))
    }

    pub fn obstacles(&self) -> Vec<Obstacle> {
        let by_hand = obstacle_in_settings(&self.config_dir.join(self.client.hooks_file()));
        let own = self.client.own_obstacle(&self.program);
        let own = own.inspect_err(|error| log::debug!("cannot ask the client: {error:#}"));
        by_hand.into_iter().chain(own.unwrap_or_default()).collect()
    }

    /// Also enables it, brings it up to date, and replaces one that came from a clone.
    pub fn install(&self) -> Result<()> {
        let plugins = self.folder.parent().context("the folder has no parent")?;
        platform::create_private_dir_and_parent(plugins)
            .with_context(|| format!("cannot create {}", plugins.display()))?;
        self.files()?.write_to(&self.folder)?;
        self.add_marketplace()?;
        for verb in self.client.install_verbs() {
            self.program.run(&["plugin", verb, PLUGIN_ID])?;
        }
        Ok(())
    }

    /// The folder goes last, since a client that still names it would fail without it.
    pub fn remove(&self) -> Result<()> {
        self.run_removal(&["plugin", self.client.removal_verb(), PLUGIN_ID])?;
        self.run_removal(&["plugin", "marketplace", "remove", MARKETPLACE])?;
        match fs::remove_dir_all(&self.folder) {
            Err(error) if platform::is_absent(&error) => Ok(()),
            removed => removed.with_context(|| format!("cannot remove {}", self.folder.display())),
        }
    }

    fn add_marketplace(&self) -> Result<()> {
        let folder = self.folder.to_str().with_context(|| {
            format!("a client cannot take {:?}, which is not UTF-8", self.folder)
        })?;
        let add = || self.program.run(&["plugin", "marketplace", "add", folder]);
        match add() {
            // One of the same name was added from somewhere else.
            Err(error) if error.to_string().contains(" already ") => {
                self.run_removal(&["plugin", "marketplace", "remove", MARKETPLACE])?;
                add().map(drop)
            }
            added => added.map(drop),
        }
    }

    /// It is no failure that the thing is gone already.
    fn run_removal(&self, arguments: &[&str]) -> Result<()> {
        let says_it_is_gone = |complaint: &str| {
            let phrases = ["\" not found", "' not found", "is not configured"];
            phrases.iter().any(|phrase| complaint.contains(phrase))
        };
        match self.program.run(arguments) {
            Err(error) if says_it_is_gone(&error.to_string()) => Ok(()),
            removed => removed.map(drop),
        }
    }

    fn files(&self) -> Result<PluginFiles> {
        PluginFiles::new(
            &path_of_whydex(program_named_in(&self.folder))?,
            self.client.launch(),
        )
    }
}

/// Each config folder has its own, so that removing whydex from one leaves the others.
pub(super) fn own_folder(client: &dyn Client, setup: &Setup) -> PathBuf {
    let config_dir = setup.home_of(client.agent());
    let hash = xxh3_64(config_dir.as_os_str().as_encoded_bytes()) >> 32;
    let name = format!("{}-{hash:08x}", client.command());
    setup.data_dir.join("plugin").join(name)
}

/// A link on the PATH outlives an upgrade where its target may not. The path that is `installed`
/// already comes first, so that the state does not depend on the PATH of whoever asks.
pub(super) fn path_of_whydex(installed: Option<PathBuf>) -> Result<PathBuf> {
    let mut known = installed.into_iter().chain(which::which("whydex"));
    if let Some(path) = known.find(|path| path.is_absolute() && is_this_program(path)) {
        return Ok(path);
    }
    let own = std::env::current_exe().context("cannot tell where whydex is installed")?;
    Ok(platform::plain_path(&own))
}

fn is_this_program(path: &Path) -> bool {
    let own = std::env::current_exe().and_then(platform::real_path);
    own.is_ok_and(|own| platform::real_path(path).is_ok_and(|real| real == own))
}
