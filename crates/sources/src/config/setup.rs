//! What the environment and `--root` decide: which roots to read, and where our own files go.

use std::collections::BTreeMap;
use std::env;
use std::path::{self, Component, Path, PathBuf};

use anyhow::{Context, Result};

use crate::agents::{Agent, AgentFolders, ClaudeCode, Environment, TranscriptFolder, other_agents};
use crate::fault;
use crate::platform::{self, Clock, Folders, plain_path, real_path};

#[derive(Clone, Debug)]
pub struct Setup {
    pub home: PathBuf,
    /// `$CLAUDE_CONFIG_DIR`, else `~/.claude`.
    pub claude_dir: PathBuf,
    /// Those of each other agent, by the agent's name.
    pub agent_folders: BTreeMap<&'static str, AgentFolders>,
    /// The variables that have moved them.
    pub agent_variables: BTreeMap<&'static str, PathBuf>,
    /// Given with `--root`. They take the place of the default root and of the config's.
    pub roots: Vec<PathBuf>,
    /// One more root, for the note that `bench` edits.
    pub scratch_root: Option<PathBuf>,
    pub managed_settings: PathBuf,
    /// The user's config folder, which holds ours and what starts programs at login.
    pub config_home: PathBuf,
    pub config_file: PathBuf,
    pub cache_dir: PathBuf,
    pub data_dir: PathBuf,
    /// Where that is for a process which is not given the variable that moves it.
    pub usual_data_dir: PathBuf,
    pub runtime_dir: PathBuf,
    pub clock: Clock,
}

impl Setup {
    pub fn from_environment(roots: &[PathBuf]) -> Result<Self> {
        let folders = Folders::from_environment(absolute)?;
        let home = folders.home;
        let mut environment = Environment::new(&home, &folders.config_home);
        let claude_dir = ClaudeCode.folders(&mut environment).home;
        let agent_folders = other_agents().map(|it| (it.name(), it.folders(&mut environment)));
        let mut roots = roots
            .iter()
            .map(|root| absolute(&expand_home(root, &home)))
            .collect::<Result<Vec<_>>>()?;
        roots.sort();
        roots.dedup();
        Ok(Self {
            claude_dir,
            agent_folders: agent_folders.collect(),
            agent_variables: environment.variables,
            roots,
            scratch_root: None,
            managed_settings: fault::injected("managed-settings")
                .map_or_else(platform::managed_settings, PathBuf::from),
            config_file: config_in(&folders.config_home),
            config_home: folders.config_home,
            data_dir: folders.data,
            usual_data_dir: folders.usual_data,
            runtime_dir: folders.runtime,
            cache_dir: folders.cache,
            home,
            clock: Clock::from_environment()?,
        })
    }

    /// Where an organisation keeps Claude Code's policy.
    pub(crate) fn managed_folder(&self) -> &Path {
        let file = &self.managed_settings;
        file.parent().unwrap_or(file)
    }

    pub fn home_of(&self, agent: &dyn Agent) -> &Path {
        (self.agent_folders.get(agent.name())).map_or(&self.claude_dir, |it| &it.home)
    }

    pub(crate) fn transcript_folders_of(&self, agent: &'static dyn Agent) -> Vec<TranscriptFolder> {
        let Some(own) = self.agent_folders.get(agent.name()) else {
            return Vec::new();
        };
        let folder = |path: &PathBuf| TranscriptFolder {
            path: path.clone(),
            agent,
            root: None,
            account: Some(own.account_of(agent.name(), path, &self.home)),
        };
        own.transcripts.iter().map(folder).collect()
    }

    /// Every place for a config. All that exist apply, since passing one over could expose a
    /// project that it hides.
    pub fn config_files(&self) -> Vec<PathBuf> {
        let second = platform::second_config_home(&self.home).map(|folder| config_in(&folder));
        let mut files = vec![self.config_file.clone()];
        files.extend(second);
        files.dedup();
        files
    }

    /// The config to tell the user of: the first that exists, or else the place for one.
    pub fn config_in_use(&self) -> PathBuf {
        let found = self.config_files().into_iter().find(|file| file.exists());
        found.unwrap_or_else(|| self.config_file.clone())
    }

    /// The same notes, with all of our own files under `folder`.
    pub fn with_own_files_in(self, folder: &Path) -> Self {
        Self {
            cache_dir: folder.join("cache"),
            data_dir: folder.join("data"),
            usual_data_dir: folder.join("data"),
            runtime_dir: folder.join("run"),
            ..self
        }
    }

    /// The account that asks. It has its own consent to the archive, and its own turns there.
    pub fn account(&self) -> String {
        self.account_of(self.roots.first().unwrap_or(&self.claude_dir))
    }

    /// Names a Claude Code folder, given that or its `projects/`. The name survives a new home folder.
    pub fn account_of(&self, folder: &Path) -> String {
        // The folder may not be there yet, and must have the same name once it is.
        let real = |path: &Path| {
            let real =
                |above: &Path| Some(real_path(above).ok()?.join(path.strip_prefix(above).ok()?));
            path.ancestors()
                .find_map(real)
                .map_or(path.to_owned(), |it| plain_path(&it))
        };
        let folder = real(claude_dir_around(folder).unwrap_or(folder));
        match folder.strip_prefix(real(&self.home)) {
            Ok(below) => Path::new("~").join(below).display().to_string(),
            Err(_) => folder.display().to_string(),
        }
    }

    /// Names this set of roots, which has an index and a daemon of its own.
    pub fn instance(&self) -> String {
        let default_root = self.roots.is_empty().then_some(&self.claude_dir);
        let identity = format!(
            "{:?}",
            (
                default_root,
                &self.roots,
                &self.config_file,
                &self.cache_dir,
                &self.data_dir
            )
        );
        format!(
            "{:012x}",
            xxhash_rust::xxh3::xxh3_64(identity.as_bytes()) >> 16
        )
    }

    pub fn instance_cache_dir(&self) -> PathBuf {
        self.cache_dir.join(self.instance())
    }

    /// Other folders that are given with `--root` have an archive of their own, so that looking at
    /// someone's transcripts neither mixes them with the user's nor shows the user's among them.
    pub fn archive_file(&self) -> PathBuf {
        if self.roots.iter().all(|root| *root == self.claude_dir) {
            return self.data_dir.join("archive.db");
        }
        let roots: Vec<_> = self.roots.iter().map(|it| it.to_string_lossy()).collect();
        let hash = xxhash_rust::xxh3::xxh3_64(roots.join("\0").as_bytes());
        self.data_dir
            .join(format!("archive-{:012x}.db", hash >> 16))
    }

    /// All that derives from the archive: cursors, the index of turns, and their vectors.
    pub fn turns_cache_dir(&self) -> PathBuf {
        self.turns_cache_in(&self.instance_cache_dir())
    }

    pub fn commits_cache_dir(&self) -> PathBuf {
        self.instance_cache_dir().join("commits")
    }

    /// Several instances may share one archive, and each has a cache of it.
    pub fn all_turns_cache_dirs(&self) -> Vec<PathBuf> {
        let instances = self.cache_dir.read_dir().into_iter().flatten().flatten();
        let caches = instances.map(|instance| self.turns_cache_in(&instance.path()));
        caches.filter(|cache| cache.is_dir()).collect()
    }

    fn turns_cache_in(&self, instance: &Path) -> PathBuf {
        instance.join(self.archive_file().file_stem().unwrap_or_default())
    }

    pub fn instance_runtime_dir(&self) -> PathBuf {
        self.runtime_dir.join(self.instance())
    }

    /// The variables that give another whydex process the same folders, wherever it starts.
    pub fn environment(&self) -> Vec<(&'static str, PathBuf)> {
        let folders = platform::FOLDER_VARIABLES
            .iter()
            .filter_map(|&name| Some((name, env::var_os(name)?.into())));
        let mut variables = self.agent_variables.clone();
        variables.insert("CLAUDE_CONFIG_DIR", self.claude_dir.clone());
        variables.insert(platform::HOME_VARIABLE, self.home.clone());
        variables.extend(folders);
        variables.into_iter().collect()
    }

    /// The arguments that give another whydex process the same roots.
    pub fn root_arguments(&self) -> Vec<String> {
        self.roots
            .iter()
            .flat_map(|root| ["--root".to_owned(), root.display().to_string()])
            .collect()
    }
}

/// The Claude Code folder whose `projects/` this is.
pub(super) fn claude_dir_around(projects: &Path) -> Option<&Path> {
    projects.ends_with("projects").then_some(projects.parent()?)
}

fn config_in(config_home: &Path) -> PathBuf {
    config_home.join("whydex").join("config.toml")
}

pub fn expand_home(path: &Path, home: &Path) -> PathBuf {
    path.strip_prefix("~")
        .map_or_else(|_| path.to_owned(), |rest| plain_path(&home.join(rest)))
}

/// Absolute and with no `..` or final slash. Symlinks stay, unless a `..` comes after one.
pub(crate) fn absolute(path: &Path) -> Result<PathBuf> {
    let whole = path::absolute(path).with_context(|| format!("cannot use the path {path:?}"))?;
    let climbs = whole.components().any(|part| part == Component::ParentDir);
    if climbs && let Ok(real) = real_path(&whole) {
        return Ok(real);
    }
    Ok(plain_path(&whole))
}
