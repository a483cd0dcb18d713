//! The commits that a repository's checkouts stand on. Other branches may be abandoned, or be copies
//! from before a rebase, and so are not read.

use std::hash::BuildHasher;
use std::path::Path;

use super::commit::LoggedCommit;
use super::runner::git_output;
use crate::discovery::disk::Disk;
use crate::discovery::place::Place;
use crate::platform::FileState;

const MAX_REF_BYTES: u64 = 1 << 16;

pub struct History<'a> {
    git_dir: &'a Path,
    /// Each is a file in the git dir, and also git's name for the commit that it points at.
    heads: Vec<String>,
}

impl<'a> History<'a> {
    /// Only so many of a repository's newest commits are looked at.
    pub const MAX_COMMITS: usize = 5000;

    /// `place` is one of a layout's `commit_places`.
    pub fn of(place: &'a Place) -> Self {
        let of_worktrees = (place.worktrees.iter()).map(|it| format!("worktrees/{}/HEAD", it.name));
        Self {
            git_dir: place.real.parent().unwrap_or(&place.real),
            heads: of_worktrees.chain(["HEAD".to_owned()]).collect(),
        }
    }

    /// It changes whenever a head moves, and is worked out without git.
    pub fn stamp(&self) -> u64 {
        let read = |file: &Path| Disk::UNWATCHED.read_at_most(file, MAX_REF_BYTES).ok();
        let state = |file: &Path| Some(FileState::of(&walkdir::metadata(file).ok()?).digest(0));
        let of_head = |name: &String| {
            let file = self.git_dir.join(name);
            let head = read(&file).unwrap_or_default();
            let branch = head.trim().strip_prefix("ref: refs/");
            let loose = branch.and_then(|it| read(&self.git_dir.join(format!("refs/{it}"))));
            // A branch with no file of its own is packed, or in a reftable.
            let elsewhere = (branch.is_some() && loose.is_none()).then(|| {
                let tables = [
                    self.git_dir.join("reftable"),
                    file.with_file_name("reftable"),
                ];
                let tables = tables.map(|folder| read(&folder.join("tables.list")));
                (state(&self.git_dir.join("packed-refs")), tables)
            });
            (head, loose, elsewhere)
        };
        let heads = Vec::from_iter(self.heads.iter().map(of_head));
        let depth = state(&self.git_dir.join("shallow"));
        foldhash::quality::FixedState::default().hash_one((heads, depth))
    }

    /// Newest first. `None` if git cannot be started.
    pub fn newest(&self) -> Option<Vec<LoggedCommit>> {
        LoggedCommit::reachable_from(self.git_dir, &self.heads, Self::MAX_COMMITS)
    }
}

impl LoggedCommit {
    /// The newest of the `revisions` and their ancestors. A revision that does not exist adds none.
    pub fn reachable_from(git_dir: &Path, revisions: &[String], limit: usize) -> Option<Vec<Self>> {
        let limit = format!("--max-count={limit}");
        // Unlike `log`, this takes no orders from the config, such as to verify signatures.
        let mut arguments = vec!["rev-list", "--ignore-missing", "--encoding=UTF-8"];
        arguments.extend([Self::FORMAT, &limit, "--end-of-options"]);
        arguments.extend(revisions.iter().map(String::as_str).chain(["--"]));
        Some(Self::all_in(&git_output(git_dir, &arguments)?))
    }
}
