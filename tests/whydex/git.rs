//! Repositories that git itself makes.

use std::fs;
use std::path::{Path, PathBuf};

use crate::world::*;

impl World {
    #[track_caller]
    pub fn git(&self, folder: &Path, arguments: &[&str]) {
        let mut git = self.program("git", &["-c", "user.name=dev", "-c", "user.email=dev@test"]);
        finish(git.args(arguments).current_dir(folder), b"").ok();
    }

    /// With a root commit of its own.
    pub fn git_init(&self, path: &str, origin: Option<&str>) -> PathBuf {
        let folder = native(self.home.join(path));
        fs::create_dir_all(&folder).unwrap();
        self.git(&folder, &["init"]);
        self.git(&folder, &["commit", "--allow-empty", "-m", arg(&folder)]);
        if let Some(origin) = origin {
            self.git(&folder, &["remote", "add", "origin", origin]);
        }
        folder
    }

    /// Without an `origin`, its remote is the folder that it was cloned from.
    pub fn git_clone(&self, source: &Path, path: &str, origin: Option<&str>) -> PathBuf {
        let folder = native(self.home.join(path));
        self.git(&self.home, &["clone", arg(source), arg(&folder)]);
        if let Some(origin) = origin {
            self.git(&folder, &["remote", "set-url", "origin", origin]);
        }
        folder
    }

    pub fn git_worktree(&self, main: &Path, path: &str) -> PathBuf {
        let folder = native(self.home.join(path));
        self.git(main, &["worktree", "add", "--detach", arg(&folder)]);
        folder
    }

    /// As `cp -r` does it.
    pub fn copy(&self, source: &Path, path: &str) -> PathBuf {
        let folder = native(self.home.join(path));
        for entry in walkdir::WalkDir::new(source).into_iter().flatten() {
            let target = folder.join(entry.path().strip_prefix(source).unwrap());
            if entry.file_type().is_dir() {
                fs::create_dir_all(target).unwrap();
            } else {
                fs::copy(entry.path(), target).unwrap();
            }
        }
        folder
    }
}
