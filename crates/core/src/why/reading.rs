//! Gives the likeliest passages of the candidates to the reader, within what it can read in time.

use std::ops::Range;

use anyhow::Result;

use super::candidate::Candidate;
use whydex_text::note::Part;
use whydex_text::{fold, lexicon, one_line};

const PASSAGE_BYTES: usize = 420;
/// All that is read for one question, with the names and the question itself.
const BUDGET_BYTES: usize = 12_000;
const MAX_QUESTION_BYTES: usize = 300;
const MAX_TITLE_BYTES: usize = 100;
const MAX_DESCRIPTION_BYTES: usize = 150;
/// What a passage's claim to be read loses for each better note, and for each better passage of
/// its own note, against the share of the question that it holds.
const COST_OF_NOTE_RANK: f32 = 0.12;
const COST_OF_PASSAGE_RANK: f32 = 0.06;
const CLAIM_OF_WHY_LABEL: f32 = 0.15;

/// A cross-encoder, which reads a question together with a passage.
pub trait Reader {
    fn can_read(&self, text: &str) -> bool;

    /// A logit for each passage: the higher, the likelier that it answers.
    fn scores(&self, question: &str, passages: &[String]) -> Result<Vec<f32>>;
}

impl Reader for whydex_models::Reader {
    fn can_read(&self, text: &str) -> bool {
        Self::can_read(self, text)
    }

    fn scores(&self, question: &str, passages: &[String]) -> Result<Vec<f32>> {
        Self::scores(self, question, passages)
    }
}

struct Passage {
    candidate: usize,
    /// Empty for a note that is only a description.
    sentences: Range<usize>,
    claim: f32,
}

/// Records the reader's logits in the candidates whose language it knows.
pub fn read(question: &str, candidates: &mut [Candidate<'_>], reader: &dyn Reader) -> Result<()> {
    if !reader.can_read(question) {
        return Ok(());
    }
    let question = as_a_question(question);
    let mut passages = Vec::new();
    for (at, candidate) in candidates.iter().enumerate() {
        let body = &candidate.ranked.loaded.document.body;
        if reader.can_read(&body[..body.floor_char_boundary(4 * PASSAGE_BYTES)]) {
            passages.extend(passages_of(candidate, at));
        }
    }
    passages.sort_by(|a, b| b.claim.total_cmp(&a.claim));
    let (mut texts, mut spent) = (Vec::new(), 0);
    for passage in &passages {
        let text = text_of(&candidates[passage.candidate], passage.sentences.clone());
        spent += question.len() + text.len();
        if spent > BUDGET_BYTES {
            break;
        }
        texts.push(text);
    }
    for (passage, logit) in passages.iter().zip(reader.scores(&question, &texts)?) {
        let candidate = &mut candidates[passage.candidate];
        if passage.sentences.is_empty() {
            candidate.read_head = Some(logit);
        }
        for seen in &mut candidate.observations[passage.sentences.clone()] {
            seen.read = Some(logit);
        }
    }
    Ok(())
}

/// On the command line, the command's own name is the question's first word.
fn as_a_question(question: &str) -> String {
    let question = fold(&question[..question.floor_char_boundary(MAX_QUESTION_BYTES)]);
    let asking = lexicon::list("asking-why");
    let asks = question
        .split_whitespace()
        .any(|word| asking.contains(word));
    if asks {
        question
    } else {
        format!("why {question}")
    }
}

fn passages_of(candidate: &Candidate<'_>, rank: usize) -> Vec<Passage> {
    let claim = |sentences: &Range<usize>| {
        let held = candidate.held_by_run(sentences.clone());
        let with_head = candidate
            .terms
            .coverage(&held.union(&candidate.held_by_head));
        let has_why = sentences
            .clone()
            .any(|at| candidate.part(at) == Some(Part::Why));
        f32::midpoint(candidate.terms.coverage(&held), with_head)
            + CLAIM_OF_WHY_LABEL * f32::from(has_why)
    };
    let mut passages: Vec<Passage> = windows(candidate)
        .into_iter()
        .map(|sentences| Passage {
            candidate: rank,
            claim: claim(&sentences),
            sentences,
        })
        .collect();
    if passages.is_empty() {
        let claim = candidate.terms.coverage(&candidate.held_by_head);
        passages.push(Passage {
            candidate: rank,
            sentences: 0..0,
            claim,
        });
    }
    passages.sort_by(|a, b| b.claim.total_cmp(&a.claim));
    for (nth, passage) in passages.iter_mut().enumerate() {
        passage.claim -= COST_OF_NOTE_RANK * rank as f32 + COST_OF_PASSAGE_RANK * nth as f32;
        // Each note is read in one place at least, or it could not be compared with the others.
        if nth == 0 {
            passage.claim = f32::MAX;
        }
    }
    passages
}

/// Runs of sentences under one heading. A block is kept whole if it fits in a passage of its own.
fn windows(candidate: &Candidate<'_>) -> Vec<Range<usize>> {
    let sentences = &candidate.outline.sentences;
    let mut windows: Vec<Range<usize>> = Vec::new();
    for (at, sentence) in sentences.iter().enumerate() {
        let starts_block = at == 0 || sentences[at - 1].block != sentence.block;
        let end = if starts_block {
            let block = sentences[at..]
                .iter()
                .take_while(|next| next.block == sentence.block);
            block.last().map_or(sentence.span.end, |last| last.span.end)
        } else {
            sentence.span.end
        };
        match windows.last_mut() {
            Some(last)
                if sentences[last.start].heading == sentence.heading
                    && end - sentences[last.start].span.start <= PASSAGE_BYTES =>
            {
                last.end = at + 1;
            }
            _ => windows.push(at..at + 1),
        }
    }
    windows
}

/// A passage after its project, its note's name and description, and its heading, which say what
/// it is about.
fn text_of(candidate: &Candidate<'_>, sentences: Range<usize>) -> String {
    let note = &candidate.ranked.loaded.document;
    let title =
        |text: &str| text[..text.floor_char_boundary(MAX_TITLE_BYTES)].replace(['-', '_'], " ");
    let description = note.description.as_deref().unwrap_or_default();
    let text = match &candidate.outline.sentences[sentences] {
        [] => description.to_owned(),
        run @ [first, ..] => {
            let heading = first
                .heading
                .clone()
                .map(|span| title(&note.body[span]) + ": ");
            let start = &description[..description.floor_char_boundary(MAX_DESCRIPTION_BYTES)];
            format!("{start}. ")
                + &heading.unwrap_or_default()
                + &note.body[first.span.start..run[run.len() - 1].span.end]
        }
    };
    let text =
        &text[..text.floor_char_boundary(MAX_DESCRIPTION_BYTES + MAX_TITLE_BYTES + PASSAGE_BYTES)];
    let (project, name) = (title(candidate.project), title(&note.name));
    one_line(&format!("{project}: {name}. {text}").replace(['*', '`', '#'], ""))
}
