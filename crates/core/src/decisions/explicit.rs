//! The decisions that a turn marks as such: answered questions, and accepted plans.

use anyhow::Result;

use super::decision::{Basis, Found, Status, quotation};
use crate::catalog::{Catalog, Loaded, Selection};
use whydex_sources::agents::{Choice, PartKind, Turn};
use whydex_text::note::{BlockKind, typed_blocks};
use whydex_text::{Folded, fold, lexicon};

/// The first line of the prompt that a client sends when the user accepts a plan.
const PLAN_OPENINGS: [&str; 3] = [
    "implement the following plan",
    "please implement this plan",
    "implement the plan",
];

pub(super) fn decisions_in(
    turns: &Catalog,
    loaded: &Loaded,
    scope: &Selection,
) -> Result<Vec<Found>> {
    let Some(turn) = turn_of(loaded) else {
        return Ok(Vec::new());
    };
    let mut found = Vec::new();
    match plan_in_prompt(turn.prompt()) {
        Some("") => {
            let before = turns.turn_before(loaded, scope)?;
            let proposed = before
                .as_ref()
                .and_then(|it| Some((it, plans(turn_of(it)?).last()?)));
            found.extend(proposed.and_then(|(before, text)| plan(turns, before, text)));
        }
        Some(text) => found.extend(plan(turns, loaded, text)),
        None => {}
    }
    for part in &turn.parts {
        match part.kind {
            PartKind::Choice => found.extend(options(turns, loaded, &Choice::parse(&part.text))),
            PartKind::Approval => {
                let approved = plans(turn).filter(|it| it.starts_with(&part.text)).last();
                found.extend(approved.and_then(|text| plan(turns, loaded, text)));
            }
            _ => {}
        }
    }
    Ok(found)
}

/// Whether a turn may hold such a decision, or the plan that the next one accepts.
pub fn marks_a_decision(turn: &Turn) -> bool {
    let is_marked = |kind| matches!(kind, &PartKind::Choice | &PartKind::Plan);
    plan_in_prompt(turn.prompt()).is_some() || turn.parts.iter().any(|it| is_marked(&it.kind))
}

pub(super) fn turn_of(loaded: &Loaded) -> Option<&Turn> {
    Some(&loaded.turn.as_ref()?.record.turn)
}

/// The plan that a prompt accepts. It is empty if that is the plan of the turn before.
pub(super) fn plan_in_prompt(prompt: &str) -> Option<&str> {
    let (opening, plan) = prompt.split_once('\n').unwrap_or((prompt, ""));
    let opening = opening.trim_end_matches([':', '.', ' ']);
    let is_opening = |it: &&str| it.eq_ignore_ascii_case(opening);
    PLAN_OPENINGS.iter().any(is_opening).then(|| plan.trim())
}

fn plans(turn: &Turn) -> impl Iterator<Item = &str> {
    let plans = turn.parts.iter().filter(|it| it.kind == PartKind::Plan);
    plans.map(|it| &*it.text)
}

/// Its title is the decision, and a section such as "Context" is the reason.
fn plan(turns: &Catalog, loaded: &Loaded, text: &str) -> Option<Found> {
    let blocks = typed_blocks(text);
    let is_heading = |at: &usize| matches!(blocks[*at].kind, BlockKind::Heading(_));
    let section_under = |at: usize| {
        let end = (at + 1..blocks.len()).find(is_heading);
        &text[blocks[at].span.end..end.map_or(text.len(), |it| blocks[it].span.start)]
    };
    let is_titled = |at: usize, list: &str| {
        let title = blocks[at].title(text).map(fold);
        title.is_some_and(|it| lexicon::list(list).contains(it.trim_end_matches(':')))
    };
    let first = blocks.first()?;
    let title = match first.title(text) {
        // A heading such as "Plan" or "Summary" says nothing, and the text below it does.
        Some(_) if is_titled(0, "plan-title") || is_titled(0, "plan-reason") => (0..blocks.len())
            .map(section_under)
            .find(|it| !it.trim().is_empty())?,
        Some(title) => title.trim_start_matches("Plan: "),
        None => &text[first.span.clone()],
    };
    let why = (0..blocks.len()).find(|&at| is_titled(at, "plan-reason"));
    Some(Found::new(
        turns,
        loaded,
        Basis::Plan,
        title,
        why.map(section_under),
    ))
}

/// What was chosen, and then each option that was turned down.
fn options(turns: &Catalog, loaded: &Loaded, choice: &Choice<'_>) -> Vec<Found> {
    // An answer that asks back settles nothing.
    let own_words = choice.answered.filter(|it| !it.contains(['?', '？']));
    let is_about_the_session = lexicon::list("next-step").any_is_in(&Folded::new(choice.question));
    let has_options = !choice.chosen.is_empty() || !choice.turned_down.is_empty();
    if is_about_the_session || !has_options {
        return Vec::new();
    }
    let option = |label: &str, why, status| {
        let mut found = Found::new(turns, loaded, Basis::Choice, label, why).with_status(status);
        found.decision.question = Some(quotation(choice.question));
        found
    };
    let chosen = choice.chosen.iter();
    let chosen = chosen.map(|(label, description)| (*label, own_words.or(Some(*description))));
    let mut found = Vec::from_iter(chosen.map(|(label, why)| option(label, why, Status::InForce)));
    if found.is_empty() {
        // The user's own words may well take up one of the options, so none counts as rejected.
        return Vec::from_iter(own_words.map(|it| option(it, None, Status::InForce)));
    }
    let turned_down = choice.turned_down.iter();
    found.extend(turned_down.map(|(label, _)| option(label, None, Status::Rejected)));
    found
}
