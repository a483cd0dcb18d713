//! Judged notes as the hits that are reported.

use std::ops::Range;

use anyhow::Result;

use super::judge::Judged;
use super::quote::passages;
use super::reason::{Parts, parts};
use super::related::{linked, same_subject};
use super::reply::{Connection, Hints, Passage, PassageKind, Reference, Role, WhyHit};
use super::resume::resume_command;
use crate::catalog::Loaded;
use crate::search::{self, Collection, Hit, Ranked, Results, Understood};
use whydex_text::note::links;
use whydex_text::{shorten, words};

const MAX_WEAK: usize = 3;
const MAX_LACKING_NAMED: usize = 3;
/// A reason with no more words than this besides its link only points at the reason.
const MAX_WORDS_IN_A_POINTER: usize = 4;
const MAX_LINKED_REASON_CHARS: usize = 600;

pub struct HitMaker<'a> {
    pub notes: &'a Collection<'a>,
    pub query: &'a Understood,
    pub hints: &'a Hints,
}

impl HitMaker<'_> {
    /// `others` are the ranked notes that were not judged, and `room` is for all quotations.
    pub fn results(
        &self,
        judged: &[Judged<'_>],
        others: &[Ranked],
        has_answer: bool,
        room: usize,
    ) -> Result<Results<WhyHit>> {
        let quoted = &judged[..judged.len().min(MAX_WEAK)];
        let parts: Vec<Parts> = quoted.iter().map(parts).collect();
        let ranked: Vec<&Ranked> = quoted.iter().map(|note| &note.candidate.ranked).collect();
        let plain = search::hits(self.notes, self.query, &ranked);
        let mut hits = Vec::new();
        for (nth, (hit, passages)) in plain
            .into_iter()
            .zip(passages(quoted, &parts, has_answer, room))
            .enumerate()
        {
            hits.push(self.judged_hit(hit, &quoted[nth], &parts[nth], passages)?);
        }
        if has_answer {
            let rivals = hits.split_off(1);
            self.make_answer(&mut hits[0], &judged[0])?;
            let others = judged[1..]
                .iter()
                .map(|note| &note.candidate.ranked)
                .chain(others);
            hits.extend(self.related(ranked[0], others, rivals)?);
            take_reason_from_the_turn_before(&mut hits);
        }
        Ok(Results::new(hits, self.query, &ranked))
    }

    fn weak_hit(&self, hit: Hit, loaded: &Loaded) -> Result<WhyHit> {
        let newer = self
            .notes
            .catalog
            .replacement_of(loaded, self.notes.selection)?;
        Ok(WhyHit {
            hit,
            role: Role::Weak,
            connection: None,
            decision: loaded.document.description.clone(),
            how_to_apply: None,
            passages: Vec::new(),
            why_from: None,
            lacks: Vec::new(),
            confidence: None,
            replaced_by: newer.map(|newer| self.reference(&newer, newer.document.line)),
            understood: self.hints.clone(),
        })
    }

    fn judged_hit(
        &self,
        hit: Hit,
        judged: &Judged<'_>,
        parts: &Parts,
        passages: Vec<Passage>,
    ) -> Result<WhyHit> {
        let candidate = &judged.candidate;
        let (note, outline) = (&candidate.ranked.loaded.document, &candidate.outline);
        let text_of = |run: &Range<usize>| {
            let (first, last) = (
                &outline.sentences[run.clone().next()?],
                &outline.sentences[run.end - 1],
            );
            // A labelled part is whole with its sub-headings, which are no sentences.
            let span = match first.label {
                Some(label)
                    if *run != parts.decision
                        && candidate.run_around(run.start, |at| outline.sentences[at].label)
                            == *run =>
                {
                    outline.labels[label].1.clone()
                }
                _ => first.span.start..last.span.end,
            };
            Some(note.body[span].to_owned())
        };
        let mut lacking: Vec<_> = candidate.terms.lacking(&candidate.held_by_note).collect();
        lacking.retain(|term| term.is_telling());
        lacking.sort_by(|a, b| b.is_name.cmp(&a.is_name).then(b.idf.total_cmp(&a.idf)));

        let mut hit = self.weak_hit(hit, &candidate.ranked.loaded)?;
        hit.hit.why = text_of(&parts.reason);
        hit.decision = text_of(&parts.decision).or(hit.decision);
        hit.how_to_apply = text_of(&parts.how_to_apply);
        hit.hit.note.line = passages
            .first()
            .map_or(hit.hit.note.line, |first| first.line);
        hit.passages = passages;
        hit.lacks = lacking
            .iter()
            .take(MAX_LACKING_NAMED)
            .map(|term| term.written.clone())
            .collect();
        hit.confidence = Some(judged.probability());
        Ok(hit)
    }

    fn make_answer(&self, hit: &mut WhyHit, judged: &Judged<'_>) -> Result<()> {
        let answer = &judged.candidate.ranked.loaded;
        let note = &answer.document;
        hit.role = Role::Answer;
        if answer.turn.is_some() {
            return Ok(());
        }
        hit.hit.note.resume = resume_command(self.notes.catalog, answer);
        if hit.hit.why.is_none() && judged.candidate.outline.labels.is_empty() {
            // With no label in the body, this is a reason from the frontmatter.
            if let Some(reason) = note.reason() {
                set_reason(hit, reason, note.line);
            }
        }
        if hit.hit.why.as_deref().is_none_or(is_a_pointer) {
            self.take_reason_from_a_link(hit, answer)?;
        }
        let has = |kind| hit.passages.iter().any(|passage| passage.kind == kind);
        if let (false, Some(description)) = (has(PassageKind::Decision), &note.description) {
            let text = shorten(description, MAX_LINKED_REASON_CHARS / 3).into_owned();
            let at = hit
                .passages
                .partition_point(|passage| passage.kind < PassageKind::Decision);
            hit.passages.insert(
                at,
                Passage {
                    kind: PassageKind::Decision,
                    text,
                    line: note.description_line,
                },
            );
        }
        Ok(())
    }

    /// Follows a link that stands in for the reason, or that stands with a decision that has none.
    fn take_reason_from_a_link(&self, hit: &mut WhyHit, answer: &Loaded) -> Result<()> {
        let Some(first) = hit.passages.first() else {
            return Ok(());
        };
        let lines = answer
            .document
            .body
            .lines()
            .skip((first.line - answer.document.body_line) as usize);
        let paragraph: Vec<&str> = lines.take_while(|line| !line.trim().is_empty()).collect();
        let next_item = paragraph
            .iter()
            .skip(1)
            .position(|line| whydex_text::note::without_marker(line) != line.trim_start());
        let text = paragraph[..next_item.map_or(paragraph.len(), |at| at + 1)].join("\n");
        for other in self
            .notes
            .catalog
            .linked_from(answer, &text, self.notes.selection)?
        {
            let is_replaced = self
                .notes
                .catalog
                .replacement_of(&other, self.notes.selection)?
                .is_some();
            let is_pointed_at = hit.hit.why.is_some();
            let reason = match other.document.reason() {
                None if is_pointed_at => other.document.statement(),
                reason => reason,
            };
            if !is_replaced && let Some(reason) = reason {
                let line = if other.document.body.contains(reason) {
                    other.document.line_of(reason)
                } else {
                    other.document.line
                };
                hit.passages
                    .retain(|passage| passage.kind != PassageKind::Reason);
                set_reason(hit, reason, line);
                hit.why_from = Some(self.reference(&other, line));
                break;
            }
        }
        Ok(())
    }

    /// `rivals` are the judged notes after the answer. Those with a passage worth reading stay.
    fn related<'r>(
        &self,
        answer: &Ranked,
        others: impl Iterator<Item = &'r Ranked>,
        mut rivals: Vec<WhyHit>,
    ) -> Result<Vec<WhyHit>> {
        let linked: Vec<_> = linked(self.notes, &answer.loaded, self.query)?
            .into_iter()
            .map(|(loaded, connection)| (Ranked::unranked(loaded, self.query), connection))
            .collect();
        let mut related: Vec<_> = linked
            .iter()
            .map(|(ranked, connection)| (ranked, *connection))
            .collect();
        let is_new = |other: &&Ranked| {
            other.loaded.doc != answer.loaded.doc
                && linked
                    .iter()
                    .all(|(known, _)| known.loaded.doc != other.loaded.doc)
        };
        let elsewhere = same_subject(self.notes, answer, others.filter(is_new), self.query);
        related.extend(
            elsewhere
                .into_iter()
                .map(|ranked| (ranked, Connection::SameSubject)),
        );

        let ranked: Vec<&Ranked> = related.iter().map(|(ranked, _)| *ranked).collect();
        let mut hits = Vec::new();
        for (hit, (ranked, connection)) in search::hits(self.notes, self.query, &ranked)
            .into_iter()
            .zip(related)
        {
            let mut hit = match rivals
                .iter()
                .position(|rival| rival.hit.note.id == hit.note.id)
            {
                Some(at) => rivals.remove(at),
                None => self.weak_hit(hit, &ranked.loaded)?,
            };
            hit.connection = Some(connection);
            hits.push(hit);
        }
        hits.extend(
            rivals
                .into_iter()
                .filter(|rival| !rival.passages.is_empty() || rival.replaced_by.is_some()),
        );
        let answer_id = self.notes.catalog.id(answer.loaded.doc);
        for hit in &mut hits {
            hit.role = Role::Related;
            if hit
                .replaced_by
                .as_ref()
                .is_some_and(|newer| newer.id == answer_id)
            {
                hit.connection = Some(Connection::Replaced);
            }
            hit.connection.get_or_insert(Connection::SameSubject);
        }
        Ok(hits)
    }

    fn reference(&self, loaded: &Loaded, line: u32) -> Reference {
        let id = self.notes.catalog.id(loaded.doc);
        Reference {
            id,
            name: loaded.document.name.clone(),
            path: loaded.path.clone(),
            line,
        }
    }
}

/// A reply such as "yes, do 2" gives no reason of its own.
fn take_reason_from_the_turn_before(hits: &mut [WhyHit]) {
    let [answer, related @ ..] = hits else { return };
    let mut before = related
        .iter_mut()
        .filter(|it| it.connection == Some(Connection::TurnBefore));
    if answer.hit.why.is_none()
        && let Some(before) = before.next()
        && let Some(reason) = before.hit.why.clone()
    {
        let note = &before.hit.note;
        set_reason(answer, &reason, note.line);
        answer.why_from = Some(Reference {
            id: note.id.clone(),
            name: note.name.clone(),
            path: note.path.clone(),
            line: note.line,
        });
        before
            .passages
            .retain(|passage| passage.kind != PassageKind::Reason);
    }
}

fn set_reason(hit: &mut WhyHit, reason: &str, line: u32) {
    let text = shorten(reason, MAX_LINKED_REASON_CHARS).into_owned();
    hit.passages.insert(
        0,
        Passage {
            kind: PassageKind::Reason,
            text,
            line,
        },
    );
    hit.hit.why = Some(reason.to_owned());
}

/// As in "see [[on-call-rota]]".
fn is_a_pointer(reason: &str) -> bool {
    let links = links(reason);
    let is_outside = |word: &whydex_text::Word| {
        links
            .iter()
            .all(|link| !link.span.contains(&word.span.start))
    };
    !links.is_empty()
        && words(reason).into_iter().filter(is_outside).count() <= MAX_WORDS_IN_A_POINTER
}
