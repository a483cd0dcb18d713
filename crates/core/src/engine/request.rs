//! The one request type and the one answer type. The CLI, the socket, MCP and the browser all use
//! them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::archiving::ArchiveStatus;
use super::overview::Overview;
use super::warning::Warning;
use crate::audit::{Check, Finding, Severity};
use crate::catalog::Filter;
use crate::decisions::{self, Decision, Status as DecisionStatus};
use crate::dupes::{DigestLine, Group, Pending};
use crate::inventory::{self, Listed, Order, Paging, ProjectInfo, Reading, Related, Shown};
use crate::lines::Target;
use crate::recall::{LikeHit, Listener, Recalled, Remarks};
use crate::search::{Query, Results};
use crate::why::{Inquiry, Length, Pages, ProjectLanguages, Verdict, WhyReply};
use whydex_sources::remote::DailyTurns;

/// A request that knows the type of its reply.
pub trait Question: Into<Request> {
    type Reply;

    fn reply_in(reply: Reply) -> Option<Self::Reply>;
}

macro_rules! requests {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $type:ty),* } -> $reply:ty;)*) => {
        #[derive(Clone, Debug, Serialize, Deserialize)]
        pub enum Request { $($name($name)),* }

        #[derive(Debug, Serialize, Deserialize)]
        pub enum Reply { $($name($reply)),* }

        $(
            $(#[$doc])*
            #[derive(Clone, Debug, Serialize, Deserialize)]
            pub struct $name { $(pub $field: $type),* }

            impl From<$name> for Request {
                fn from(question: $name) -> Self {
                    Self::$name(question)
                }
            }

            impl Question for $name {
                type Reply = $reply;

                fn reply_in(reply: Reply) -> Option<$reply> {
                    if let Reply::$name(reply) = reply { Some(reply) } else { None }
                }
            }
        )*
    };
}

requests! {
    Search { query: Query, limit: usize, explain: bool } -> Results;
    Why { inquiry: Inquiry, length: Length, verdict: Option<Verdict> } -> WhyReply;
    Evidence { inquiry: Inquiry, pages: usize } -> Pages;
    /// Whether the viewer may not be told of the file at the absolute `path`, or even that it exists.
    IsHidden { path: PathBuf } -> bool;
    Languages { inquiry: Inquiry } -> Vec<ProjectLanguages>;
    List { filter: Filter, order: Option<Order>, limit: Option<usize> } -> Vec<Listed>;
    /// `note` is an id, an absolute path, a name, or a turn's key. With `raw`, a note is not masked.
    Show { note: String, raw: bool } -> Option<Shown>;
    /// As [`Show`] for each of the `names`, which may be sessions' too, with `context` turns around a turn.
    Read { names: Vec<String>, context: usize, raw: bool } -> Vec<Reading>;
    /// `session` is an id, the start of one, a short id, or the id of one of its turns.
    ReadSession { session: String, page: Option<Paging> } -> Reading;
    /// `note` is an id. A server looks for the `wordings`, to pick the notes that are compared with it.
    Relations { note: String, wordings: Vec<String> } -> Related;
    /// The turns of each project on each day, from the filter's `since` to its `until`.
    Activity { filter: Filter } -> DailyTurns;
    /// `file` may be relative, and `folder` is where the asker works.
    Log { filter: Filter, file: Option<PathBuf>, folder: PathBuf, limit: usize } -> inventory::Log;
    /// With `at_least`, those that are older than so many may be left out.
    Decisions { filter: Filter, status: Option<DecisionStatus>, with_verdicts: bool, at_least: Option<usize> } -> Vec<Decision>;
    /// What a judge has yet to be sent for [`Decisions`]. `allowed` names private projects.
    UnreadTurns { filter: Filter, allowed: Vec<String> } -> decisions::Unjudged;
    /// The owner is given the excluded projects too.
    Projects { memory_forced: Option<bool> } -> Vec<ProjectInfo>;
    /// Far quicker than [`Projects`], since it counts nothing.
    ProjectNames {} -> BTreeSet<String>;
    Status {} -> Overview;
    /// With `all`, kept groups too. `involving` names a project in which each group has a member.
    Dupes { filter: Filter, threshold: f32, words_only: bool, all: bool, involving: Option<String>, with_verdicts: bool } -> Vec<Group>;
    /// The whole groups that have these keys, at any threshold, with meaning or without.
    GroupsWithKeys { keys: Vec<String> } -> Vec<Group>;
    Digest { filter: Filter, words_only: bool } -> Vec<DigestLine>;
    /// What a judge has yet to file or compare. `allowed` names the private projects that the
    /// user's judge may be sent, and is `None` where the viewer is the judge.
    UnjudgedRules { filter: Filter, allowed: Option<Vec<String>> } -> Pending;
    /// What it has yet to draft, for the groups with these `keys` or else for all.
    Undrafted { filter: Filter, keys: Vec<String> } -> Pending;
    Like { query: Query, threshold: f32 } -> Vec<LikeHit>;
    /// With no `checks`, all are run. `severity` is the least that is reported, and `all` includes
    /// kept findings.
    Audit { filter: Filter, checks: Vec<Check>, severity: Severity, all: bool, memory_forced: Option<bool> } -> Vec<Finding>;
    /// The turns of the asking `session` are left out.
    Recall { query: Query, listener: Listener } -> Vec<Recalled>;
    /// `path` is absolute, and names the file that an agent has just written.
    Written { path: String } -> Remarks;
    /// Asks for nothing but the refresh that precedes every answer. Says whether a model is on.
    CatchUp {} -> bool;
    ArchiveState {} -> ArchiveStatus;
    /// A number that changes when any note or turn does.
    Revision {} -> u64;
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Answer<R = Reply> {
    pub reply: R,
    pub warnings: Vec<Warning>,
}

impl Dupes {
    /// The groups that `dupes` shows unless it is told otherwise.
    pub fn usual(filter: Filter) -> Self {
        Self {
            filter,
            threshold: crate::dupes::DEFAULT_THRESHOLD,
            words_only: false,
            all: false,
            involving: None,
            with_verdicts: true,
        }
    }
}

impl Request {
    /// That of a request which is answered by meaning too, if a model is on.
    pub(super) fn query(&self) -> Option<&Query> {
        match self {
            Self::Search(Search { query, .. })
            | Self::Like(Like { query, .. })
            | Self::Recall(Recall { query, .. }) => Some(query),
            Self::Why(Why { inquiry, .. }) | Self::Evidence(Evidence { inquiry, .. }) => {
                Some(&inquiry.query)
            }
            _ => None,
        }
    }

    /// That of a request which looks through notes.
    pub(super) fn filter(&self) -> Option<&Filter> {
        match self {
            Self::List(List { filter, .. })
            | Self::Dupes(Dupes { filter, .. })
            | Self::Decisions(Decisions { filter, .. })
            | Self::Digest(Digest { filter, .. })
            | Self::UnjudgedRules(UnjudgedRules { filter, .. })
            | Self::Audit(Audit { filter, .. }) => Some(filter),
            _ => Some(&self.query()?.filter),
        }
    }

    /// The code that a question is about.
    pub(super) fn target(&self) -> Option<&Target> {
        match self {
            Self::Why(Why { inquiry, .. }) | Self::Evidence(Evidence { inquiry, .. }) => {
                inquiry.target.as_ref()
            }
            _ => None,
        }
    }

    pub(super) fn named_projects(&self) -> &[String] {
        match self {
            Self::Log(Log { filter, .. }) => &filter.projects,
            _ => self.filter().map_or(&[], |filter| &filter.projects),
        }
    }

    /// Whether it reads every note. Such work gains little from the daemon, and would bloat it.
    pub fn is_heavy(&self) -> bool {
        matches!(
            self,
            Self::Dupes(_)
                | Self::GroupsWithKeys(_)
                | Self::Digest(_)
                | Self::UnreadTurns(_)
                | Self::Undrafted(_)
                | Self::Audit(_)
                | Self::Decisions(Decisions { at_least: None, .. })
                | Self::UnjudgedRules(_)
                | Self::ArchiveState(_)
        )
    }
}
