//! The note that answers a "why". Everything here is quoted, never composed.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::matches::{mass, presence};
use super::rank::{Ranked, Ranking, rank};
use super::related::{linked, same_subject};
use super::{Hit, Meaning, Query, Results};
use crate::catalog::{Catalog, Loaded, Selection};
use crate::note::{Note, blocks};
use crate::text::{fold, mask_secrets};

/// They say that a reason is wanted, and nothing of what it is a reason for.
const ASKING_WORDS: [&str; 11] = [
    "reason",
    "reasons",
    "rationale",
    "decide",
    "decided",
    "decision",
    "choose",
    "chose",
    "chosen",
    "behind",
    "exactly",
];
const CAUSAL_WORDS: [&str; 22] = [
    "because",
    " since we ",
    " since it ",
    " since they ",
    "so that",
    "due to",
    "otherwise",
    "to avoid",
    "to prevent",
    "the reason",
    "caused",
    "root cause",
    " weil ",
    "parce que",
    "porque",
    "потому",
    "因为",
    "因為",
    "否则",
    "避免",
    "ため",
    "때문",
];
/// Between two notes that fit about as well, the one that gives its reason is the better answer.
const REASON_ADVANTAGE: f32 = 1.08;
const MAX_WEAK: usize = 3;
const SHORT_NOTE_BYTES: usize = 1500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Answer,
    Related,
    Weak,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Connection {
    LinkedFromAnswer,
    LinksToAnswer,
    SameSubject,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WhyHit {
    #[serde(flatten)]
    pub hit: Hit,
    pub role: Role,
    pub connection: Option<Connection>,
    pub decision: Option<String>,
    pub how_to_apply: Option<String>,
    /// A shell command that reopens the conversation in which the note was written.
    pub resume: Option<String>,
}

pub fn why(
    catalog: &Catalog,
    question: &Query,
    selection: &Selection,
    meaning: Option<&Meaning<'_>>,
) -> Result<Results<WhyHit>> {
    let is_asking = |word: &&str| {
        ASKING_WORDS.contains(&&*fold(
            word.trim_matches(|c: char| c.is_ascii_punctuation()),
        ))
    };
    let subject = question
        .text
        .split_whitespace()
        .filter(|word| !is_asking(word))
        .collect::<Vec<_>>()
        .join(" ");
    // The command's own name is the question's first word.
    let query = Query {
        text: if subject.is_empty() {
            question.text.clone()
        } else {
            format!("why {subject}")
        },
        ..question.clone()
    };
    let (mut candidates, mut ranking) = rank(catalog, &query, selection, meaning, 0)?;
    let merit = |ranked: &Ranked| {
        ranked.points.total()
            * if ranked.loaded.note.reason().is_some() {
                REASON_ADVANTAGE
            } else {
                1.0
            }
    };
    let Some(best) = (0..candidates.len().min(5))
        .rev()
        .max_by(|&a, &b| merit(&candidates[a]).total_cmp(&merit(&candidates[b])))
    else {
        return Ok(ranking.results(Vec::new(), &[], &catalog.snapshot));
    };

    let (notes, roles): (Vec<Ranked>, Vec<_>) =
        if ranking.answers(&candidates[best], &catalog.snapshot) {
            let answer = candidates.remove(best);
            let mut related = linked(catalog, selection, &answer.loaded, &mut ranking)?;
            candidates.retain(|other| {
                related
                    .iter()
                    .all(|(linked, _)| linked.loaded.doc != other.loaded.doc)
            });
            related.extend(
                same_subject(catalog, &answer, candidates, &ranking)
                    .into_iter()
                    .map(|ranked| (ranked, Connection::SameSubject)),
            );
            let related = related
                .into_iter()
                .map(|(ranked, connection)| (ranked, (Role::Related, Some(connection))));
            std::iter::once((answer, (Role::Answer, None)))
                .chain(related)
                .unzip()
        } else {
            candidates
                .into_iter()
                .take(MAX_WEAK)
                .map(|ranked| (ranked, (Role::Weak, None)))
                .unzip()
        };
    let quote = |text: Option<&str>| text.map(|text| mask_secrets(text).into_owned());
    let mut hits = Vec::new();
    for ((mut hit, ranked), (role, connection)) in ranking
        .hits(catalog, selection, &notes)
        .into_iter()
        .zip(&notes)
        .zip(roles)
    {
        let decision = ranked.loaded.note.decision_at(hit.note.line);
        let note = decision.as_ref().unwrap_or(&ranked.loaded.note);
        let has_one_subject = hit.note.source.is_topic() && note.body.len() < SHORT_NOTE_BYTES;
        let reason = note
            .reason()
            .or_else(|| passage_with_a_reason(note, has_one_subject, &mut ranking));
        hit.why = quote(reason);
        hit.note.line = reason
            .filter(|_| role == Role::Answer)
            .map_or(hit.note.line, |reason| note.line_of(reason));
        let is_complete = |statement: &&str| Some(*statement) != reason && statement.len() < 700;
        let decision = note
            .statement()
            .filter(is_complete)
            .or(note.description.as_deref());
        let resume = (role == Role::Answer)
            .then(|| resume_command(catalog, &ranked.loaded))
            .flatten();
        hits.push(WhyHit {
            hit,
            role,
            connection,
            decision: quote(decision),
            how_to_apply: quote(note.how_to_apply()),
            resume,
        });
    }
    Ok(ranking.results(hits, &notes, &catalog.snapshot))
}

/// The paragraph that holds the most of the question, among those worded as a reason.
fn passage_with_a_reason<'a>(
    note: &'a Note,
    has_one_subject: bool,
    ranking: &mut Ranking,
) -> Option<&'a str> {
    let gives_reason = |text: &&str| {
        let folded = fold(text);
        CAUSAL_WORDS.iter().any(|word| folded.contains(word))
    };
    let paragraphs = blocks(&note.body)
        .into_iter()
        .map(|span| &note.body[span])
        .filter(gives_reason)
        .take(200);
    let weighed: Vec<_> = paragraphs
        .map(|text| {
            (
                mass(
                    &presence(&ranking.matcher.find(text), &ranking.concepts),
                    &ranking.concepts,
                ),
                text,
            )
        })
        .collect();
    weighed
        .into_iter()
        .rev()
        .filter(|(mass, _)| *mass > 0.0 || has_one_subject)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, text)| text)
}

fn resume_command(catalog: &Catalog, answer: &Loaded) -> Option<String> {
    let is_id = |id: &&str| {
        id.starts_with(|c: char| c.is_ascii_alphanumeric())
            && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    let session = answer.note.session.as_deref().filter(is_id)?;
    let project = catalog.project(answer.doc);
    // A transcript is filed by the folder that the session ran in, which may be any worktree.
    let projects = project.claude_dir.as_ref()?.join("projects");
    let folders = std::iter::once(projects.join(&project.slug)).chain(
        projects
            .read_dir()
            .ok()?
            .flatten()
            .map(|entry| entry.path()),
    );
    let transcript = folders
        .map(|folder| folder.join(format!("{session}.jsonl")))
        .find(|path| path.is_file())?;
    let folder = crate::sources::transcript_folder(&transcript)
        .or_else(|| Some(project.repository.path()?.to_str()?.to_owned()));
    let enter =
        folder.filter(|folder| Path::new(folder).is_absolute() && Path::new(folder).is_dir());
    let enter =
        enter.and_then(|folder| Some(format!("cd {} && ", shlex::try_quote(&folder).ok()?)));
    Some(format!(
        "{}claude --resume {session}",
        enter.unwrap_or_default()
    ))
}
