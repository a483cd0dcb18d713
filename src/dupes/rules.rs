//! The things that are compared: topic files whole, and files of many subjects a paragraph at a time.

use foldhash::HashMap;
use rayon::prelude::*;

use super::profile::{Profile, Profiler, Wording};
use super::stance::Stance;
use super::twins::Line;
use crate::catalog::{Catalog, Filter, Loaded, NoteInfo, Selection};
use crate::index::Doc;
use crate::models::{Vector, Vectors};
use crate::note::{Note, Source, blocks};
use crate::text::{Stemmer, one_line, shorten, tokenize};

const STATEMENT_BYTES: usize = 600;
const QUOTED_CHARS: usize = 280;
/// A shorter paragraph is a label or a fragment.
const MIN_PARAGRAPH_WORDS: u32 = 4;

/// One text, with every place in which it stands word for word.
pub(super) struct Rule<'a> {
    pub members: Vec<(Doc, NoteInfo)>,
    /// The line in which it states itself.
    pub quote: String,
    pub line: Line,
    /// Its name, its line and its first paragraph together.
    pub subject: Line,
    pub stance: Stance,
    pub vector: Option<&'a Vector>,
    /// `None` if it stands in several.
    pub project: Option<usize>,
    pub place: u64,
    pub source: Source,
    /// Whether the filter asks for it. An instruction that it does not ask for can still be cited.
    pub is_wanted: bool,
}

impl<'a> Rule<'a> {
    fn new(wording: &Wording<'_>, project: &str, profiler: &mut Profiler) -> (Self, Profile) {
        let quote = [wording.description, wording.statement, wording.name]
            .into_iter()
            .find(|text| !text.is_empty());
        let rule = Self {
            members: Vec::new(),
            quote: quoted(quote.unwrap_or_default()),
            line: Line::new(
                start_of(quote.unwrap_or_default()),
                project,
                &mut profiler.stemmer,
            ),
            subject: Line::new(
                &[
                    wording.name,
                    start_of(wording.description),
                    wording.statement,
                ]
                .join(". "),
                project,
                &mut profiler.stemmer,
            ),
            stance: Stance::of(wording, &mut profiler.stemmer),
            vector: None,
            project: None,
            place: 0,
            source: Source::Memory,
            is_wanted: true,
        };
        (rule, profiler.profile(wording))
    }

    /// A text that is not saved anywhere yet.
    pub fn of_text(text: &str, profiler: &mut Profiler) -> (Self, Profile) {
        Self::new(&wording_of(&Note::parse(text, ""), ""), "", profiler)
    }

    pub fn of_note(
        catalog: &Catalog,
        loaded: &Loaded,
        profiler: &mut Profiler,
    ) -> Vec<(Self, Profile)> {
        let (row, note) = (catalog.snapshot.row(loaded.doc), &loaded.note);
        let mut found = |wording: &Wording<'_>, line| {
            let (rule, profile) = Self::new(wording, &catalog.project(loaded.doc).name, profiler);
            let members = vec![(
                loaded.doc,
                NoteInfo {
                    line,
                    ..catalog.info(loaded)
                },
            )];
            let project = Some(catalog.place(loaded.doc).project);
            (
                Self {
                    members,
                    project,
                    place: row.place,
                    source: row.source,
                    ..rule
                },
                profile,
            )
        };
        if row.source.is_topic() {
            let file_stem = loaded
                .path
                .file_stem()
                .and_then(|stem| stem.to_str())
                .unwrap_or_default();
            return vec![found(&wording_of(note, file_stem), note.line)];
        }
        let is_prose = |text: &&str| {
            !text.trim_start().starts_with(['#', '|', '<']) && !text.trim_start().starts_with("```")
        };
        let paragraphs = blocks(&note.body)
            .into_iter()
            .map(|span| &note.body[span])
            .filter(is_prose);
        paragraphs
            .filter(|text| tokenize(text, |_| {}) >= MIN_PARAGRAPH_WORDS)
            .map(|text| {
                found(
                    &Wording {
                        statement: start_of(text.trim_start_matches(['-', ' '])),
                        body: text,
                        ..Wording::default()
                    },
                    note.line_of(text),
                )
            })
            .collect()
    }
}

pub(super) fn quoted(text: &str) -> String {
    shorten(
        &one_line(&text.trim_start_matches(['>', ' ']).replace("\n>", "\n")),
        QUOTED_CHARS,
    )
    .into_owned()
}

fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(STATEMENT_BYTES)]
}

fn wording_of<'a>(note: &'a Note, file_stem: &'a str) -> Wording<'a> {
    Wording {
        name: &note.name,
        description: note.description.as_deref().unwrap_or_default(),
        file_stem,
        statement: start_of(note.statement().unwrap_or_default()),
        body: &note.body,
    }
}

/// In order of path, so that no result depends on the order of the index.
pub(super) fn collect<'a>(
    catalog: &Catalog,
    filter: &Filter,
    selection: &Selection,
    vectors: Option<&'a Vectors>,
) -> (Vec<Rule<'a>>, Vec<Profile>) {
    let layout = &catalog.layout;
    let visible = Filter {
        agent_in: filter.agent_in.clone(),
        ..Filter::default()
    }
    .select(layout);
    let is_cited = |place: u64| {
        let is_users = layout.place(place).is_some_and(|place| {
            layout.project_of(place).kind == crate::sources::ProjectKind::User
        });
        filter.sources.is_empty()
            && (selection.admits_place(place) || is_users && visible.admits_place(place))
    };
    let is_compared = |row: &crate::index::Row| {
        selection.admits(row)
            || row.is_note() && row.source == Source::Instructions && is_cited(row.place)
    };
    let docs: Vec<Doc> = catalog
        .snapshot
        .rows()
        .filter(|(_, row)| is_compared(row))
        .map(|(doc, _)| doc)
        .collect();
    let read = |docs: &[Doc]| {
        let mut profiler = Profiler::new(if docs.len() > 50 {
            Stemmer::for_many_notes()
        } else {
            Stemmer::new()
        });
        let mut found = Vec::new();
        for loaded in docs.iter().filter_map(|&doc| catalog.load(doc)) {
            let row = catalog.snapshot.row(loaded.doc);
            for (mut rule, profile) in Rule::of_note(catalog, &loaded, &mut profiler) {
                rule.is_wanted = row.source != Source::Instructions || !filter.sources.is_empty();
                rule.vector = vectors
                    .filter(|_| row.source.is_topic())
                    .and_then(|vectors| vectors.note(row.identity));
                found.push((row.source.is_topic().then_some(row.identity), rule, profile));
            }
        }
        found
    };
    let chunk = docs.len().div_ceil(4 * rayon::current_num_threads()).max(1);
    let mut found: Vec<_> = docs.par_chunks(chunk).flat_map_iter(read).collect();
    found.par_sort_unstable_by(|(_, a, _), (_, b, _)| {
        let (a, b) = (&a.members[0].1, &b.members[0].1);
        (a.path.as_os_str(), a.line).cmp(&(b.path.as_os_str(), b.line))
    });

    let (mut rules, mut profiles) = (Vec::<Rule<'a>>::new(), Vec::new());
    let mut by_identity = HashMap::default();
    for (identity, rule, profile) in found {
        let at = identity.map_or(rules.len(), |identity| {
            *by_identity.entry(identity).or_insert(rules.len())
        });
        if let Some(first) = rules.get_mut(at) {
            first.project = first.project.filter(|_| first.project == rule.project);
            first.members.extend(rule.members);
        } else {
            rules.push(rule);
            profiles.push(profile);
        }
    }
    (rules, profiles)
}
