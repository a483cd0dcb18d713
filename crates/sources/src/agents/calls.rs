//! Tool calls that would change something. What they do counts only once their result says so.

use std::collections::VecDeque;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::work::Work;

const MAX_WAITING: usize = 64;

static COMMITTING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("commit|cherry-pick|revert|--continue").expect("the pattern is valid")
});
/// Git's `[main abc1234] Subject` at the start of a line, as it stands in JSON.
static COMMIT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?-u)(?:"|\\[nr])\[(?:detached HEAD|[^\s"\\\]]+)(?: \([^)"]+\))? ([0-9a-f]{7,64})\] "#,
    )
    .expect("the pattern is valid")
});

#[derive(Clone)]
pub(super) struct Call {
    pub id: String,
    pub edits: Work,
    /// Other tools may show git's words too, as when a log is read.
    pub may_commit: bool,
}

#[derive(Clone, Default)]
pub(super) struct WaitingCalls(VecDeque<Call>);

pub(super) fn may_commit(command: &[u8]) -> bool {
    COMMITTING.is_match(command)
}

impl WaitingCalls {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn push(&mut self, call: Call) {
        if call.may_commit || !call.edits.is_empty() {
            self.0.retain(|it| it.id != call.id);
            if self.0.len() == MAX_WAITING {
                self.0.pop_front();
            }
            self.0.push_back(call);
        }
    }

    /// What a call has done, given the record of its result. A commit stands even if the push after it failed.
    pub fn settle(
        &mut self,
        id: &str,
        result: &[u8],
        has_succeeded: impl FnOnce() -> bool,
    ) -> Option<Work> {
        let call = self.0.remove(self.0.iter().position(|it| it.id == id)?)?;
        let mut work = Work::default();
        if !call.edits.is_empty() && has_succeeded() {
            work = call.edits;
        }
        if call.may_commit {
            let commits = COMMIT.captures_iter(result);
            (work.commits).extend(commits.map(|it| String::from_utf8_lossy(&it[1]).into_owned()));
        }
        Some(work)
    }
}
