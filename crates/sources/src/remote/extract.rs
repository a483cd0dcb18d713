//! An extract: the few documents of a server that bear on one request.
//!
//! The server only picks them. They are ranked, judged and quoted by the engine that asked, which is
//! given nothing that its viewer may not see, and so can let nothing slip in a count or a suggestion.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::entry::{Entry, SyncedProject};
use super::sync::Call;
use crate::Identity;
use whydex_text::note::Source;

/// A document must pass each filter, and passes an empty one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ExtractRequest {
    pub wanted: Wanted,
    /// A machine has its user's own text already.
    pub only_colleagues: bool,
    pub projects: Vec<ProjectChoice>,
    pub sources: Vec<Source>,
    pub kinds: Vec<String>,
    pub agents: Vec<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Wanted {
    /// For each text, so many notes and so many turns, with the turns around the best.
    Matching {
        texts: Vec<String>,
        phrases: Vec<String>,
        limit: usize,
    },
    /// The notes, turns and sessions that have these ids or names.
    Named {
        names: Vec<String>,
        with_sessions: bool,
    },
    /// The latest sessions, of those that edited a file or folder of this name if one is given.
    Latest {
        sessions: usize,
        file: Option<String>,
    },
    /// The latest turns that edited a file, with the hashes of their lines, and the turn before each.
    Edits {
        file: String,
    },
    /// Every note, and the turns that mark a decision as one.
    Decisions,
    Notes,
    /// How many turns each project has on each day from `since` on.
    Activity,
    #[default]
    Totals,
}

/// A name or an id, and the repositories that it stands for where it was typed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProjectChoice {
    pub name: Option<String>,
    pub repositories: Vec<Identity>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Extract {
    /// Who asked.
    pub user: String,
    pub entries: Vec<Authored>,
    pub notes: Option<Statistics>,
    pub turns: Option<Statistics>,
    pub totals: Vec<ProjectTotals>,
    pub activity: DailyTurns,
    /// The positions among the request's projects of those that match nothing.
    pub unknown_projects: Vec<usize>,
    /// Why something that was wanted may be missing.
    pub shortfall: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Authored {
    pub author: String,
    pub entry: Entry,
}

/// Of all the documents that an extract's were picked from. Among its own, every word of the query
/// would seem common.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Statistics {
    pub documents: u32,
    /// Of the head and of the body, in words.
    pub mean_lengths: [f32; 2],
    /// By term, how many documents hold it.
    pub frequencies: BTreeMap<String, u32>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ProjectTotals {
    pub author: String,
    pub project: SyncedProject,
    pub notes: usize,
    pub turns: usize,
    pub modified: Option<Timestamp>,
}

/// How many turns there are, by the project's name, or on a server its id, and then by the number of whole days since a start.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DailyTurns(pub BTreeMap<String, BTreeMap<u32, usize>>);

impl DailyTurns {
    pub const DAY_IN_SECONDS: i64 = 24 * 60 * 60;

    pub fn add(&mut self, project: &str, day: i64, turns: usize) {
        let days = self.0.entry(project.to_owned()).or_default();
        *days.entry(day as u32).or_default() += turns;
    }
}

impl Call for ExtractRequest {
    const PATH: &str = "/v1/extract";
    type Reply = Extract;
}
