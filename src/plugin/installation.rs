//! The plugin in one client: its state, installing it and removing it. Only the client's own
//! commands change the client's settings.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xxhash_rust::xxh3::xxh3_64;

use super::by_hand::HookSettings;
use super::client::{Client, MARKETPLACE, PLUGIN_ID};
use super::files::{Files, program_named_in};
use super::launch::Launch;
use super::program::Program;
use super::trust::count_untrusted_hooks;
use whydex_sources::Setup;
use whydex_sources::platform;

pub struct Plugin {
    client: Client,
    program: Program,
    config_dir: PathBuf,
    /// The marketplace. Claude Code loads the plugin from it at every start, so it is no cache.
    pub folder: PathBuf,
}

pub enum State {
    Missing,
    Current,
    Disabled,
    /// It is installed, but installing it again would change it. Holds why.
    Stale(String),
}

/// What keeps a current plugin from working as it should, and only the user can change.
pub enum Obstacle {
    HooksUntrusted,
    HooksDisabledIn(PathBuf),
    HookRepeatedIn(PathBuf),
}

impl Plugin {
    /// `None` if the client is not on the PATH.
    pub fn of(client: Client, setup: &Setup) -> Option<Self> {
        let config_dir = client.config_dir(setup);
        // Each config folder has its own, so that removing the plugin from one leaves the others.
        let hash = xxh3_64(config_dir.as_os_str().as_encoded_bytes()) >> 32;
        let name = format!("{}-{hash:08x}", client.command());
        Some(Self {
            client,
            program: Program::find(client, setup)?,
            config_dir,
            folder: setup.data_dir.join("plugin").join(name),
        })
    }

    pub fn state(&self) -> Result<State> {
        let printed = match self.program.run(&["plugin", "list", "--json"]) {
            Ok(printed) => printed,
            // Codex lists nothing at all while the folder of one marketplace is gone.
            Err(error) if error.to_string().contains(&format!("`{MARKETPLACE}` at ")) => {
                return Ok(State::Stale("its folder is gone".into()));
            }
            Err(error) => return Err(error),
        };
        let Some(listed) = self.client.find_plugin(&printed)? else {
            return Ok(State::Missing);
        };
        if listed.enabled == Some(false) {
            return Ok(State::Disabled);
        }
        if let Some(error) = listed.errors.first() {
            let error = error.as_str().map_or(error.to_string(), str::to_owned);
            return Ok(State::Stale(format!("it does not load: {error}")));
        }
        let files = self.files()?;
        let has_version = listed.version.as_ref() == Some(&files.version);
        if has_version && files.are_in(&self.folder) {
            return Ok(State::Current);
        }
        Ok(State::Stale(match program_named_in(&self.folder) {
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
        let settings = HookSettings::read(self.client, &self.config_dir);
        let mut obstacles = Vec::new();
        if settings.disables_all_hooks() {
            obstacles.push(Obstacle::HooksDisabledIn(settings.file));
        } else if settings.runs_our_hook() {
            obstacles.push(Obstacle::HookRepeatedIn(settings.file));
        }
        if self.client == Client::Codex {
            match count_untrusted_hooks(&self.program) {
                Ok(0) => {}
                Ok(_) => obstacles.push(Obstacle::HooksUntrusted),
                Err(error) => log::debug!("cannot tell whether the hooks are trusted: {error:#}"),
            }
        }
        obstacles
    }

    /// Also enables it, brings it up to date, and replaces one that came from a clone.
    pub fn install(&self) -> Result<()> {
        let plugins = self.folder.parent().context("the folder has no parent")?;
        platform::create_private_dir_and_parent(plugins)
            .with_context(|| format!("cannot create {}", plugins.display()))?;
        self.files()?.write_to(&self.folder)?;
        self.add_marketplace()?;
        match self.client {
            Client::ClaudeCode => {
                self.program.run(&["plugin", "install", PLUGIN_ID])?;
                // `install` leaves a plugin that is there already at its old version.
                self.program.run(&["plugin", "update", PLUGIN_ID])?;
            }
            Client::Codex => {
                self.program.run(&["plugin", "add", PLUGIN_ID])?;
            }
        }
        Ok(())
    }

    /// The folder goes last, since a client that still names it would fail without it.
    pub fn remove(&self) -> Result<()> {
        let verb = match self.client {
            Client::ClaudeCode => "uninstall",
            Client::Codex => "remove",
        };
        self.run_removal(&["plugin", verb, PLUGIN_ID])?;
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

    fn files(&self) -> Result<Files> {
        Files::new(&self.path_of_whydex()?, Launch::of(self.client))
    }

    /// A link on the PATH outlives an upgrade where its target may not. The path that the plugin
    /// has already comes first, so that its state does not depend on the PATH of whoever asks.
    fn path_of_whydex(&self) -> Result<PathBuf> {
        let known = [program_named_in(&self.folder), which::which("whydex").ok()];
        let mut known = known.into_iter().flatten();
        if let Some(path) = known.find(|path| path.is_absolute() && is_this_program(path)) {
            return Ok(path);
        }
        let own = std::env::current_exe().context("cannot tell where whydex is installed")?;
        Ok(platform::plain_path(&own))
    }
}

fn is_this_program(path: &Path) -> bool {
    let own = std::env::current_exe().and_then(platform::real_path);
    own.is_ok_and(|own| platform::real_path(path).is_ok_and(|real| real == own))
}
