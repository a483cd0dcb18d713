//! The turns that still stand in a conversation, by which a rewind is known.
//!
//! It grows with the transcript, so no cursor holds it. Where a reading that began at a cursor knows too
//! little, the transcript is read from its start.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

#[derive(Default)]
pub(super) struct History {
    standing: Vec<Step>,
    /// Hashes of the ids of the records that have been read, each with how many steps stood then.
    records: HashMap<u64, usize>,
    /// The line of the last turn that an earlier reading began, if this one began at its cursor.
    pub resumed_after: Option<u32>,
    pub needs_whole_transcript: bool,
    pub rewound: Vec<String>,
    /// The line of the last rewind.
    pub rewind_line: u32,
}

pub(super) struct Step {
    /// `None` for an exchange that no person began.
    pub key: Option<String>,
    pub previous: Option<String>,
    pub origin: Origin,
}

/// Where a turn joins the conversation.
#[derive(Clone, Default)]
pub(super) struct Origin {
    /// The id of the record before its prompt, or nothing.
    pub parent: String,
    /// Whether a fork has copied it. It stands in the other session, whatever happens in this one.
    pub is_inherited: bool,
}

impl History {
    pub fn note_record(&mut self, id: &str) {
        if !id.is_empty() {
            (self.records).insert(xxh3_64(id.as_bytes()), self.standing.len());
        }
    }

    pub fn has_record(&self, id: &str) -> bool {
        self.records.contains_key(&xxh3_64(id.as_bytes()))
    }

    /// Whether a record has been read. If it may lie before the cursor, the whole transcript is asked for.
    pub fn require_record(&mut self, id: &str) -> bool {
        let is_read = self.has_record(id);
        self.needs_whole_transcript |= self.resumed_after.is_some() && !is_read && !id.is_empty();
        is_read
    }

    /// How many turns a prompt takes back. It does so by having the same parent as an earlier prompt.
    pub fn replaced_by(&mut self, key: &str, parent: &str, line: u32) -> usize {
        if parent.is_empty() {
            return 0;
        }
        let mut steps = self.standing.iter().rev();
        let Some(newer) = steps.position(|step| step.origin.parent == parent) else {
            // An earlier reading would have known if one of its own turns was a rewind.
            if self.resumed_after.is_some_and(|known| line > known) {
                self.require_record(parent);
            }
            return 0;
        };
        let is_repeat = self.rewound.iter().any(|it| it == key)
            || (self.standing.iter()).any(|step| step.key.as_deref() == Some(key));
        if is_repeat { 0 } else { newer + 1 }
    }

    /// How many steps have begun since a record was noted. No id stands for the conversation's start.
    pub fn steps_since(&mut self, id: &str) -> usize {
        if id.is_empty() {
            self.needs_whole_transcript |= self.resumed_after.is_some();
            return self.standing.len();
        }
        self.require_record(id);
        let before = self.records.get(&xxh3_64(id.as_bytes()));
        before.map_or(0, |before| self.standing.len().saturating_sub(*before))
    }

    pub fn push(&mut self, step: Step) {
        self.standing.push(step);
    }

    /// Takes back the last `count` turns, and returns the first of them.
    pub fn take_back(&mut self, count: usize, line: u32) -> Option<Step> {
        if count == 0 {
            return None;
        }
        self.rewind_line = line;
        self.needs_whole_transcript |= self.resumed_after.is_some() && count > self.standing.len();
        let taken = (self.standing).split_off(self.standing.len().saturating_sub(count));
        let own = taken.iter().filter(|step| !step.origin.is_inherited);
        self.rewound.extend(own.filter_map(|step| step.key.clone()));
        taken.into_iter().next()
    }
}
