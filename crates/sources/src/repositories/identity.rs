//! Which repository a checkout is of, wherever it lies: its root commit and its remotes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::runner::git;
use crate::platform::real_path;
use whydex_text::sha256;

/// A clone of a local clone is followed this far to the remote that they share.
const MAX_LOCAL_CLONES: usize = 4;

/// A query waits for the walk to the root commit, so it goes back no further than this.
const SKIP_REACHABLE: &str = "--skip=100000";

/// Gives the origin that was recorded for a checkout which is gone.
type Recall<'a> = &'a dyn Fn(&Path) -> Option<String>;

/// Remotes are hashed, since an identity is exported for a private repository too.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    /// Unknown before the first commit, in a shallow or a huge history, and where only a URL was recorded.
    pub root: Option<String>,
    /// The remote called `origin`, or else the first.
    pub origin: Option<String>,
    pub remotes: BTreeSet<String>,
}

impl Identity {
    pub fn of_url(url: &str) -> Self {
        let origin = sha256(&normalised(url));
        Self {
            root: None,
            remotes: BTreeSet::from([origin.clone()]),
            origin: Some(origin),
        }
    }

    /// Also gives the checkout on this machine that it was cloned from. `None` if git cannot run.
    pub(crate) fn read(git_dir: &Path, recall: Recall<'_>) -> Option<(Self, Option<PathBuf>)> {
        let urls = remote_urls(git_dir)?;
        let cloned_from = urls.first().and_then(|url| local_checkout(url, git_dir));
        let keys: Vec<Option<String>> = urls
            .iter()
            .map(|url| remote_key(url, git_dir, recall))
            .collect();
        // The oldest commit of a shallow clone is no root.
        let beyond_reach = [
            "rev-list",
            "--first-parent",
            SKIP_REACHABLE,
            "--max-count=1",
            "HEAD",
        ];
        let root = if git_dir.join("shallow").exists() || !git(git_dir, &beyond_reach)?.is_empty() {
            None
        } else {
            let arguments = ["rev-list", "--first-parent", "--max-parents=0", "HEAD"];
            git(git_dir, &arguments)?.pop()
        };
        let identity = Self {
            root,
            origin: keys.first().cloned().flatten(),
            remotes: keys.into_iter().flatten().collect(),
        };
        Some((identity, cloned_from))
    }

    /// Whether they are one repository beyond doubt. Anyone can name a remote, so that is not enough.
    pub fn is_same(&self, other: &Self) -> bool {
        self.has_root_of(other) && self.has_origin_of(other)
    }

    /// Whether nothing tells them apart. Two repositories from one template have one root commit, and
    /// are told apart by their remotes. A fork has the other's origin among its remotes.
    pub fn may_be_same(&self, other: &Self) -> bool {
        if self.root.is_none() || other.root.is_none() {
            return self.has_origin_of(other);
        }
        self.root == other.root
            && match (&self.origin, &other.origin) {
                (Some(own), Some(others)) => {
                    self.remotes.contains(others) || other.remotes.contains(own)
                }
                _ => true,
            }
    }

    /// Whether it has lost or changed the root or the origin that it had as `earlier`.
    pub(crate) fn has_left(&self, earlier: &Self) -> bool {
        earlier.root.is_some() && !self.has_root_of(earlier)
            || earlier.origin.is_some() && !self.has_origin_of(earlier)
    }

    pub fn has_root_of(&self, other: &Self) -> bool {
        self.root.is_some() && self.root == other.root
    }

    pub fn has_origin_of(&self, other: &Self) -> bool {
        self.origin.is_some() && self.origin == other.origin
    }
}

/// Whether `git_dir` has the commit that is checked out in `other`, and so all of its history.
pub(crate) fn has_head_of(git_dir: &Path, other: &Path) -> bool {
    let commit = |git_dir: &Path, name: &str| {
        let name = format!("{name}^{{commit}}");
        git(git_dir, &["rev-parse", "--quiet", "--verify", &name])?.pop()
    };
    commit(other, "HEAD").is_some_and(|head| commit(git_dir, &head).is_some())
}

/// The origin is first.
fn remote_urls(git_dir: &Path) -> Option<Vec<String>> {
    let arguments = ["config", "--local", "--get-regexp", r"^remote\..*\.url$"];
    let mut lines = git(git_dir, &arguments)?;
    lines.sort_by_key(|line| !line.starts_with("remote.origin.url "));
    let urls = lines.iter().filter_map(|line| line.split_once(".url "));
    Some(urls.map(|(_, url)| url.to_owned()).collect())
}

/// A checkout on this machine stands for its own origin, and for nothing if it has none.
fn remote_key(url: &str, git_dir: &Path, recall: Recall<'_>) -> Option<String> {
    let (mut url, mut git_dir) = (url.to_owned(), git_dir.to_owned());
    for _ in 0..MAX_LOCAL_CLONES {
        let Some(checkout) = local_checkout(&url, &git_dir) else {
            return Some(sha256(&normalised(&url)));
        };
        git_dir = checkout.join(".git");
        if !git_dir.exists() {
            return recall(&checkout);
        }
        url = remote_urls(&git_dir)?.into_iter().next()?;
    }
    None
}

/// The folder that a URL names, unless it is a bare repository's, which is a remote like any other.
fn local_checkout(url: &str, git_dir: &Path) -> Option<PathBuf> {
    let path = Path::new(url.strip_prefix("file://").unwrap_or(url));
    if !path.is_absolute() && !url.starts_with('.') || crate::platform::is_on_network(path) {
        return None;
    }
    let mut folder = git_dir.parent()?.join(path);
    if folder.ends_with(".git") {
        folder.pop();
    }
    let is_bare = folder.extension().is_some_and(|it| it == "git") || folder.join("HEAD").exists();
    (!is_bare).then(|| real_path(&folder).unwrap_or(folder))
}

/// What all the URLs of one repository have in common. The host is left out where the path has an
/// owner, since `~/.ssh/config` gives one host many names.
fn normalised(url: &str) -> String {
    let url = url.trim().to_lowercase().replace('\\', "/");
    let (host, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/'),
        None => url.split_once(':'),
    }
    .unwrap_or(("", &url));
    let path = path.trim_matches('/');
    let path = path.strip_suffix(".git").unwrap_or(path);
    if path.contains('/') {
        return path.to_owned();
    }
    let host = host.rsplit('@').next().unwrap_or(host);
    format!("{}:{path}", host.split(':').next().unwrap_or(host))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_urls_of_one_repository_are_one_remote() {
        for url in [
            "https://git.test/Acme/depot",
            "https://ci:token@git.test:8443/acme/depot.git/",
            "ssh://git@git.test:22/acme/depot.git",
            "git@git.test:acme/depot.git",
            "work:acme/depot",
        ] {
            assert_eq!(normalised(url), "acme/depot", "{url}");
        }
        assert_eq!(normalised("git@a.test:depot.git"), "a.test:depot");
        assert_eq!(normalised("https://a.test:8443/depot"), "a.test:depot");
    }
}
