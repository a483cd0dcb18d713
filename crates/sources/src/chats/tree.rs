//! A chat is a tree, since editing a prompt or asking for another answer begins a branch. The branch
//! that the person ended on stands, and the turns of the others are rewound.

use std::iter::successors;

use foldhash::HashMap;
use jiff::Timestamp;

use super::formats::CHATGPT;
use crate::agents::recorder::Recorder;
use crate::agents::session::TitleSource;
use crate::agents::{Session, Turn, is_session_id, scoped_key};

/// How far above a branch the turn before it is looked for.
const MAX_MESSAGES_BEFORE: usize = 100;
const MAX_ID_BYTES: usize = 200;

pub(super) struct Chat {
    pub agent: &'static str,
    pub id: String,
    pub title: String,
    pub began: Timestamp,
    /// The id of the last message that stands, if the export says.
    pub current: String,
    pub messages: Vec<Message>,
}

pub(super) struct Message {
    pub id: String,
    pub parent: String,
    pub time: Option<Timestamp>,
    pub said: Vec<Said>,
}

pub(super) enum Said {
    Prompt(String),
    Answer(String),
    Tool,
}

impl Said {
    /// A prompt may be only a picture or a file, and its answer must still join no other turn.
    pub fn prompt(text: String) -> Self {
        Self::Prompt(if text.trim().is_empty() {
            "[attachment]".into()
        } else {
            text
        })
    }
}

impl Message {
    fn is_prompt(&self) -> bool {
        matches!(self.said.first(), Some(Said::Prompt(_)))
    }
}

impl Chat {
    pub fn has_usable_id(&self) -> bool {
        is_session_id(&self.id) && self.id.len() <= MAX_ID_BYTES
    }

    /// It stands for the transcript, since the export's own path would differ from import to import.
    pub fn address(&self) -> String {
        match self.agent {
            CHATGPT => format!("https://chatgpt.com/c/{}", self.id),
            _ => format!("https://claude.ai/chat/{}", self.id),
        }
    }

    pub fn count_turns(&self) -> usize {
        self.messages.iter().filter(|it| it.is_prompt()).count()
    }

    /// In the order of their times.
    pub fn turns(&self) -> (Vec<Turn>, Vec<Session>) {
        let messages = &self.messages;
        let by_id: HashMap<&str, usize> = (messages.iter().zip(0..))
            .map(|(it, at)| (&*it.id, at))
            .collect();
        let parent = |&at: &usize| by_id.get(&*messages[at].parent).copied();
        let mut by_time = Vec::from_iter(0..messages.len());
        by_time.sort_by_key(|&at| messages[at].time);
        let latest_child: HashMap<usize, usize> = by_time
            .iter()
            .filter_map(|at| Some((parent(at)?, *at)))
            .collect();

        // A damaged export may have a loop, so each message joins one branch only.
        let mut is_taken = vec![false; messages.len()];
        let mut take = |&at: &usize| !std::mem::replace(&mut is_taken[at], true);
        let below = |at: usize| successors(Some(at), |at| latest_child.get(at).copied());
        let latest = || below(*by_time.last()?).take(messages.len()).last();
        let last = by_id.get(&*self.current).copied().or_else(latest);
        let mut standing = Vec::from_iter(successors(last, parent).take_while(&mut take));
        standing.reverse();
        let (mut turns, sessions) = self.record(&standing);

        for &start in by_time.iter().filter(|&&at| messages[at].is_prompt()) {
            let branch = Vec::from_iter(below(start).take_while(&mut take));
            if branch.is_empty() {
                continue;
            }
            // The turn before is read too, since it may have asked for a password.
            let mut before =
                Vec::from_iter(successors(parent(&start), parent).take(MAX_MESSAGES_BEFORE));
            let prompt = before.iter().position(|&at| messages[at].is_prompt());
            before.truncate(prompt.map_or(0, |at| at + 1));
            before.reverse();
            let (rewound, _) = self.record(&[before, branch].concat());
            let own = rewound.into_iter().skip(usize::from(prompt.is_some()));
            turns.extend(own.map(|turn| Turn {
                is_rewound: true,
                ..turn
            }));
        }
        turns.sort_by_key(|turn| turn.time);
        (turns, sessions)
    }

    fn record(&self, branch: &[usize]) -> (Vec<Turn>, Vec<Session>) {
        let mut recorder = Recorder::of(self.agent, self.began);
        recorder.set_session(&self.id);
        for message in branch.iter().map(|&at| &self.messages[at]) {
            recorder.start_line();
            recorder.set_time(&message.time.map(|it| it.to_string()).unwrap_or_default());
            for said in &message.said {
                match said {
                    Said::Prompt(text) => {
                        let turn = recorder.turn(&scoped_key(&message.id, &self.id, ""), text);
                        recorder.begin(turn);
                        // The title is made of the first prompt, and may repeat a secret in it.
                        recorder.set_title(TitleSource::Model, &self.title);
                    }
                    Said::Answer(text) => recorder.say(text),
                    Said::Tool => recorder.use_tool(),
                }
            }
        }
        let (mut turns, sessions) = (recorder.take_finished(), recorder.sessions());
        turns.extend(recorder.take_open_turn());
        (turns.into_iter().map(|seen| seen.turn).collect(), sessions)
    }
}
