//! The things that are compared: topic files whole, and files of many subjects a paragraph at a
//! time.

use std::sync::OnceLock;

use foldhash::HashMap;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::content::{content_words, start_of, subject_words};
use super::group::Member;
use super::judging::{RuleKey, key_of_note};
use super::stance::Stance;
use super::tfidf::TermVector;
use crate::catalog::{Catalog, DocumentInfo, Loaded};
use crate::index::{Doc, Row};
use whydex_models::{Vector, Vectors};
use whydex_sources::ProjectKind;
use whydex_sources::store::kept::fingerprint;
use whydex_text::Document;
use whydex_text::negation::{self, ClauseKind};
use whydex_text::note::{BlockKind, Part, Source, link_key, links, typed_blocks, without_marker};
use whydex_text::{Stemmer, one_line, shorten, tokenize};

/// The rest of a long note is its history, and says little of its rule.
const READ_BYTES: usize = 700;
/// A word of the name or the headline counts as often as this.
const HEAD_WEIGHT: f32 = 3.0;
const QUOTED_CHARS: usize = 280;
/// A shorter paragraph is a label or a fragment.
const MIN_PARAGRAPH_WORDS: u32 = 4;
/// A longer note has something of its own to say, whatever its name.
const MAX_STUB_BYTES: usize = 400;
/// How many whole notes are in memory at once.
const NOTES_HELD: usize = 4096;

/// One text, with every place in which it stands word for word.
pub(super) struct Rule<'a> {
    pub copies: Vec<Member>,
    pub name: String,
    /// The line in which it states itself: its description, or else its first paragraph.
    pub headline: String,
    /// Its first paragraph, unless that is the headline.
    pub statement: String,
    /// The words of its name, its headline and the start of its body, without the reason.
    pub words: TermVector,
    /// A hash of the headline without the sign of its main clause, and whether that is negated.
    plain_order: Option<(u64, bool)>,
    pub vector: Option<&'a Vector>,
    /// `None` for a text that is not saved, or that is saved in several places.
    pub origin: Option<RuleOrigin>,
    /// Whether it only tells where its text went, as a note named "Merged into other.md" does.
    pub is_stub: bool,
    /// For a paragraph of a longer file, the keys of the notes that it links to.
    cited: Vec<String>,
    stance: OnceLock<Stance>,
}

#[derive(Clone, Copy)]
pub(super) struct RuleOrigin {
    pub file: u64,
    pub place: u64,
    pub project: usize,
    pub source: Source,
}

impl<'a> Rule<'a> {
    /// `name` is empty for a text that has none of its own.
    pub fn new(name: &str, note: &Document, stemmer: &mut Stemmer) -> Self {
        let spaced_name = name.replace(['-', '_'], " ");
        let statement = note.statement().unwrap_or_default();
        let description = note.description.as_deref().unwrap_or_default();
        let (headline, rest) = match (description, statement) {
            ("", "") => (spaced_name.as_str(), ""),
            ("", _) => (statement, ""),
            _ => (description, statement),
        };
        let headline = start_of(headline, READ_BYTES);
        // Different rules give the same reason, and one rule is given different reasons.
        let body = match (note.reason(), note.how_to_apply()) {
            (None, None) => &note.body,
            (_, how) => &[statement, how.unwrap_or_default()].join("\n"),
        };

        let mut words = TermVector::default();
        content_words(&spaced_name, |word, _| {
            // Names are often made of the note's type and its subject.
            if note.kind.as_deref() != Some(word) {
                words.count(stemmer.stem(word), HEAD_WEIGHT);
            }
        });
        let clauses = negation::clauses(headline);
        let mut subject = 0;
        for clause in &clauses {
            subject_words(headline, clause, |word, _| {
                let stem = stemmer.stem(word);
                words.count(stem, HEAD_WEIGHT);
                subject = xxh3_64_with_seed(stem.as_bytes(), subject);
            });
            // "Never deploy before noon" is no negation of "deploy after noon".
            if clause.kind != ClauseKind::Main {
                let opening = whydex_text::words(&headline[clause.span.clone()]);
                let opening = opening.first().map_or("", |word| &word.text);
                subject = xxh3_64_with_seed(opening.as_bytes(), subject);
            }
        }
        let main = clauses.iter().position(|it| it.kind == ClauseKind::Main);
        let plain_order = main.filter(|_| subject != 0).map(|main| {
            // The sign of an exception only mirrors that of the clause before it.
            let rest = clauses.iter().enumerate().filter(|(at, _)| *at != main);
            let signs = rest.map(|(_, it)| it.is_negated && it.kind != ClauseKind::Exception);
            let signs = Vec::from_iter(signs.map(u8::from));
            (xxh3_64_with_seed(&signs, subject), clauses[main].is_negated)
        });
        content_words(start_of(body, READ_BYTES), |word, _| {
            words.count(stemmer.stem(word), 1.0);
        });
        Self {
            copies: Vec::new(),
            headline: headline.to_owned(),
            statement: start_of(rest, READ_BYTES).to_owned(),
            name: spaced_name,
            words,
            plain_order,
            vector: None,
            origin: None,
            is_stub: false,
            cited: Vec::new(),
            stance: OnceLock::new(),
        }
    }

    /// The rules of a topic file, or of one section of any other.
    pub fn all_in(
        catalog: &Catalog,
        loaded: &Loaded,
        vectors: Option<&'a Vectors>,
        stemmer: &mut Stemmer,
    ) -> Vec<Self> {
        let (row, note) = (catalog.snapshot.row(loaded.doc), &loaded.document);
        let saved = |mut rule: Self, line: u32, text: &[&str], key: RuleKey| {
            let path = loaded.path.to_string_lossy();
            let member = Member {
                note: DocumentInfo {
                    line,
                    ..catalog.info(loaded)
                },
                // A paragraph such as "**How to apply:** …" has no headline.
                quote: match &*rule.headline {
                    "" => quoted(text.last().unwrap_or(&"")),
                    headline => quoted(headline),
                },
                fingerprint: fingerprint(&[&[&*path], text].concat()),
                camp: None,
                is_everywhere: catalog.project(loaded.doc).kind == ProjectKind::User,
                is_changeable: row.source.is_memory_note()
                    && catalog.place(loaded.doc).agent.is_none(),
                key,
                doc: loaded.doc,
            };
            rule.copies = vec![member];
            rule.origin = Some(RuleOrigin {
                file: row.id,
                place: row.place,
                project: catalog.place(loaded.doc).project,
                source: row.source,
            });
            rule
        };
        if row.source.holds_one_subject() {
            let mut rule = Self::new(&note.name, note, stemmer);
            rule.vector = vectors.and_then(|vectors| vectors.rule(row.identity));
            rule.is_stub = note.body.len() <= MAX_STUB_BYTES && Catalog::is_stub(note);
            let description = note.description.as_deref().unwrap_or_default();
            let text = [&note.name, description, &note.body];
            return vec![saved(rule, note.line, &text, key_of_note(note))];
        }
        let rule_of = |text: &str| {
            let paragraph = Document {
                body: without_marker(text).to_owned(),
                ..Document::default()
            };
            let mut rule = Self::new("", &paragraph, stemmer);
            if text.contains(".md") || text.contains("[[") {
                let links = links(&paragraph.body).into_iter();
                rule.cited = links.map(|link| link_key(&link.target)).collect();
            }
            let key = xxh3_64_with_seed(paragraph.body.as_bytes(), 0);
            saved(rule, note.line_of(text), &[&paragraph.body], key)
        };
        paragraphs(note).into_iter().map(rule_of).collect()
    }

    /// Only a rule that is saved has one.
    pub fn key(&self) -> RuleKey {
        self.copies[0].key
    }

    /// Whether this is a paragraph that links to the note `other`, and so shares its name's words.
    pub fn cites(&self, other: &Self) -> bool {
        let is_cited = |copy: &Member| {
            let note = &copy.note;
            let file = note.path.file_name().unwrap_or_default().to_string_lossy();
            note.source.holds_one_subject()
                && [&*file, &note.name]
                    .iter()
                    .any(|name| self.cited.contains(&link_key(name)))
        };
        !self.cited.is_empty() && other.copies.iter().any(is_cited)
    }

    /// Whether both have the same name, headline and first paragraph.
    pub fn is_worded_as(&self, other: &Self) -> bool {
        (&self.name, &self.headline, &self.statement)
            == (&other.name, &other.headline, &other.statement)
    }

    /// Whether the headlines differ by a negation alone. That decides, unless both notes ban the thing,
    /// as one headed "Deferring fixes" may.
    pub fn is_negation_of(&self, other: &Self) -> bool {
        let both = self.plain_order.zip(other.plain_order);
        both.is_some_and(|((ours, is_ban), theirs)| theirs == (ours, !is_ban))
            && !self.stance().shares_a_ban_with(other.stance())
    }

    /// Read on first use, since few rules are ever alike enough to need it.
    pub fn stance(&self) -> &Stance {
        self.stance
            .get_or_init(|| Stance::new(&self.name, &self.headline, &self.statement))
    }
}

/// The paragraphs and list items of a section that may state a rule. A reason states none.
fn paragraphs(section: &Document) -> Vec<&str> {
    let parts = section.labelled_parts();
    let is_in_reason = |end: usize| {
        parts
            .iter()
            .any(|(part, span)| *part == Part::Why && span.start < end && end <= span.end)
    };
    let mut paragraphs = Vec::new();
    for block in typed_blocks(&section.body) {
        let text = &section.body[block.span.clone()];
        let is_prose = matches!(block.kind, BlockKind::Paragraph | BlockKind::Item);
        let is_only_reason = is_in_reason(block.span.end) && !states_before_reason(text);
        if is_prose && !is_only_reason && tokenize(text, |_| {}) >= MIN_PARAGRAPH_WORDS {
            paragraphs.push(text);
        }
    }
    paragraphs
}

/// Whether a paragraph is of the form "Use pnpm. **Why:** ...".
fn states_before_reason(paragraph: &str) -> bool {
    let note = Document::parse(paragraph, "");
    note.reason().is_some() && note.statement().is_some()
}

/// Whether a document is the user's own, such as ~/.claude/CLAUDE.md, and neither one project's nor
/// another agent's.
pub(super) fn is_users(catalog: &Catalog, row: &Row) -> bool {
    let place = catalog.layout.place(row.place);
    place.is_some_and(|place| {
        let is_users = catalog.layout.project_of(place).kind == ProjectKind::User;
        is_users && place.agent.is_none() && place.machine.is_none()
    })
}

pub(super) fn quoted(text: &str) -> String {
    let unquoted = text.trim_start_matches(['>', ' ']).replace("\n>", "\n");
    shorten(&one_line(&unquoted), QUOTED_CHARS).into_owned()
}

/// The rules of every file whose row is `admitted`, in order of path, so that no result depends on
/// the order of the index.
pub(super) fn collect<'a>(
    catalog: &Catalog,
    vectors: Option<&'a Vectors>,
    admitted: impl Fn(&Row) -> bool,
) -> Vec<Rule<'a>> {
    let rows = catalog.snapshot.rows();
    let docs: Vec<Doc> = rows
        .filter(|(_, row)| row.is_searchable() && row.source.steers_agents() && admitted(row))
        .map(|(doc, _)| doc)
        .filter(|&doc| !catalog.is_mirrored(doc))
        .collect();
    let read = |stemmer: &mut Stemmer, loaded: Loaded| -> Vec<Rule<'a>> {
        Rule::all_in(catalog, &loaded, vectors, stemmer)
    };
    let mut found: Vec<Rule<'a>> = Vec::new();
    for batch in docs.chunks(NOTES_HELD) {
        let loaded: Vec<Loaded> = catalog.load_all(batch).into_iter().flatten().collect();
        let rules = loaded
            .into_par_iter()
            .with_min_len(512)
            .map_init(Stemmer::for_many_notes, read);
        found.par_extend(rules.flatten_iter());
    }
    found.par_sort_by(|a, b| {
        let (a, b) = (&a.copies[0].note, &b.copies[0].note);
        (a.path.as_os_str(), a.line).cmp(&(b.path.as_os_str(), b.line))
    });
    join_identical(catalog, found)
}

fn join_identical<'a>(catalog: &Catalog, found: Vec<Rule<'a>>) -> Vec<Rule<'a>> {
    let mut rules: Vec<Rule<'a>> = Vec::with_capacity(found.len());
    let mut by_identity = HashMap::default();
    for rule in found {
        let row = catalog.snapshot.row(rule.copies[0].doc);
        let at = if row.source.holds_one_subject() {
            *by_identity.entry(row.identity).or_insert(rules.len())
        } else {
            rules.len()
        };
        match rules.get_mut(at) {
            Some(first) => {
                let project = rule.origin.map(|origin| origin.project);
                first.origin = first.origin.filter(|own| Some(own.project) == project);
                first.copies.extend(rule.copies);
            }
            None => rules.push(rule),
        }
    }
    rules
}
