//! A note that may answer, with where the question's words stand among its sentences.

use std::ops::Range;

use super::outline::Outline;
use super::terms::{Held, Terms};
use crate::catalog::Loaded;
use crate::search::{Match, Ranked, Understood};
use whydex_text::Folded;
use whydex_text::lexicon::{self, PhraseList};
use whydex_text::note::Part;

/// Of a longer note, only so many sentences around its best matches are considered.
const MAX_SENTENCES: usize = 400;
const NEIGHBOURS: usize = 3;

/// Whether the text says that something was dropped or turned down.
pub fn rejects(text: &str) -> bool {
    lexicon::list("rejecting").any_is_in(&Folded::new(text))
}

/// Whether a sentence opens as "This is" or "Because" does, and so is about the one before it.
fn refers_back(sentence: &str) -> bool {
    let opening = &sentence[..sentence.floor_char_boundary(40)];
    let words = whydex_text::words(opening);
    let opening: Vec<&str> = words.iter().map(|word| &*word.text).collect();
    let (spaced, unspaced) = (opening.join(" ") + " ", opening.concat());
    lexicon::list("refers-back").iter().any(|phrase| {
        spaced.starts_with(&format!("{phrase} "))
            || (!phrase.is_ascii() && unspaced.starts_with(phrase))
    })
}

/// What is known of one sentence.
#[derive(Default)]
pub struct Observation {
    pub held: Held,
    pub held_by_block: Held,
    pub held_by_heading: Held,
    /// Whether it has a word such as "because", which always brings a reason.
    pub has_cause: bool,
    /// Whether it has a word such as "breaks" or "would", which often does.
    pub has_consequence: bool,
    /// The reader's logit for the passage that it is in, if that was read.
    pub read: Option<f32>,
}

pub struct Candidate<'a> {
    pub ranked: Ranked,
    pub project: &'a str,
    pub terms: Terms<'a>,
    pub outline: Outline,
    /// One for each sentence of the outline.
    pub observations: Vec<Observation>,
    pub held_by_head: Held,
    pub held_by_note: Held,
    /// The reader's logit for the description alone.
    pub read_head: Option<f32>,
}

impl<'a> Candidate<'a> {
    pub fn new(ranked: Ranked, project: &'a str, terms: &Terms<'a>, query: &Understood) -> Self {
        let terms = terms.for_project(project);
        let Loaded {
            document: note,
            path,
            turn,
            ..
        } = &ranked.loaded;
        let matches = query.matcher.find(&note.body);
        let held_in = |span: &Range<usize>| terms.held_by(within(&matches, span));
        let mut outline = Outline::of(note);
        keep_best_sentences(&mut outline, |span| terms.coverage(&held_in(span)));

        let mut observations = Vec::new();
        for block in outline.sentences.chunk_by(|a, b| a.block == b.block) {
            let held_by_block = held_in(&(block[0].span.start..block[block.len() - 1].span.end));
            for sentence in block {
                let folded = Folded::new(&note.body[sentence.span.clone()]);
                let has = |phrases: &PhraseList| !sentence.is_code && phrases.any_is_in(&folded);
                observations.push(Observation {
                    held: held_in(&sentence.span),
                    held_by_block: held_by_block.clone(),
                    held_by_heading: sentence.heading.as_ref().map(held_in).unwrap_or_default(),
                    has_cause: has(lexicon::list("cause")),
                    has_consequence: has(lexicon::list("consequence")),
                    read: None,
                });
            }
        }
        // A transcript's name is an id.
        let file_name = match turn {
            Some(_) => Default::default(),
            None => path.file_stem().unwrap_or_default(),
        };
        let in_file_name = query.matcher.find(&file_name.to_string_lossy());
        let held_by_head = terms.held_by(ranked.matches.in_head().chain(&in_file_name));
        let in_rest = terms.held_by(matches.iter().chain(&query.matcher.find(&note.extra)));
        let held_by_note = held_by_head.union(&in_rest);
        Self {
            ranked,
            project,
            terms,
            outline,
            observations,
            held_by_head,
            held_by_note,
            read_head: None,
        }
    }

    pub fn text(&self, sentence: usize) -> &str {
        &self.ranked.loaded.document.body[self.outline.sentences[sentence].span.clone()]
    }

    pub fn part(&self, sentence: usize) -> Option<Part> {
        self.outline.part_of(&self.outline.sentences[sentence])
    }

    /// The sentences for which `key` is the same as for `sentence`, as far as they adjoin it.
    pub fn run_around<K: PartialEq>(
        &self,
        sentence: usize,
        key: impl Fn(usize) -> K,
    ) -> Range<usize> {
        let differs = |&other: &usize| key(other) != key(sentence);
        let start = (0..sentence).rfind(differs).map_or(0, |before| before + 1);
        let end = (sentence..self.observations.len()).find(differs);
        start..end.unwrap_or(self.observations.len())
    }

    /// The sentences that a label explains: those of the nearest block above it that has no label.
    pub fn explained_by_label(&self, sentence: usize) -> Range<usize> {
        let sentences = &self.outline.sentences;
        let Some(above) = (0..sentence).rfind(|&at| sentences[at].label.is_none()) else {
            return 0..0;
        };
        self.run_around(above, |at| (sentences[at].block, sentences[at].label))
    }

    pub fn held_by_run(&self, sentences: Range<usize>) -> Held {
        let observations = self.observations[sentences].iter();
        observations.fold(Held::default(), |all, seen| {
            all.union(&seen.held).union(&seen.held_by_heading)
        })
    }

    /// What a sentence's passage holds. That is its block, or a label with the block above it and
    /// the opening that they follow. A sentence such as "Because…" leans on the one before.
    pub fn held_around(&self, at: usize) -> Held {
        let (sentences, seen) = (&self.outline.sentences, &self.observations[at]);
        let held = seen.held_by_block.union(&seen.held_by_heading);
        if self.part(at) == Some(Part::Why) {
            let label = self.run_around(at, |other| sentences[other].label);
            let (opening, above) = (self.opening_above(at), self.explained_by_label(at));
            let runs = [label, opening, above].into_iter();
            runs.fold(held, |held, run| held.union(&self.held_by_run(run)))
        } else if at > 0 && seen.has_cause && refers_back(self.text(at)) {
            held.union(&self.observations[at - 1].held_by_block)
        } else {
            held
        }
    }

    /// The first sentence of the unlabelled text above a label, which states the decision.
    fn opening_above(&self, label: usize) -> Range<usize> {
        let sentences = &self.outline.sentences;
        let Some(above) = self.explained_by_label(label).next() else {
            return 0..0;
        };
        let section = self.run_around(above, |at| (&sentences[at].heading, sentences[at].label));
        section.start..section.start + 1
    }

    pub fn best_read(&self) -> Option<f32> {
        let logits = self.observations.iter().filter_map(|seen| seen.read);
        logits.chain(self.read_head).reduce(f32::max)
    }
}

fn within<'m>(matches: &'m [Match], span: &Range<usize>) -> &'m [Match] {
    let start = matches.partition_point(|found| found.span.end <= span.start);
    let length = matches[start..]
        .iter()
        .take_while(|found| found.span.start < span.end)
        .count();
    &matches[start..start + length]
}

fn keep_best_sentences(outline: &mut Outline, coverage: impl Fn(&Range<usize>) -> f32) {
    let count = outline.sentences.len();
    if count <= MAX_SENTENCES {
        return;
    }
    let mut best: Vec<(f32, usize)> = outline
        .sentences
        .iter()
        .map(|sentence| coverage(&sentence.span))
        .zip(0..)
        .collect();
    best.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut is_kept = vec![false; count];
    for &(_, at) in &best[..MAX_SENTENCES / (2 * NEIGHBOURS + 1)] {
        is_kept[at.saturating_sub(NEIGHBOURS)..count.min(at + NEIGHBOURS + 1)].fill(true);
    }
    let mut is_kept = is_kept.into_iter();
    outline
        .sentences
        .retain(|_| is_kept.next().unwrap_or(false));
}
