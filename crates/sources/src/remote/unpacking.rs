//! Makes of an extract what discovery and the archive make of a machine, all of it in memory.

use anyhow::Result;
use foldhash::HashMap;

use super::entry::{Content, SyncedNote, SyncedProject};
use super::extract::{Authored, Extract};
use crate::agents::agent_named;
use crate::archive::{Archive, Batch, Record, Sighting};
use crate::{Layout, NoteText, Place, PlaceRole, Project, Setup, Workplace};
use whydex_text::MASKER_VERSION;
use whydex_text::note::Source;

pub struct Unpacked {
    pub layout: Layout,
    pub notes: Vec<HeldNote>,
    pub archive: Archive,
}

/// A note whose file is on another machine.
pub struct HeldNote {
    pub place: u64,
    pub address: String,
    pub source: Source,
    pub text: NoteText,
}

struct Unpacker<'a> {
    /// Who asked, and so is named as no author.
    user: &'a str,
    layout: Layout,
    notes: Vec<HeldNote>,
    batch: Batch,
    /// By the key of a turn or the id of a session, its first author. No other may add to it.
    claims: HashMap<String, String>,
}

impl Extract {
    pub fn unpack(&mut self, setup: &Setup) -> Result<Unpacked> {
        let mut entries = std::mem::take(&mut self.entries);
        entries.sort_by_key(|it| it.author != self.user);
        let mut unpacker = Unpacker {
            user: &self.user,
            layout: Layout::default(),
            notes: Vec::new(),
            batch: Batch::default(),
            claims: HashMap::default(),
        };
        unpacker.layout.is_extract = true;
        entries.into_iter().for_each(|it| unpacker.add(it));
        Ok(Unpacked {
            archive: Archive::in_memory(setup, &unpacker.batch)?,
            layout: unpacker.layout,
            notes: unpacker.notes,
        })
    }
}

impl Unpacker<'_> {
    fn add(&mut self, Authored { author, entry }: Authored) {
        let Some(project) = entry.projects.first() else {
            return;
        };
        match entry.content {
            Content::Note(note) => self.add_note(&note, &author, project),
            Content::Turn(mut record) if self.claim(&record.turn.key, &author) => {
                (record.sightings).retain(|it| self.claim(&it.session, &author));
                if entry.masker < MASKER_VERSION {
                    record.turn = record.turn.masked("");
                }
                self.add_turn(*record, &author, project);
            }
            Content::Session(session) if self.claim(&session.id, &author) => {
                self.batch.sessions.push(session);
            }
            _ => {}
        }
    }

    fn claim(&mut self, name: &str, author: &str) -> bool {
        let first = self.claims.entry(name.to_owned());
        first.or_insert_with(|| author.to_owned()) == author
    }

    fn add_note(&mut self, note: &SyncedNote, author: &str, project: &SyncedProject) {
        let Some(text) = note.read() else { return };
        let folder = note.folder_address(author);
        let mut place = self.place(&folder, PlaceRole::OtherMemory, author, project);
        place.machine = Some(note.machine_name.clone());
        place.agent = (note.agent.as_deref().and_then(agent_named)).map(|it| it.name());
        self.notes.push(HeldNote {
            place: place.id,
            address: note.address(author),
            source: note.kept_source(),
            text,
        });
        let (positions, places) = (&mut self.layout.place_by_id, &mut self.layout.places);
        positions.entry(place.id).or_insert_with(|| {
            places.push(place);
            places.len() - 1
        });
    }

    /// Each path gets its author in front, so that none is ever looked for on this machine.
    fn add_turn(&mut self, record: Record, author: &str, project: &SyncedProject) {
        let address = |path: &str| format!("{author}@server:{path}");
        let Record {
            mut turn,
            workplace,
            sightings,
        } = record;
        let workplace = Workplace {
            repository: address(&workplace.repository),
            folder: address(&workplace.folder),
            launched_in: address(&workplace.launched_in),
            slug: project.key.clone(),
            ..Workplace::default()
        };
        let files = std::mem::take(&mut turn.work.files).into_iter();
        turn.work.files = files.map(|(path, lines)| (address(&path), lines)).collect();
        let id = workplace.id();
        if !self.layout.workplaces.contains_key(&id) {
            let place = self.place(&workplace.folder, PlaceRole::Conversations, author, project);
            (self.layout.turn_place_by_id).insert(id, self.layout.turn_places.len());
            self.layout.turn_places.push(Place { id, ..place });
            self.layout.workplaces.insert(id, workplace.clone());
        }
        let sighting = |it: Sighting| Sighting {
            transcript: address(&it.transcript),
            ..it
        };
        self.batch.records.push(Record {
            sightings: sightings.into_iter().map(sighting).collect(),
            turn,
            workplace,
        });
    }

    fn place(
        &mut self,
        address: &str,
        role: PlaceRole,
        author: &str,
        project: &SyncedProject,
    ) -> Place {
        let (id, projects) = (project.id(author), &mut self.layout.projects);
        let known = projects.iter().position(|it| it.id == id);
        let at = known.unwrap_or_else(|| {
            projects.push(Project {
                id,
                name: project.name.clone(),
                identity: project.identity.clone(),
                ..Project::default()
            });
            projects.len() - 1
        });
        Place {
            project: at,
            author: (author != self.user).then(|| author.to_owned()),
            ..Place::new(address.into(), format!("{address}{at}").into(), role)
        }
    }
}
