//! The decisions of one project that a judge compares in one call, to say which replaces which,
//! and which decide nothing.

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

/// What the judge says of a comparison. It counts the decisions from 1.
#[derive(Deserialize)]
pub struct Review {
    replaced: Vec<Replacement>,
    #[serde(default)]
    not_decisions: Vec<usize>,
}

#[derive(Deserialize)]
struct Replacement {
    earlier: usize,
    later: usize,
}

impl Comparison {
    /// Those of a project's decisions that are new, each with the others that are most like it.
    /// `all` are in order of time. Records alone need no judge, since they say what they replace.
    pub(super) fn of_project(all: &[&Found], verdicts: &Verdicts) -> Vec<Self> {
        if all.iter().all(|it| it.decision.basis == Basis::Record) {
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

    /// Returns whether it was kept, which it is not if it names what was not sent. A record's status
    /// is its team's to change.
    pub fn record(&self, review: &Review, setup: &Setup) -> Result<bool> {
        let sent = 1..=self.keys.len();
        let is_in_order = |it: &Replacement| {
            it.earlier < it.later && sent.contains(&it.earlier) && sent.contains(&it.later)
        };
        if !review.replaced.iter().all(is_in_order)
            || !review.not_decisions.iter().all(|it| sent.contains(it))
        {
            return Ok(false);
        }
        let (decision, key) = (
            |nth: usize| &self.decisions[nth - 1],
            |nth: usize| self.keys[nth - 1],
        );
        let replaced = review
            .replaced
            .iter()
            .filter(|it| decision(it.earlier).basis != Basis::Record);
        let dismissed = review
            .not_decisions
            .iter()
            .filter(|&&it| decision(it).basis != Basis::Record);
        // An earlier verdict on the others stands, so that the list does not change for no reason.
        let dismissed = dismissed
            .map(|&it| key(it))
            .filter(|it| self.new.contains(it));
        Verdicts::update(setup, |verdicts| {
            verdicts.compared.extend(&self.new);
            verdicts.dismissed.extend(dismissed);
            (verdicts.replacements).extend(replaced.map(|it| (key(it.earlier), key(it.later))));
        })?;
        Ok(true)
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
