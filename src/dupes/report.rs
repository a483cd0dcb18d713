//! Groups as they are reported: the members, the evidence and the advice.

use foldhash::HashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Relation;
use super::advice::{Advice, advise};
use super::grouping::Cluster;
use super::profile::is_telling;
use super::rules::{Rule, quoted};
use crate::catalog::{Catalog, NoteInfo};
use crate::text::{Role, Stemmer, counted, tokenize};

const SHARED_WORDS: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Group {
    pub relation: Relation,
    pub score: f32,
    pub notes: Vec<Member>,
    /// Words that most of the members' quotes have.
    pub shared: Vec<String>,
    #[serde(flatten)]
    pub advice: Advice,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    #[serde(flatten)]
    pub note: NoteInfo,
    /// The line in which the note states its rule.
    pub quote: String,
}

pub(super) fn describe(
    catalog: &Catalog,
    rules: &[Rule<'_>],
    clusters: Vec<Cluster>,
) -> Vec<Group> {
    let describe = |stemmer: &mut Stemmer, cluster: Cluster| {
        let mut quotes: Vec<String> = cluster
            .rules
            .iter()
            .map(|&at| rules[at].quote.clone())
            .collect();
        if let (Relation::Conflict, &[a, b]) = (cluster.relation, &cluster.rules[..]) {
            // The evidence of a conflict is where the two part ways, which a description may not show.
            let is_in_statements = rules[a]
                .stance
                .contradiction(&rules[b].stance)
                .is_in_statements;
            for (quote, (at, _)) in quotes
                .iter_mut()
                .zip([a, b].into_iter().zip(is_in_statements))
                .filter(|(_, (_, is_in))| *is_in)
            {
                let (doc, note) = &rules[at].members[0];
                let loaded = catalog.load(*doc).filter(|_| note.source.is_topic());
                *quote = loaded
                    .and_then(|loaded| loaded.note.statement().map(quoted))
                    .unwrap_or_else(|| quote.clone());
            }
        }
        let mut members: Vec<_> = cluster
            .rules
            .iter()
            .zip(&quotes)
            .flat_map(|(&at, quote)| rules[at].members.iter().map(move |member| (member, quote)))
            .collect();
        // The newest note first: it is the one to keep or to promote.
        members.sort_by_key(|((_, note), _)| {
            (!note.source.is_topic(), std::cmp::Reverse(note.modified))
        });
        let docs: Vec<_> = members.iter().map(|((doc, _), _)| *doc).collect();
        Group {
            relation: cluster.relation,
            score: cluster.score,
            notes: members
                .iter()
                .map(|&((_, note), quote)| Member {
                    note: note.clone(),
                    quote: quote.clone(),
                })
                .collect(),
            shared: shared_words(&quotes[..quotes.len().min(8)], stemmer),
            advice: advise(catalog, cluster.relation, &docs),
        }
    };
    let mut groups: Vec<Group> = clusters
        .into_par_iter()
        .with_min_len(16)
        .map_init(Stemmer::new, describe)
        .collect();
    let is_conflict = |group: &Group| group.relation == Relation::Conflict;
    groups.sort_by(|a, b| {
        (is_conflict(a)
            .cmp(&is_conflict(b))
            .then(b.score.total_cmp(&a.score))
            .then(b.notes.len().cmp(&a.notes.len())))
        .then_with(|| a.notes[0].note.path.cmp(&b.notes[0].note.path))
    });
    groups
}

fn shared_words(quotes: &[String], stemmer: &mut Stemmer) -> Vec<String> {
    // Each term's first spelling, how many quotes hold it, and the last that did.
    let mut words: Vec<(&str, usize, usize)> = Vec::new();
    let mut by_term = HashMap::<String, usize>::default();
    for (nth, quote) in quotes.iter().enumerate() {
        tokenize(quote, |token| {
            if token.role != Role::Part && is_telling(token.text, token.role) {
                let at = *by_term
                    .entry(stemmer.stem(token.text).to_owned())
                    .or_insert(words.len());
                match words.get_mut(at) {
                    Some((_, count, last)) => {
                        *count += usize::from(std::mem::replace(last, nth) != nth)
                    }
                    None => words.push((&quote[token.span], 1, nth)),
                }
            }
        });
    }
    let shared = words
        .into_iter()
        .filter(|(_, count, _)| *count >= 2 && count * 2 > quotes.len());
    shared
        .take(SHARED_WORDS)
        .map(|(word, ..)| word.to_lowercase())
        .collect()
}

impl Group {
    /// Such as "duplicate: 3 notes in 2 projects".
    pub fn title(&self) -> String {
        let projects: foldhash::HashSet<&str> = self
            .notes
            .iter()
            .map(|member| &*member.note.project_id)
            .collect();
        format!(
            "{}: {} in {}",
            self.relation.name(),
            counted(self.notes.len(), "note"),
            counted(projects.len(), "project")
        )
    }
}
