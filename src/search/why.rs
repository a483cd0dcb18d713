//! The note that answers a "why", and the notes around it. Everything here is quoted, never composed.

use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::closeness::Found;
use super::matches::{mass, presence};
use super::rank::{Points, Ranked, Ranking, rank};
use super::{Hit, Meaning, Query, Results, Sieve};
use crate::index::{Catalog, Loaded};
use crate::note::{Link, LinkKind, Note, blocks, link_key, links};
use crate::text::{day, fold, mask_secrets};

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
const MAX_LINKED: usize = 5;
const MAX_ELSEWHERE: usize = 3;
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
    sieve: &Sieve,
    meaning: Option<&Meaning<'_>>,
) -> Result<Results<WhyHit>> {
    let is_asking = |word: &&str| ASKING_WORDS.contains(&&*fold(word.trim_matches(|c: char| c.is_ascii_punctuation())));
    let subject = question.text.split_whitespace().filter(|word| !is_asking(word)).collect::<Vec<_>>().join(" ");
    // The command's own name is the question's first word.
    let query = Query {
        text: if subject.is_empty() { question.text.clone() } else { format!("why {subject}") },
        ..question.clone()
    };
    let mut ranking = rank(catalog, &query, sieve, meaning, 0)?;
    let mut candidates = std::mem::take(&mut ranking.notes);
    let merit = |ranked: &Ranked| {
        ranked.points.total() * if ranked.loaded.note.reason().is_some() { REASON_ADVANTAGE } else { 1.0 }
    };
    let Some(best) =
        (0..candidates.len().min(5)).rev().max_by(|&a, &b| merit(&candidates[a]).total_cmp(&merit(&candidates[b])))
    else {
        return Ok(ranking.results(Vec::new(), &[], &catalog.snapshot));
    };

    let (notes, roles): (Vec<Ranked>, Vec<_>) = if ranking.answers(&candidates[best], &catalog.snapshot) {
        let answer = candidates.remove(best);
        let mut related = linked(catalog, sieve, &answer.loaded, &mut ranking)?;
        candidates.retain(|other| related.iter().all(|(linked, _)| linked.loaded.doc != other.loaded.doc));
        related.extend(
            same_subject(catalog, &answer, candidates, &ranking)
                .into_iter()
                .map(|ranked| (ranked, Connection::SameSubject)),
        );
        let related = related.into_iter().map(|(ranked, connection)| (ranked, (Role::Related, Some(connection))));
        std::iter::once((answer, (Role::Answer, None))).chain(related).unzip()
    } else {
        candidates.into_iter().take(MAX_WEAK).map(|ranked| (ranked, (Role::Weak, None))).unzip()
    };
    let quote = |text: Option<&str>| text.map(|text| mask_secrets(text).into_owned());
    let mut hits = Vec::new();
    for ((mut hit, ranked), (role, connection)) in
        ranking.hits(catalog, sieve, &notes).into_iter().zip(&notes).zip(roles)
    {
        let decision = ranked.loaded.note.decision_at(hit.note.line);
        let note = decision.as_ref().unwrap_or(&ranked.loaded.note);
        let has_one_subject = hit.note.source.is_topic() && note.body.len() < SHORT_NOTE_BYTES;
        let reason = note.reason().or_else(|| passage_with_a_reason(note, has_one_subject, &mut ranking));
        hit.why = quote(reason);
        hit.note.line = reason.filter(|_| role == Role::Answer).map_or(hit.note.line, |reason| note.line_of(reason));
        let is_complete = |statement: &&str| Some(*statement) != reason && statement.len() < 700;
        let decision = note.statement().filter(is_complete).or(note.description.as_deref());
        let resume = (role == Role::Answer).then(|| resume_command(catalog, &ranked.loaded)).flatten();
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
fn passage_with_a_reason<'a>(note: &'a Note, has_one_subject: bool, ranking: &mut Ranking) -> Option<&'a str> {
    let gives_reason = |text: &&str| {
        let folded = fold(text);
        CAUSAL_WORDS.iter().any(|word| folded.contains(word))
    };
    let paragraphs = blocks(&note.body).into_iter().map(|span| &note.body[span]).filter(gives_reason).take(200);
    let weighed: Vec<_> = paragraphs
        .map(|text| (mass(&presence(&ranking.matcher.find(text), &ranking.concepts), &ranking.concepts), text))
        .collect();
    weighed
        .into_iter()
        .rev()
        .filter(|(mass, _)| *mass > 0.0 || has_one_subject)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, text)| text)
}

fn linked(
    catalog: &Catalog,
    sieve: &Sieve,
    answer: &Loaded,
    ranking: &mut Ranking,
) -> Result<Vec<(Ranked, Connection)>> {
    let links_of = |note: &Note| {
        if note.body.contains("[[") || note.body.contains(".md") { links(&note.body) } else { Vec::new() }
    };
    let outgoing = links_of(&answer.note);
    let mut neighbours = catalog.snapshot.docs_in(catalog.place(answer.doc).id)?;
    neighbours.retain(|&doc| {
        doc != answer.doc && catalog.snapshot.row(doc).source.is_topic() && sieve.admits(catalog.snapshot.row(doc))
    });
    let connect = |&doc| {
        let other = catalog.load(doc)?;
        let connection = match () {
            () if outgoing.iter().any(|link| names(link, &other)) => Connection::LinkedFromAnswer,
            () if links_of(&other.note).iter().any(|link| names(link, answer)) => Connection::LinksToAnswer,
            () => return None,
        };
        Some((other, connection))
    };
    let mut found: Vec<_> = neighbours.par_iter().with_min_len(32).filter_map(connect).collect();
    found.sort_by_cached_key(|(loaded, connection)| (*connection as u8, loaded.path.clone()));
    let unranked = |(loaded, connection): (Loaded, _)| {
        (
            Ranked {
                found: Found::in_note(&loaded.note, &mut ranking.matcher),
                loaded,
                points: Points::default(),
                cosine: None,
            },
            connection,
        )
    };
    Ok(found.into_iter().take(MAX_LINKED).map(unranked).collect())
}

fn names(link: &Link, target: &Loaded) -> bool {
    match link.kind {
        LinkKind::Wiki => [&target.path.to_string_lossy(), &*target.note.name]
            .into_iter()
            .any(|name| link_key(name) == link_key(&link.target)),
        LinkKind::Markdown | LinkKind::Bare => Path::new(&link.target).file_name() == target.path.file_name(),
    }
}

/// The best note on the answer's subject from each other project, and a later one from its own, oldest first.
/// The newest is always among them, since it may reverse the answer.
fn same_subject(catalog: &Catalog, answer: &Ranked, mut others: Vec<Ranked>, ranking: &Ranking) -> Vec<Ranked> {
    let concepts = &ranking.concepts;
    // A note is about what its name and description say. Without those, go by all that matched.
    let mut subject = presence(answer.found.in_head(), concepts);
    if mass(&subject, concepts) == 0.0 {
        subject = presence(answer.found.all(), concepts);
    }
    let (own, mut projects) = (catalog.place(answer.loaded.doc).project, Vec::new());
    let date = |ranked: &Ranked| ranked.loaded.note.modified.map(day);
    others.retain(|other| {
        let shared: Vec<f32> =
            presence(other.found.in_head(), concepts).iter().zip(&subject).map(|(a, b)| a.min(*b)).collect();
        let project = catalog.place(other.loaded.doc).project;
        let is_on_subject = mass(&shared, concepts) >= (0.5 * mass(&subject, concepts)).max(0.25 * ranking.query_mass);
        let keep = is_on_subject && !projects.contains(&project) && (project != own || date(other) > date(answer));
        projects.extend(keep.then_some(project));
        keep
    });
    let newest = others.iter().map(date).max();
    if let Some(at) = others.iter().position(|other| Some(date(other)) == newest).filter(|&at| at >= MAX_ELSEWHERE) {
        others.swap(at, MAX_ELSEWHERE - 1);
    }
    others.truncate(MAX_ELSEWHERE);
    others.sort_by_key(|other| other.loaded.note.modified);
    others
}

fn resume_command(catalog: &Catalog, answer: &Loaded) -> Option<String> {
    let is_id = |id: &&str| {
        id.starts_with(|c: char| c.is_ascii_alphanumeric()) && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    let session = answer.note.session.as_deref().filter(is_id)?;
    let project = catalog.project(answer.doc);
    // A transcript is filed by the folder that the session ran in, which may be any worktree.
    let projects = project.claude_dir.as_ref()?.join("projects");
    let folders = std::iter::once(projects.join(&project.slug))
        .chain(projects.read_dir().ok()?.flatten().map(|entry| entry.path()));
    let transcript = folders.map(|folder| folder.join(format!("{session}.jsonl"))).find(|path| path.is_file())?;
    let folder = crate::sources::transcript_folder(&transcript)
        .or_else(|| Some(project.repository.path()?.to_str()?.to_owned()));
    let enter = folder.filter(|folder| Path::new(folder).is_absolute() && Path::new(folder).is_dir());
    let enter = enter.and_then(|folder| Some(format!("cd {} && ", shlex::try_quote(&folder).ok()?)));
    Some(format!("{}claude --resume {session}", enter.unwrap_or_default()))
}
