//! The signals that a score is the weighted sum of. Each has a weight of the same name in the
//! `ranking` sections of `weights.toml`, and none is negative.

use std::cell::OnceCell;

use super::concept::Concept;
use super::load::folded;
use super::matches::{Match, Matches, densest, matched_idf};
use super::retrieve::Candidate;
use super::understand::Understood;
use whydex_text::{Document, Folded, Literal, TokenRole, is_stop_word, lexicon, tokenize};

const PASSAGE_WORDS: u32 = 20;

pub type FromIndex = fn(&Candidate) -> f32;
pub type FromText = fn(&Examined<'_>) -> f32;

/// Known for every document that matches. Each must be a multiple of `bm25f`, `project` or `meaning`,
/// since retrieval skips the documents that cannot reach the top by those three.
pub const FROM_INDEX: [(&str, FromIndex); 5] = [
    ("word", |candidate| candidate.bm25f),
    // A long document holds many words by chance, beyond what BM25F allows for.
    ("brevity", |candidate| candidate.bm25f * candidate.brevity),
    ("project", |candidate| candidate.project),
    // Scores are added, because fusing ranks forgets how strong a rare word's match was.
    ("meaning", |candidate| candidate.meaning),
    // A document in another language has no words to match with, and meaning stands in for them.
    ("meaning_across", |candidate| {
        candidate.meaning * f32::from(candidate.is_in_other_language)
    }),
];

/// Known only for the best documents, which are read. One that a section does not name is left out.
pub const FROM_TEXT: [(&str, FromText); 5] = [
    ("passage", passage),
    ("nearness", nearness),
    ("name", name),
    ("exact_query", exact_query),
    ("reason", reason),
];

pub struct Examined<'a> {
    query: &'a Understood,
    text: &'a Document,
    matches: &'a Matches,
    folded: OnceCell<Folded>,
}

impl<'a> Examined<'a> {
    pub fn new(query: &'a Understood, text: &'a Document, matches: &'a Matches) -> Self {
        Self {
            query,
            text,
            matches,
            folded: OnceCell::new(),
        }
    }

    /// Folding a whole document is dear, so it is done only on demand, and once.
    fn folded(&self) -> &Folded {
        self.folded.get_or_init(|| folded(self.text))
    }
}

/// The most of the query that the head or any one passage holds.
fn passage(Examined { query, matches, .. }: &Examined<'_>) -> f32 {
    let (_, in_body) = densest(&matches.body, PASSAGE_WORDS, &query.concepts);
    in_body.max(matched_idf(matches.in_head(), &query.concepts))
}

/// How near each two words that are neighbours in the query come in the document.
fn nearness(Examined { query, matches, .. }: &Examined<'_>) -> f32 {
    let concepts = &query.concepts;
    let words: Vec<usize> = (0..concepts.len())
        .filter(|&at| concepts[at].is_word)
        .collect();
    // The pair n is that of the words n and n + 1.
    let mut closest = vec![0.0_f32; words.len()];
    for field in [&matches.name, &matches.description, &matches.body] {
        let mut last_seen: Vec<Option<&Match>> = vec![None; words.len() + 1];
        for found in field {
            let Ok(nth) = words.binary_search(&found.concept) else {
                continue;
            };
            let closeness = |other: &Match, detour: u32| {
                let distance = (found.position - other.position + detour).max(1);
                found.weight * other.weight / distance as f32
            };
            if let Some(before) = nth.checked_sub(1).and_then(|before| last_seen[before]) {
                closest[nth - 1] = closest[nth - 1].max(closeness(before, 0));
            }
            // Words in the reverse of the query's order count as one step further apart.
            if let Some(after) = last_seen[nth + 1] {
                closest[nth] = closest[nth].max(closeness(after, 1));
            }
            last_seen[nth] = Some(found);
        }
    }
    let idf_of = |at: usize| Concept::weighted_idf(&concepts[at]);
    let pairs = words.windows(2).zip(closest);
    pairs
        .map(|(pair, closeness)| closeness * idf_of(pair[0]).min(idf_of(pair[1])))
        .sum()
}

/// Large for a query that is the document's name, and falling quickly as the two differ.
fn name(examined: &Examined<'_>) -> f32 {
    let (query, text, matches) = (examined.query, examined.text, examined.matches);
    let (mut words, mut matched) = (0.0_f32, 0.0);
    tokenize(&text.name, |token| {
        if matches!(token.role, TokenRole::Word | TokenRole::Character) && !is_stop_word(token.text)
        {
            let here = matches
                .name
                .iter()
                .filter(|found| found.position == token.position);
            words += 1.0;
            matched += here.map(|found| found.weight).fold(0.0, f32::max);
        }
    });
    let idf = matched_idf(&matches.name, &query.concepts);
    idf * (idf / query.total_idf).min(1.0) * (matched / words.max(1.0)).powi(2)
}

/// Where the query is little but identifiers, or is a message that was pasted, its spelling is what
/// was asked for.
fn exact_query(examined: &Examined<'_>) -> f32 {
    let (query, text, matches) = (examined.query, examined.text, examined.matches);
    let is_quoted = |whole: &Literal| {
        // Few documents have enough of the words to be worth folding.
        if query.matched_idf(matches.all()) > query.total_idf / 2.0 {
            whole.is_in(examined.folded())
        } else {
            whole.is_in(&Folded::new(&text.extra))
        }
    };
    if query.as_a_quotation.as_ref().is_some_and(is_quoted) {
        query.total_idf
    } else if query.is_about_identifiers() {
        let identifiers = query.identifiers.iter();
        let held = identifiers.filter(|identifier| identifier.literal.is_in(examined.folded()));
        held.map(|identifier| identifier.idf).sum()
    } else {
        0.0
    }
}

/// Many turns touch on a subject, and few of them explain anything.
fn reason(examined: &Examined<'_>) -> f32 {
    let (query, text, matches) = (examined.query, examined.text, examined.matches);
    if query.is_about_a_decision && lexicon::list("cause").any_is_in(&Folded::new(&text.body)) {
        query.matched_idf(matches.all())
    } else {
        0.0
    }
}
