//! What to do about a group. No advice loses an instruction: `merge` keeps every sentence, and
//! `forget` is advised only where what remains says all that the note says, and loads wherever the
//! note did.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::covering::{covers, says_it_all};
use super::doubt;
use super::graph::ShownGroup;
use super::group::{Action, Advice, Member, Relation, can_hold_apart};
use super::judging::Verdicts;
use super::listed::listed;
use super::promotion::{Promoter, Promotion};
use crate::catalog::{Catalog, Loaded, Suggestion};
use crate::index::Doc;
use whydex_sources::agents::{ClaudeCode, LoadedFiles};
use whydex_sources::{Place, ProjectKind};
use whydex_text::Document;
use whydex_text::note::Source;
use whydex_text::sentences::SaidSentences;

pub(super) struct Adviser<'a> {
    catalog: &'a Catalog,
    promoter: Promoter<'a>,
    listed: HashSet<Doc>,
    /// By id, what each instruction file says, or `None` if it names the paths that it loads for.
    instructions: HashMap<u64, Option<SaidSentences>>,
    /// By project, what Claude Code loads there.
    loaded: RefCell<HashMap<usize, LoadedFiles>>,
}

pub(super) struct Counsel {
    pub advice: Advice,
    pub suggestions: Vec<Suggestion>,
    pub undrafted: Vec<Doc>,
}

/// One way to resolve a group.
struct Remedy {
    action: Action,
    why: &'static str,
    suggestion: Suggestion,
    /// Why keeping the group is the better advice, if it is.
    doubt: Option<&'static str>,
}

impl<'a> Adviser<'a> {
    /// `members` are those of all the groups that it will be asked about.
    pub fn new<'m>(
        catalog: &'a Catalog,
        verdicts: &'a Verdicts,
        members: impl Iterator<Item = &'m Member> + Clone,
    ) -> Self {
        let mut instructions = HashMap::default();
        for member in members.clone() {
            if member.note.source == Source::Instructions {
                instructions
                    .entry(catalog.snapshot.row(member.doc).id)
                    .or_insert_with(|| always_loaded(catalog, member.doc));
            }
        }
        Self {
            catalog,
            promoter: Promoter::new(catalog, verdicts),
            listed: listed(catalog, members),
            instructions,
            loaded: RefCell::default(),
        }
    }

    pub fn advise(&mut self, group: &ShownGroup) -> Counsel {
        let (remedies, otherwise, undrafted) = match group.relation {
            Relation::Conflict => (Vec::new(), on_conflict(&group.copies), Vec::new()),
            _ => self.on_duplicates(group),
        };
        let otherwise = remedies
            .iter()
            .find_map(|remedy| remedy.doubt)
            .unwrap_or(otherwise);
        let (sure, doubtful): (Vec<Remedy>, Vec<Remedy>) = remedies
            .into_iter()
            .partition(|remedy| remedy.doubt.is_none());
        let advice = Advice {
            action: sure.first().map_or(Action::Review, |remedy| remedy.action),
            advice: sure
                .first()
                .map_or(otherwise, |remedy| remedy.why)
                .to_owned(),
            command: sure.first().map(|remedy| remedy.suggestion.command()),
        };
        let mut suggestions: Vec<Suggestion> =
            sure.into_iter().map(|remedy| remedy.suggestion).collect();
        suggestions.push(Suggestion::Keep {
            key: group.key.clone(),
        });
        suggestions.extend(doubtful.into_iter().map(|remedy| remedy.suggestion));
        Counsel {
            advice,
            suggestions,
            undrafted,
        }
    }

    /// The remedies, best first, what to say if there are none, and the notes that await a draft.
    fn on_duplicates(&mut self, group: &ShownGroup) -> (Vec<Remedy>, &'static str, Vec<Doc>) {
        let (notes, others): (Vec<&Member>, Vec<&Member>) = group
            .copies
            .iter()
            // Another agent needs its own copy, and that is not ours to change.
            .filter(|member| self.catalog.place(member.doc).agent.is_none())
            .partition(|member| member.note.source.is_memory_note());
        // Collaborators have none of the user's other notes and rules.
        let (shared, notes): (Vec<&Member>, Vec<&Member>) =
            (notes.into_iter()).partition(|note| self.catalog.is_team_memory(note.doc));
        let (mut covered, mut uninstructed) = (Vec::new(), Vec::new());
        let mut otherwise = "No copy loads wherever the others do. If each is needed, keep them.";
        for note in &notes {
            let loading: Vec<&SaidSentences> = others
                .iter()
                .filter_map(|other| self.loading_with(other.doc, note.doc))
                .collect();
            if loading.is_empty() {
                uninstructed.push(*note);
            } else if let Some(loaded) = self.catalog.load_file(note.doc)
                && loading.iter().any(|text| covers(text, &loaded.document))
            {
                covered.push(note.doc);
            } else {
                otherwise =
                    "An instruction file says part of this. Move the rest there, or keep both.";
            }
        }

        let mut remedies = Vec::new();
        if !covered.is_empty() {
            remedies.push(Remedy {
                action: Action::Drop,
                why: "An instruction file that always loads there says all that the note says.",
                suggestion: Suggestion::Forget {
                    notes: self.ids(&covered),
                },
                doubt: None,
            });
        }
        let (promotion, undrafted) = self.promoter.consider(group, uninstructed).unzip();
        let promote = |docs: &[Doc], why, doubt| Remedy {
            action: Action::Promote,
            why,
            suggestion: Suggestion::Promote {
                notes: self.ids(docs),
            },
            doubt,
        };
        match promotion {
            Some(Promotion::Drafted(docs)) => {
                let why = "Promote the judge's draft to a user rule, which every project loads.";
                remedies.push(promote(&docs, why, None));
            }
            Some(Promotion::AsWritten(docs)) => {
                let why = "Promote it to a user rule, which every project loads.";
                let doubt = doubt::about_promoting(self.catalog, group, &docs);
                remedies.push(promote(&docs, why, doubt));
            }
            Some(Promotion::NotAdvised(reason)) => otherwise = reason,
            None => {}
        }
        let mut folders = BTreeMap::<_, Vec<&Member>>::new();
        for note in notes.into_iter().chain(shared) {
            let folder = (
                &self.catalog.place(note.doc).path,
                self.catalog.is_team_memory(note.doc),
            );
            folders.entry(folder).or_default().push(note);
        }
        let crowded = folders.values().filter(|notes| notes.len() > 1);
        remedies.extend(crowded.map(|notes| self.within_folder(group, notes)));
        (remedies, otherwise, undrafted.unwrap_or_default())
    }

    /// What an instruction file says, if it loads wherever `note` does. A subagent's memory reaches
    /// an agent that instruction files may not.
    fn loading_with(&self, instruction: Doc, note: Doc) -> Option<&SaidSentences> {
        let catalog = self.catalog;
        let owner = catalog.project(instruction);
        let is_everywhere =
            owner.kind == ProjectKind::User && owner.claude_dir == catalog.project(note).claude_dir;
        let is_own = catalog.place(instruction).project == catalog.place(note).project;
        let said = self
            .instructions
            .get(&catalog.snapshot.row(instruction).id)?
            .as_ref()?;
        let is_main_memory = catalog.snapshot.row(note).source == Source::Memory;
        (is_main_memory && (is_everywhere || is_own) && self.claude_loads(instruction, note))
            .then_some(said)
    }

    /// The file may be only another agent's, or be switched off in the note's project alone.
    fn claude_loads(&self, instruction: Doc, note: Doc) -> bool {
        let (catalog, project) = (self.catalog, self.catalog.project(note));
        // A bare repository's instructions are in one of its worktrees.
        let of_project = |place: &&Place| place.project == catalog.place(note).project;
        let look = || {
            let own = catalog.layout.places.iter().filter(of_project);
            let mut at_top = own.filter(|place| place.launched_in.is_none());
            let top = at_top.find_map(|place| place.instructs.as_deref());
            let folder = top.or(project.repository.path());
            catalog.layout.loaded_by(&ClaudeCode, folder, project)
        };
        let mut loaded = self.loaded.borrow_mut();
        let loaded = loaded
            .entry(catalog.place(note).project)
            .or_insert_with(look);
        let path = catalog.snapshot.path(instruction);
        path.is_ok_and(|path| loaded.always_loads(path.as_ref()))
    }

    /// The note that stays is the one that MEMORY.md lists. Failing that it is the original of a
    /// sync tool's copy, whose file name begins with the original's, and then the newest.
    fn within_folder(&self, group: &ShownGroup, notes: &[&Member]) -> Remedy {
        let file_stem = |note: &Member| {
            let stem = note.note.path.file_stem().unwrap_or_default();
            stem.to_string_lossy().into_owned()
        };
        let stems: HashSet<String> = notes.iter().map(|note| file_stem(note)).collect();
        let mut notes = notes.to_vec();
        notes.sort_by_cached_key(|note| {
            let stem = file_stem(note);
            let is_copy = stem
                .char_indices()
                .any(|(at, _)| stems.contains(&stem[..at]));
            (Reverse(self.listed.contains(&note.doc)), is_copy)
        });
        let docs: Vec<Doc> = notes.iter().map(|note| note.doc).collect();
        if self.first_covers_the_rest(&docs) {
            Remedy {
                action: Action::Merge,
                why: "The note that stays says all that the others in its folder say.",
                suggestion: Suggestion::Forget {
                    notes: self.ids(&docs[1..]),
                },
                doubt: None,
            }
        } else {
            Remedy {
                action: Action::Merge,
                why: "Merge them into one note, which keeps every sentence of each.",
                suggestion: Suggestion::Merge {
                    notes: self.ids(&docs),
                },
                doubt: doubt::about_merging(self.catalog, group, &docs),
            }
        }
    }

    fn first_covers_the_rest(&self, docs: &[Doc]) -> bool {
        let notes = docs.iter().map(|&doc| self.catalog.load_file(doc));
        notes.collect::<Option<Vec<Loaded>>>().is_some_and(|notes| {
            let is_pinned = |note: &Loaded| has_key(&note.document, "pinned");
            let loses_pin = !is_pinned(&notes[0]) && notes.iter().any(is_pinned);
            says_it_all(&notes[0], &notes) && !loses_pin
        })
    }

    fn ids(&self, docs: &[Doc]) -> Vec<String> {
        docs.iter().map(|&doc| self.catalog.id(doc)).collect()
    }
}

fn on_conflict(members: &[Member]) -> &'static str {
    if can_hold_apart(members) {
        "Projects may differ on purpose. If these should not, `whydex tidy` asks which holds."
    } else {
        "They steer one project both ways. `whydex tidy` asks which holds."
    }
}

/// A rule with `paths:` loads only beside the files that it names.
fn always_loaded(catalog: &Catalog, instruction: Doc) -> Option<SaidSentences> {
    let file = catalog.load_file(instruction)?;
    let is_conditional = has_key(&file.document, "paths");
    // Only the body of an instruction file loads.
    (!is_conditional).then(|| SaidSentences::of([&*file.document.body]))
}

fn has_key(note: &Document, wanted: &str) -> bool {
    let mut keys = note.extra.lines().filter_map(|line| line.split_once(':'));
    keys.any(|(key, _)| key.trim().eq_ignore_ascii_case(wanted))
}
