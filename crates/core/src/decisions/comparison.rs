//! The decisions of one project that a judge compares in one call, to say which replaces which.

use std::cmp::Reverse;

use anyhow::Result;
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::decision::{Basis, Decision, DecisionKey, Found};
use super::verdicts::Verdicts;
use whydex_sources::Setup;
use whydex_text::{is_stop_word, stem, words};

const NEW_PER_CALL: usize = 40;
const OTHERS_PER_CALL: usize = 60;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    /// The oldest first.
    pub decisions: Vec<Decision>,
    keys: Vec<DecisionKey>,
    new: Vec<DecisionKey>,
}

impl Comparison {
    /// Those of a project's decisions that are new, each with the others that are most like it.
    /// `all` are in order of time. Files alone need no judge, since they say what they replace.
    pub(super) fn of_project(all: &[&Found], verdicts: &Verdicts) -> Vec<Self> {
        if all.len() < 2 || all.iter().all(|it| it.decision.note.turn.is_none()) {
            return Vec::new();
        }
        let terms = Vec::from_iter(all.iter().map(|it| terms_of(&it.decision)));
        let new = Vec::from_iter(
            (0..all.len()).filter(|&at| !verdicts.compared.contains(&all[at].key())),
        );
        let comparison = |new: &[usize]| {
            let likeness = |at: usize| {
                let shared = new
                    .iter()
                    .map(|&it| terms[it].intersection(&terms[at]).count());
                shared.max()
            };
            let mut chosen = Vec::from_iter((0..all.len()).filter(|at| !new.contains(at)));
            chosen.sort_by_cached_key(|&at| Reverse((likeness(at), at)));
            chosen.truncate(OTHERS_PER_CALL);
            chosen.extend(new);
            chosen.sort_unstable();
            Self {
                decisions: chosen.iter().map(|&at| all[at].decision.clone()).collect(),
                keys: chosen.iter().map(|&at| all[at].key()).collect(),
                new: new.iter().map(|&at| all[at].key()).collect(),
            }
        };
        let size = if all.len() <= NEW_PER_CALL + OTHERS_PER_CALL {
            all.len()
        } else {
            NEW_PER_CALL
        };
        new.chunks(size).map(comparison).collect()
    }

    /// Keeps the pairs of an earlier and a later decision, counted from 1, and returns how many
    /// are no such pair. A record's status is its team's to change.
    pub fn record(&self, pairs: &[(usize, usize)], setup: &Setup) -> Result<usize> {
        let is_valid =
            |&&(old, new): &&(usize, usize)| 0 < old && old < new && new <= self.keys.len();
        let valid = Vec::from_iter(pairs.iter().filter(is_valid));
        let replaced = valid
            .iter()
            .filter(|(old, _)| self.decisions[old - 1].basis != Basis::Record);
        Verdicts::update(setup, |verdicts| {
            verdicts.compared.extend(&self.new);
            (verdicts.replacements)
                .extend(replaced.map(|(old, new)| (self.keys[old - 1], self.keys[new - 1])));
        })?;
        Ok(pairs.len() - valid.len())
    }
}

fn terms_of(decision: &Decision) -> HashSet<String> {
    let texts = [
        Some(&decision.decision),
        decision.question.as_ref(),
        decision.why.as_ref(),
    ];
    let said = texts.into_iter().flatten().flat_map(|it| words(it));
    let telling = said.filter(|word| !is_stop_word(&word.text));
    telling.map(|word| stem(&word.text).to_string()).collect()
}
