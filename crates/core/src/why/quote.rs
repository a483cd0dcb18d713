//! Fills the room that there is with the sentences that are likeliest to hold the reason.

use std::ops::Range;

use super::candidate::Candidate;
use super::judge::Judged;
use super::reason::Parts;
use super::reply::{Passage, PassageKind};
use whydex_text::one_line;

/// A sentence that is less likely than this to hold the reason is not worth reading.
const MIN_PROBABILITY: f32 = 0.012;
/// The share of the question that a section must hold for the others to be left out.
const PLAINLY_THE_SUBJECT: f32 = 0.8;
/// What it takes to say which note a passage is from.
const HEADING_CHARS: usize = 110;
/// What it takes to set a passage off from the one before.
const GAP_CHARS: usize = 8;
/// A labelled reason, or advice, up to this share of the room is quoted whole.
const WHOLE_REASON_SHARE: f32 = 0.4;
const WHOLE_ADVICE_SHARE: f32 = 0.15;

struct Screen<'a> {
    judged: &'a [Judged<'a>],
    /// For each note, whether each sentence is quoted.
    chosen: Vec<Vec<bool>>,
    room: usize,
}

/// The passages to quote from each note, in `room` characters. If `has_answer`, the first note is
/// the answer, and its decision and reason come before all else.
pub fn passages(
    judged: &[Judged<'_>],
    parts: &[Parts],
    has_answer: bool,
    room: usize,
) -> Vec<Vec<Passage>> {
    let chosen = judged
        .iter()
        .map(|note| vec![false; note.sentence_probabilities.len()])
        .collect();
    let mut screen = Screen {
        judged,
        chosen,
        room,
    };
    if has_answer {
        let Parts {
            reason,
            decision,
            how_to_apply,
        } = &parts[0];
        let share_of_room = |share: f32| (share * room as f32) as usize;
        screen.add_whole(reason.clone(), share_of_room(WHOLE_REASON_SHARE));
        let probabilities = &judged[0].sentence_probabilities;
        if let Some(likeliest) = reason
            .clone()
            .max_by(|&a, &b| probabilities[a].total_cmp(&probabilities[b]))
        {
            screen.add(0, likeliest);
        }
        screen.add_whole(decision.clone(), room);
        screen.add_whole(how_to_apply.clone(), share_of_room(WHOLE_ADVICE_SHARE));
    }
    for (note, sentence) in by_worth(judged) {
        screen.add(note, sentence);
    }
    let notes = judged.iter().zip(parts).zip(&screen.chosen);
    notes
        .map(|((note, parts), chosen)| runs(note, parts, chosen))
        .collect()
}

/// The sentences of all notes, by their probability for each character that they take.
fn by_worth(judged: &[Judged<'_>]) -> Vec<(usize, usize)> {
    let total_odds: f32 = judged.iter().map(|note| note.log_odds.exp()).sum();
    let mut sentences = Vec::new();
    for (nth, note) in judged.iter().enumerate() {
        let share = note.log_odds.exp() / total_odds;
        let is_elsewhere = in_other_sections(&note.candidate);
        for (at, probability) in note.sentence_probabilities.iter().enumerate() {
            let length = note.candidate.text(at).chars().count() + HEADING_CHARS / 2;
            if share * probability >= MIN_PROBABILITY && !is_elsewhere[at] {
                sentences.push((share * probability / length as f32, nth, at));
            }
        }
    }
    sentences.sort_by(|a, b| b.0.total_cmp(&a.0));
    sentences
        .into_iter()
        .map(|(_, note, sentence)| (note, sentence))
        .collect()
}

/// If one section of a note plainly is the subject, the reasons in those that share no word with
/// the question are for other decisions.
fn in_other_sections(candidate: &Candidate<'_>) -> Vec<bool> {
    let sentences = &candidate.outline.sentences;
    let (mut coverages, mut start) = (Vec::new(), 0);
    for section in sentences.chunk_by(|a, b| a.heading == b.heading) {
        let held = candidate.held_by_run(start..start + section.len());
        start += section.len();
        coverages.resize(start, candidate.terms.coverage(&held));
    }
    let has_subject = coverages.iter().any(|&share| share >= PLAINLY_THE_SUBJECT);
    let head = candidate.terms.coverage(&candidate.held_by_head);
    let is_elsewhere = |share: f32| has_subject && head < 0.5 && share == 0.0;
    coverages.into_iter().map(is_elsewhere).collect()
}

impl Screen<'_> {
    fn length(&self, note: usize, sentence: usize) -> usize {
        one_line(self.judged[note].candidate.text(sentence))
            .chars()
            .count()
            + GAP_CHARS
    }

    fn add(&mut self, note: usize, sentence: usize) {
        let is_new_note = note > 0 && !self.chosen[note].contains(&true);
        let cost = self.length(note, sentence) + if is_new_note { HEADING_CHARS } else { 0 };
        if !self.chosen[note][sentence] && cost <= self.room {
            self.chosen[note][sentence] = true;
            self.room -= cost;
        }
    }

    /// Adds a run of the first note's sentences if all of it is within `limit`.
    fn add_whole(&mut self, sentences: Range<usize>, limit: usize) {
        if sentences
            .clone()
            .map(|at| self.length(0, at))
            .sum::<usize>()
            <= limit
        {
            sentences.for_each(|at| self.add(0, at));
        }
    }
}

/// Chosen sentences that adjoin and play one part are one passage.
fn runs(judged: &Judged<'_>, parts: &Parts, chosen: &[bool]) -> Vec<Passage> {
    let sentences = &judged.candidate.outline.sentences;
    let document = &judged.candidate.ranked.loaded;
    let note = &document.document;
    let kind = |at: usize| {
        let known = [
            (&parts.reason, PassageKind::Reason),
            (&parts.decision, PassageKind::Decision),
            (&parts.how_to_apply, PassageKind::HowToApply),
        ];
        let part = known.into_iter().find(|(run, _)| run.contains(&at));
        part.map_or(PassageKind::Context, |(_, kind)| kind)
    };
    let adjoin = |&a: &usize, &b: &usize| {
        let between = &note.body[sentences[a].span.end..sentences[b].span.start];
        kind(a) == kind(b) && !between.contains(char::is_alphanumeric)
    };
    let chosen: Vec<usize> = (0..chosen.len()).filter(|&at| chosen[at]).collect();
    let passage = |run: &[usize]| {
        let span = sentences[run[0]].span.start..sentences[run[run.len() - 1]].span.end;
        Passage {
            kind: kind(run[0]),
            line: document.reported_line(note.line_at(span.start)),
            text: note.body[span].to_owned(),
        }
    };
    let mut passages: Vec<Passage> = chosen.chunk_by(adjoin).map(passage).collect();
    passages.sort_by_key(|passage| passage.kind);
    passages
}
