//! Finds turns by the files that they edited, the commits that they made and the decisions that they mark.

use std::collections::BTreeSet;

use anyhow::Result;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Doc, Snapshot};
use crate::decisions::marks_a_decision;
use whydex_sources::agents::Turn;

/// Git prints at least so much of a hash.
const COMMIT_DIGITS: usize = 7;

/// One for each name in each edited path, one for having edited at all, one for each commit, and one
/// for marking a decision.
pub(super) fn terms_of(turn: &Turn) -> BTreeSet<u64> {
    let (work, decision) = (&turn.work, marks_a_decision(turn).then(decision_term));
    let names = (work.files.keys()).flat_map(|path| path.split(['/', '\\']).chain([""]));
    let commits = work.commits.iter().map(|hash| commit_term(hash));
    names
        .map(name_term)
        .chain(commits)
        .chain(decision)
        .collect()
}

fn name_term(name: &str) -> u64 {
    xxh3_64_with_seed(name.as_bytes(), 1)
}

fn commit_term(hash: &str) -> u64 {
    xxh3_64_with_seed(hash.get(..COMMIT_DIGITS).unwrap_or(hash).as_bytes(), 2)
}

fn decision_term() -> u64 {
    xxh3_64_with_seed(b"", 3)
}

impl Snapshot {
    pub fn turns_that_mark_a_decision(&self) -> Result<Vec<Doc>> {
        self.docs_in(decision_term())
    }

    /// In order, the turns whose edited paths have all the names in `path`. The empty name is in any.
    pub fn turns_that_may_have_edited(&self, path: &str) -> Result<Vec<Doc>> {
        let mut names = path.rsplit(['/', '\\']);
        let mut docs = self.docs_in(name_term(names.next().unwrap_or_default()))?;
        for name in names {
            let holding = self.docs_in(name_term(name))?;
            docs.retain(|doc| holding.binary_search(doc).is_ok());
        }
        Ok(docs)
    }

    pub fn turns_that_may_have_made(&self, commit: &str) -> Result<Vec<Doc>> {
        self.docs_in(commit_term(commit))
    }
}
