//! Where each system keeps a program's files, and the variables that move them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use etcetera::BaseStrategy;

pub const HOME_VARIABLE: &str = if cfg!(windows) { "USERPROFILE" } else { "HOME" };
const CONFIG_VARIABLE: &str = if cfg!(windows) {
    "APPDATA"
} else {
    "XDG_CONFIG_HOME"
};
pub const FOLDER_VARIABLES: &[&str] = if cfg!(windows) {
    &[CONFIG_VARIABLE, "LOCALAPPDATA"]
} else {
    &[CONFIG_VARIABLE, "XDG_CACHE_HOME", "XDG_DATA_HOME"]
};

pub struct Folders {
    pub home: PathBuf,
    /// The user's config folder, which holds ours.
    pub config_home: PathBuf,
    pub cache: PathBuf,
    pub data: PathBuf,
    /// Where `data` is when no variable moves it.
    pub usual_data: PathBuf,
    pub runtime: PathBuf,
}

impl Folders {
    /// `absolute` settles the spelling of each of the user's folders.
    pub fn from_environment(absolute: impl Fn(&Path) -> Result<PathBuf>) -> Result<Self> {
        let base = etcetera::base_strategy::choose_native_strategy()
            .with_context(|| format!("cannot find the home folder; set {HOME_VARIABLE}"))?;
        let local = absolute(&base.cache_dir())?.join("whydex");
        // Windows copies its data folder between machines, and what ours holds is about this one.
        let (cache, data) = if cfg!(windows) {
            (local.join("cache"), local.join("data"))
        } else {
            (local, absolute(&base.data_dir())?.join("whydex"))
        };
        let runtime = base.runtime_dir().filter(|folder| folder.is_dir());
        let home = absolute(base.home_dir())?;
        Ok(Self {
            usual_data: if cfg!(any(windows, target_os = "macos")) {
                data.clone()
            } else {
                home.join(".local/share/whydex")
            },
            home,
            config_home: absolute(&base.config_dir())?,
            runtime: runtime.map_or_else(|| cache.join("run"), |folder| folder.join("whydex")),
            cache,
            data,
        })
    }
}

/// `~/.config`, on the systems that have another place for configs. People who keep dotfiles use
/// it everywhere.
pub fn second_config_home(home: &Path) -> Option<PathBuf> {
    cfg!(any(windows, target_os = "macos")).then(|| home.join(".config"))
}
