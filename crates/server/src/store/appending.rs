//! Adds one owner's entries to the log. Doing so again changes nothing, so a lost reply needs no care.

use anyhow::Result;
use foldhash::HashMap;

use super::facts::Fact;
use super::log::{add_revision, last_revision};
use super::places::Place;
use super::shares::{all_shares, end_share};
use crate::database::{Sql, Value, insert, listed, placeholders};
use whydex_core::catalog::session_number;
use whydex_core::decisions::marks_a_decision;
use whydex_core::index::{Searchable, document_id};
use whydex_sources::remote::{Content, Entry, SyncedMark, SyncedNote};
use whydex_text::sha256;

/// An entry as it is in the log, or is about to be.
struct Slot {
    number: Option<i64>,
    /// The machine that has all of it.
    machine: String,
    entry: Option<Entry>,
}

struct Appender<'a, 's> {
    sql: Sql<'s>,
    owner: &'a str,
    /// The last one that was given out.
    sequence: i64,
    places: Vec<Place>,
}

/// Returns what was taken back, or edited away.
pub(super) fn append(
    sql: Sql<'_>,
    owner: &str,
    machine: &str,
    entries: Vec<Entry>,
) -> Result<Vec<Fact>> {
    let before = last_revision(sql)?.sequence;
    let mut appender = Appender {
        places: Place::owned_by(sql, owner)?,
        sequence: before,
        owner,
        sql,
    };
    for entry in &entries {
        if let Content::Mark(mark) = &entry.content {
            appender.set_mark(&entry.id(), mark)?;
        }
    }
    let marks = marks_of(appender.sql, owner)?;
    let is_open =
        |it: &Entry| !(it.projects.iter()).any(|it| marks.iter().any(|mark| mark.covers(it)));
    let entries = Vec::from_iter(entries.into_iter().filter(is_open).map(|it| (it.id(), it)));
    let mut slots = appender.slots(entries.iter().map(|(id, _)| id))?;
    let (mut changed, mut taken_back, mut edited) = (Vec::new(), Vec::new(), Vec::new());
    for (id, entry) in entries {
        let slot = slots.entry(id.clone()).or_insert(Slot::EMPTY);
        let old_text = slot.text_digest();
        if slot.take_in(entry, machine) {
            let new_text = slot.text_digest();
            let replaced = old_text.filter(|old| new_text.is_some_and(|new| new != *old));
            edited.extend(replaced.map(|old| (id.clone(), old)));
            match &slot.entry {
                Some(entry) if takes_back(entry) => taken_back.push(entry.clone()),
                Some(Entry {
                    content: Content::Note(note),
                    ..
                }) if note.text.is_none() => {
                    taken_back.push(Entry::new(Vec::new(), Content::Removed(id.clone())))
                }
                _ => {}
            }
            changed.push(id);
        }
    }
    appender.write(
        changed
            .into_iter()
            .filter_map(|id| slots.remove_entry(&id))
            .collect(),
    )?;
    if appender.sequence > before {
        add_revision(appender.sql, appender.sequence)?;
    }
    let taken_back = (!taken_back.is_empty()).then(|| Fact::TakenBack {
        owner: owner.into(),
        machine: machine.into(),
        entries: taken_back,
    });
    let edited = (!edited.is_empty()).then(|| Fact::Edited {
        owner: owner.into(),
        notes: edited,
    });
    Ok(taken_back.into_iter().chain(edited).collect())
}

/// Drops each of the `notes` that still has the text with that digest. Its machine sends the new one.
pub(super) fn drop_outdated(sql: Sql<'_>, owner: &str, notes: &[(String, String)]) -> Result<()> {
    let mut appender = Appender {
        places: Vec::new(),
        sequence: last_revision(sql)?.sequence,
        owner,
        sql,
    };
    let slots = appender.slots(notes.iter().map(|(id, _)| id))?;
    let outdated = notes.iter().filter_map(|(id, digest)| {
        let slot = slots.get(id)?;
        slot.number
            .filter(|_| slot.text_digest().as_ref() == Some(digest))
    });
    if appender.blank(
        &format!("number IN ({})", listed(outdated)),
        "CAST(NULL AS TEXT)",
    )? > 0
    {
        add_revision(appender.sql, appender.sequence)?;
    }
    Ok(())
}

pub(super) fn takes_back(entry: &Entry) -> bool {
    matches!(
        entry.content,
        Content::Forgotten(_) | Content::Mark(_) | Content::Removed(_)
    )
}

pub(super) fn marks_of(sql: Sql<'_>, owner: &str) -> Result<Vec<SyncedMark>> {
    let rows = sql.query("SELECT mark FROM marks WHERE owner = ?1", &[owner.into()])?;
    rows.iter().map(|row| row.json(0)).collect()
}

impl Slot {
    const EMPTY: Self = Self {
        number: None,
        machine: String::new(),
        entry: None,
    };

    /// That of a note's text.
    fn text_digest(&self) -> Option<String> {
        match &self.entry.as_ref()?.content {
            Content::Note(note) => note.text.as_deref().map(sha256),
            _ => None,
        }
    }

    /// Returns whether that has changed it.
    fn take_in(&mut self, mut new: Entry, machine: &str) -> bool {
        let mut has_all = machine;
        if let Some(known) = &self.entry {
            match (&known.content, &mut new.content) {
                (Content::Forgotten(_), _) => return false,
                (Content::Turn(known_turn), Content::Turn(turn)) => {
                    let joined = known_turn.joined(turn);
                    if joined.turn != turn.turn {
                        (has_all, new.masker) = ("", new.masker.min(known.masker));
                    }
                    **turn = joined;
                    // Another machine may know of a project that the turn worked in, and this one not.
                    for project in known.projects.iter().filter(|_| self.machine != machine) {
                        if new.projects.iter().all(|it| it.key != project.key) {
                            new.projects.push(project.clone());
                            has_all = "";
                        }
                    }
                }
                _ => {}
            }
            if *known == new {
                return false;
            }
        }
        (self.entry, self.machine) = (Some(new), has_all.to_owned());
        true
    }
}

impl Appender<'_, '_> {
    fn slots<'a>(
        &mut self,
        ids: impl Iterator<Item = &'a String>,
    ) -> Result<HashMap<String, Slot>> {
        let parameters =
            Vec::from_iter([self.owner.into()].into_iter().chain(ids.map(Value::from)));
        let mut slots = HashMap::default();
        if let count @ 1.. = parameters.len() - 1 {
            let ids = placeholders(2, count);
            // The `||` keeps a planner from reading all of a new owner's records, whom it takes to have few.
            let select = format!(
                "SELECT id, number, machine, entry, place FROM records WHERE owner || '' = ?1 AND id IN ({ids})"
            );
            for row in self.sql.query(&select, &parameters)? {
                // A note that was kept through a withdrawal needs a place again.
                let is_hidden = row.text(0).starts_with("note:") && row.maybe_number(4).is_none();
                let entry: Option<Entry> = row.maybe_text(3).map(|_| row.json(3)).transpose()?;
                let slot = Slot {
                    number: Some(row.number(1)),
                    machine: row.text(2).into(),
                    entry: entry.filter(|it| !is_hidden || takes_back(it)),
                };
                slots.insert(row.text(0).to_owned(), slot);
            }
        }
        Ok(slots)
    }

    fn write(&mut self, slots: Vec<(String, Slot)>) -> Result<()> {
        let replaced = listed(slots.iter().filter_map(|(_, slot)| slot.number));
        for table in ["records", "sightings"] {
            (self.sql).script(&format!("DELETE FROM {table} WHERE number IN ({replaced})"))?;
        }
        let (mut records, mut sightings) = (Vec::new(), Vec::new());
        for (id, slot) in slots {
            let Some(entry) = slot.entry else { continue };
            self.sequence += 1;
            let (number, json) = (
                slot.number.unwrap_or(self.sequence),
                serde_json::to_string(&entry)?,
            );
            let [document, previous, time, agent, is_decision] = facts_of(&entry, self.owner);
            records.push([
                number.into(),
                self.sequence.into(),
                self.owner.into(),
                (&id).into(),
                (&slot.machine).into(),
                Value::Number(self.place_of(&entry)?),
                document,
                previous,
                time,
                agent,
                is_decision,
                (json.len() as i64).into(),
                Value::Text(Some(json)),
            ]);
            sightings.extend(
                sessions_of(&entry)
                    .into_iter()
                    .map(|it| [number.into(), it.into()]),
            );
        }
        insert(self.sql, "records", records)?;
        insert(self.sql, "sightings", sightings)
    }

    fn place_of(&mut self, entry: &Entry) -> Result<Option<i64>> {
        let holds_turns = match entry.content {
            Content::Turn(_) | Content::Session(_) => true,
            Content::Note(_) => false,
            Content::Forgotten(_) | Content::Mark(_) | Content::Removed(_) => return Ok(None),
        };
        let is_it = |it: &&Place| it.holds_turns == holds_turns && it.projects == entry.projects;
        if let Some(known) = self.places.iter().find(is_it) {
            return Ok(Some(known.id));
        }
        self.places.push(Place::add(
            self.sql,
            self.sequence,
            self.owner,
            holds_turns,
            &entry.projects,
        )?);
        Ok(self.places.last().map(|it| it.id))
    }

    fn set_mark(&mut self, id: &str, mark: &SyncedMark) -> Result<()> {
        let delete = "DELETE FROM marks WHERE owner = ?1 AND id = ?2";
        self.sql.query(delete, &[self.owner.into(), id.into()])?;
        if mark.is_lifted {
            return Ok(());
        }
        insert(
            self.sql,
            "marks",
            vec![[self.owner.into(), id.into(), Value::json(mark)]],
        )?;
        for share in all_shares(self.sql)? {
            if share.owner == self.owner && mark.covers(&share.project) {
                end_share(self.sql, self.owner, &share.project.key)?;
            }
        }
        let is_covered = |place: &mut Place| place.projects.iter().any(|it| mark.covers(it));
        let withdrawn = listed(self.places.extract_if(.., is_covered).map(|it| it.id));
        self.sql
            .script(&format!("DELETE FROM places WHERE id IN ({withdrawn})"))?;
        // No machine may have a remembered note yet. It stays for them to fetch, and is in no answer.
        let is_remembered = format!("entry LIKE '%\"machine\":\"{}\"%'", SyncedNote::REMEMBERED);
        let kept = format!("CASE WHEN id LIKE 'note:%' AND {is_remembered} THEN entry END");
        self.blank(&format!("place IN ({withdrawn})"), &kept)
            .map(drop)
    }

    /// Each record stays as a blank with a new sequence number, by which the index learns to drop it.
    /// `entry` is the SQL for what is left of it. Returns how many there were.
    fn blank(&mut self, condition: &str, entry: &str) -> Result<i64> {
        let records = format!("FROM records WHERE {condition}");
        let count = self.sql.query(&format!("SELECT count(*) {records}"), &[])?[0].number(0);
        self.sql.script(&format!(
            "DELETE FROM sightings WHERE number IN (SELECT number {records});
             UPDATE records SET sequence = {} + blank.nth, place = NULL, document = NULL, previous = NULL,
                 time = NULL, agent = NULL, marks_a_decision = NULL, bytes = coalesce(length({entry}), 0), entry = {entry}
             FROM (SELECT number, row_number() OVER (ORDER BY number) AS nth {records}) AS blank
             WHERE records.number = blank.number",
            self.sequence
        ))?;
        self.sequence += count;
        Ok(count)
    }
}

/// The columns from `document` to `marks_a_decision`.
fn facts_of(entry: &Entry, owner: &str) -> [Value; 5] {
    let id = |name: &str| Some(document_id(name).cast_signed());
    let (document, previous, time, agent, is_decision) = match &entry.content {
        Content::Turn(record) => {
            let (turn, previous) = (&record.turn, record.turn.previous.as_deref());
            let is_decision = Some(marks_a_decision(turn).into());
            (
                id(&turn.key),
                previous.and_then(id),
                Some(turn.time),
                Some(turn.agent.clone()),
                is_decision,
            )
        }
        Content::Note(note) if let Some(it) = Searchable::of(entry) => (
            id(&note.address(owner)),
            None,
            it.document.modified,
            Some(it.agent),
            Some(1),
        ),
        _ => Default::default(),
    };
    [
        Value::Number(document),
        Value::Number(previous),
        Value::Number(time.map(|it| it.as_second())),
        Value::Text(agent),
        Value::Number(is_decision),
    ]
}

fn sessions_of(entry: &Entry) -> std::collections::BTreeSet<i64> {
    let number = |id: &str| session_number(id).cast_signed();
    match &entry.content {
        Content::Turn(record) => record
            .sightings
            .iter()
            .map(|it| number(&it.session))
            .collect(),
        Content::Session(session) => [number(&session.id)].into(),
        _ => Default::default(),
    }
}
