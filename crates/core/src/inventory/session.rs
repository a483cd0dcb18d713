//! A session in brief. All of it comes from turns that the viewer may see.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::edited::Edited;
use crate::catalog::{Catalog, SeenSession, Selection, short_session_id, with_author};
use crate::index::turn_document;
use whydex_sources::archive::TurnOutline;
use whydex_text::{counted, is_stop_word, one_line, shorten, words};

const MAX_TITLE_CHARS: usize = 100;
const MAX_OUTCOME_CHARS: usize = 300;
/// So many turns are read in search of a request, and as many in search of an answer.
const MAX_TURNS_READ: usize = 12;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SessionInfo {
    pub id: String,
    pub session: String,
    pub agent: String,
    /// Its own, or else the start of its first real request.
    pub title: String,
    pub project: String,
    pub project_path: Option<PathBuf>,
    /// The colleague whose session it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    pub started: Timestamp,
    pub ended: Timestamp,
    pub turns: usize,
    /// How many of its turns were rewound.
    pub rewound: usize,
    #[serde(flatten)]
    pub edited: Edited,
    /// The start of the last answer that was not rewound.
    pub outcome: Option<String>,
}

impl SessionInfo {
    /// Its files and its outcome are those of the turns that are `selected`.
    pub(super) fn of(
        session: &SeenSession,
        catalog: &Catalog,
        visible: &Selection,
        selected: &Selection,
    ) -> Option<Self> {
        let (archive, turns) = (catalog.archive()?, &session.turns);
        let first = turns.first()?;
        let place = catalog.layout.turn_place(first.workplace)?;
        let project = catalog.layout.project_of(place);
        let load = |turn: &TurnOutline| Some(archive.turn(&turn.key).ok()??.turn);
        let standing = || turns.iter().filter(|turn| !turn.is_rewound);
        let title = session.title.clone().or_else(|| {
            let mut opening = standing().take(MAX_TURNS_READ).filter_map(load);
            let request = opening.find(|turn| is_a_request(turn.prompt()));
            let turn = request.or_else(|| load(standing().next().unwrap_or(first)))?;
            Some(turn.prompt().to_owned())
        });
        let passing = || {
            turns.iter().filter(|it| {
                selected.admits_turns_of(it.workplace) && selected.admits_turns_at(it.time)
            })
        };
        let closing = passing()
            .filter(|turn| !turn.is_rewound)
            .rev()
            .take(MAX_TURNS_READ)
            .filter_map(load);
        let outcome = (closing.map(|it| turn_document::answer(&it))).find(|it| !it.is_empty());
        let edits =
            passing().flat_map(|turn| turn.work.files.keys().map(|it| (it, turn.workplace)));
        Some(Self {
            id: short_session_id(&session.id),
            session: session.id.clone(),
            agent: first.agent.clone(),
            title: start_of(subject_of(&title.unwrap_or_default()), MAX_TITLE_CHARS),
            project: project.name.clone(),
            project_path: project.repository.path().map(Path::to_owned),
            author: place.author.clone(),
            started: first.time,
            ended: turns.iter().map(|turn| turn.until.max(turn.time)).max()?,
            turns: turns.len(),
            rewound: turns.len() - standing().count(),
            edited: Edited::of(edits, first.workplace, &catalog.layout, visible),
            outcome: outcome.map(|answer| start_of(&answer, MAX_OUTCOME_CHARS)),
        })
    }

    /// As [`crate::catalog::DocumentInfo::whose`].
    pub fn whose(&self) -> String {
        with_author(&self.project, self.author.as_deref())
    }

    /// As "12 turns in 40 minutes, 1 rewound".
    pub fn length(&self) -> String {
        let mut length = counted(self.turns, "turn");
        let minutes = (self.ended.as_second() - self.started.as_second()).unsigned_abs() / 60;
        let (count, unit) = match minutes {
            ..120 => (minutes, "minute"),
            120..2880 => (minutes / 60, "hour"),
            _ => (minutes / 1440, "day"),
        };
        if count > 0 {
            length += &format!(" in {}", counted(count as usize, unit));
        }
        if self.rewound > 0 {
            length += &format!(", {} rewound", self.rewound);
        }
        length
    }
}

/// The heading of the plan with which Claude Code begins a session, or else the whole request.
fn subject_of(request: &str) -> &str {
    let plan = request.strip_prefix("Implement the following plan:");
    let heading = plan.and_then(|plan| plan.trim_start().lines().next());
    heading.map_or(request, |it| {
        it.trim_start_matches(['#', ' '])
            .trim_start_matches("Plan: ")
    })
}

fn start_of(text: &str, chars: usize) -> String {
    shorten(
        &one_line(&text[..text.floor_char_boundary(16 * chars)]),
        chars,
    )
    .into_owned()
}

/// Whether a prompt says what is wanted, as "okay", "yes, do it" and a bare slash command do not.
fn is_a_request(prompt: &str) -> bool {
    let is_bare_command = prompt.starts_with('/') && !prompt.contains(char::is_whitespace);
    let words = words(&prompt[..prompt.floor_char_boundary(400)]);
    let telling = words.iter().filter(|word| !is_stop_word(&word.text));
    !is_bare_command && words.len() >= 3 && telling.count() >= 2
}
