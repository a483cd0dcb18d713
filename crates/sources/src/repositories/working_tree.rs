//! What git knows of a checkout's files. It is asked only about commits, since it would pass a file
//! on disk through the filters that the repository's config names.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::commit::{Commit, LoggedCommit};
use super::git::{Checkout, Git};
use super::patch::{Patch, unquoted};
use super::runner::git_output;
use crate::Disk;
use crate::platform::real_path;

const IGNORED_REVISIONS: &str = ".git-blame-ignore-revs";

/// Its files' paths are from its top, with slashes.
pub struct WorkingTree(Arc<Checkout>);

/// Where a line stood in the commit that added it.
#[derive(Clone, Default)]
pub struct Blamed {
    pub commit: String,
    pub path: String,
    pub line: usize,
    /// Whether the commit has no parent here.
    pub is_first: bool,
}

impl WorkingTree {
    pub fn around(folder: &Path) -> Option<Self> {
        let checkout = Git::new(Disk::UNWATCHED).checkout_of(&real_path(folder).ok()?);
        checkout.map(Self)
    }

    pub fn top(&self) -> &Path {
        &self.0.top
    }

    /// The main checkout. `None` if the commits may be another repository's.
    pub fn owner(&self) -> Option<&Path> {
        self.0.owns_git_dir().then_some(&self.0.main)
    }

    pub fn is_shallow(&self) -> bool {
        self.0.git_dir.join("shallow").exists()
    }

    pub fn commit_named(&self, name: &str) -> Option<String> {
        let name = format!("{name}^{{commit}}");
        let printed = self.git("rev-parse --verify --end-of-options", &[&name]);
        printed.ok()?.lines().last().map(str::to_owned)
    }

    /// It is empty if the last commit has no such file.
    pub fn committed_text(&self, path: &str) -> Result<String> {
        self.git("cat-file blob", &[&format!("HEAD:{path}")])
    }

    /// By their numbers in `revision`. White space and the commits that are listed to be ignored do
    /// not count.
    pub fn blame(
        &self,
        revision: &str,
        path: &str,
        lines: impl Iterator<Item = usize>,
    ) -> Result<BTreeMap<usize, Blamed>> {
        let ranges = String::from_iter(lines.map(|line| format!(" -L{line},{line}")));
        let blame = |options: &str| {
            let command = format!("blame --line-porcelain --no-textconv -w{ranges} {options}");
            self.git(&command, &[revision, "--", path])
        };
        let list = self.top().join(IGNORED_REVISIONS).symlink_metadata();
        let mut printed = match list.is_ok_and(|it| it.is_file()) {
            true => blame(&format!(
                "--no-ignore-revs-file --ignore-revs-file={IGNORED_REVISIONS}"
            ))?,
            false => blame("")?,
        };
        // Git gives up if a list of commits to ignore is missing or malformed.
        if printed.is_empty() {
            printed = blame("--no-ignore-revs-file")?;
        }
        let (mut found, mut lines) = (BTreeMap::new(), printed.lines());
        while let Some(heading) = lines.next() {
            let [commit, line, asked, ..] = Vec::from_iter(heading.split(' '))[..] else {
                break;
            };
            let mut blamed = Blamed {
                commit: commit.to_owned(),
                line: line.parse()?,
                ..Blamed::default()
            };
            for field in lines.by_ref().take_while(|it| !it.starts_with('\t')) {
                blamed.is_first |= field == "boundary";
                blamed
                    .path
                    .extend(field.strip_prefix("filename ").map(unquoted));
            }
            found.insert(asked.parse()?, blamed);
        }
        Ok(found)
    }

    /// Of all files, or of `only` one.
    pub fn patch(&self, commit: &str, only: Option<&str>) -> Result<Patch> {
        let command = "diff-tree --always --root -m -M -w -U0 --no-prefix --no-ext-diff \
                       --no-textconv --ignore-submodules";
        let arguments = [&[Patch::FORMAT, commit, "--"], only.as_slice()].concat();
        Patch::parse(&self.git(command, &arguments)?).with_context(|| {
            format!(
                "git cannot read the commit {commit:.10}; in a partial clone, `git show` fetches it"
            )
        })
    }

    pub fn commits(&self, hashes: &[&str]) -> Result<Vec<Commit>> {
        if hashes.is_empty() {
            return Ok(Vec::new());
        }
        let arguments = [&[LoggedCommit::FORMAT], hashes, &["--"]].concat();
        let printed = self.git("rev-list --no-walk=unsorted --encoding=UTF-8", &arguments)?;
        Ok(LoggedCommit::all_in(&printed)
            .iter()
            .map(LoggedCommit::masked)
            .collect())
    }

    /// The latest commits that changed a file, each with the path that it had then.
    pub fn history(&self, path: &str, limit: usize) -> Result<Vec<(String, String)>> {
        let command = format!(
            "log -{limit} --follow --root --name-only --format=%x00%H --no-color \
             --no-show-signature --no-ext-diff --no-textconv"
        );
        let entry = |printed: &str| {
            let (hash, path) = printed.split_once('\n')?;
            Some((hash.to_owned(), unquoted(path.trim_matches('\n'))))
        };
        let printed = self.git(&command, &["HEAD", "--", path])?;
        Ok(printed.split('\0').filter_map(entry).collect())
    }

    /// Only `command` is split into words.
    fn git(&self, command: &str, arguments: &[&str]) -> Result<String> {
        let top = self
            .top()
            .to_str()
            .context("the repository's path is not UTF-8")?;
        let mut words = vec!["-C", top, "--work-tree=.", "--literal-pathspecs"];
        words.extend(command.split_whitespace().chain(arguments.iter().copied()));
        git_output(&self.top().join(".git"), &words).context("git cannot be run; is it installed?")
    }
}
