//! Takes one group at a time: shows it with its plan, asks, and acts. All of it is one change in the
//! journal.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::keys::choose;
use crate::cli::consent::{Consent, journal, plan_as_json, visible_remarks};
use crate::cli::context::{Context, Exit};
use crate::cli::diffs::print_diffs;
use crate::cli::dupes::print_group;
use whydex_core::catalog::Suggestion;
use whydex_core::dupes::{Group, Relation, Verdicts};
use whydex_core::tidy::{self, Plan, Revise, Wording};
use whydex_sources::platform;
use whydex_text::counted;

#[derive(Clone, Copy, PartialEq)]
enum Choice {
    Accept,
    Edit,
    Keep,
    Skip,
    /// That side of a conflict holds.
    Side(u8),
}

const KEEP: (char, &str, Choice) = ('k', "keep", Choice::Keep);
const SKIP: (char, &str, Choice) = ('s', "skip", Choice::Skip);

pub(super) struct Review<'a> {
    consent: &'a Consent,
    json: bool,
    with_verdicts: bool,
    /// The id of the run's change, once it has made one.
    change: Option<u64>,
    /// The plans that were taken for the group at hand, as JSON.
    taken: Vec<Value>,
    /// What became of each group so far.
    outcomes: Vec<Choice>,
    pub has_quit: bool,
}

impl<'a> Review<'a> {
    pub fn new(consent: &'a Consent, json: bool, with_verdicts: bool) -> Self {
        Self {
            consent,
            json,
            with_verdicts,
            change: None,
            taken: Vec::new(),
            outcomes: Vec::new(),
            has_quit: false,
        }
    }

    pub fn go_through(&mut self, cx: &mut Context, groups: &[Group]) -> Result<()> {
        for group in groups {
            // An earlier answer may have removed a side of this conflict.
            let is_there = |camp| group.camp(camp).any(|member| member.note.path.exists());
            if self.has_quit
                || group.relation == Relation::Conflict && ![1, 2].into_iter().all(is_there)
            {
                continue;
            }
            if !self.json {
                print_group(&mut cx.console, group);
            }
            let outcome = match group.relation {
                Relation::Conflict => self.settle(cx, group)?,
                _ => self.unite(cx, group)?,
            };
            if outcome == Choice::Keep {
                let kept = tidy::keep_group(group, cx.client.setup.clock.now());
                self.apply(cx, &Plan::keeping(kept))?;
            }
            self.outcomes.push(outcome);
            let plans = std::mem::take(&mut self.taken);
            if self.json {
                let mut row = serde_json::to_value(group)?;
                row["outcome"] = json!(match outcome {
                    Choice::Accept => "changed",
                    Choice::Keep => "kept",
                    _ => "skipped",
                });
                row["plans"] = plans.into();
                cx.console.json_lines([row])?;
            }
            cx.console.flush()?;
        }
        Ok(())
    }

    pub fn conclude(&self, cx: &mut Context) -> Result<Exit> {
        let count = |choice| self.outcomes.iter().filter(|&&it| it == choice).count();
        if !self.json && !self.outcomes.is_empty() {
            let ending = match self.change {
                Some(id) => format!("`whydex undo {id}` takes it all back."),
                None => "Nothing was changed.".to_owned(),
            };
            let (changed, kept, skipped) = match self.consent.dry_run {
                true => ("to change", "to keep", "to skip"),
                false => ("changed", "kept", "skipped"),
            };
            cx.console.line(format!(
                "\n{}: {} {changed}, {} {kept} and {} {skipped}. {ending}",
                counted(self.outcomes.len(), "group"),
                count(Choice::Accept),
                count(Choice::Keep),
                count(Choice::Skip)
            ));
        }
        cx.console.flush()?;
        Ok(cx.found(!self.outcomes.is_empty(), "There is nothing to tidy."))
    }

    /// A conflict is one question. The notes of the side that does not hold are forgotten.
    fn settle(&mut self, cx: &mut Context, group: &Group) -> Result<Choice> {
        let mut choices = vec![
            ('1', "side 1 holds", Choice::Side(1)),
            ('2', "side 2 holds", Choice::Side(2)),
        ];
        if group.can_hold_apart() {
            choices.insert(0, ('k', "each holds in its own project", Choice::Keep));
            choices.push(SKIP);
        } else {
            self.say(
                cx,
                "They steer one project both ways, so only you can say which holds.",
            );
            choices.insert(0, SKIP);
            choices.push(('k', "keep both", Choice::Keep));
        }
        let holding = match self.ask(cx, &choices)? {
            Choice::Side(holding) => holding,
            other => return Ok(other),
        };
        let mut notes = Vec::new();
        for member in group.camp(3 - holding) {
            let note = &member.note;
            if !member.is_changeable {
                let place = cx.console.location(&note.path, note.line);
                cx.console.line(format!(
                    "  {place} is no note that whydex changes, so edit it yourself."
                ));
            } else if note.path.exists() {
                notes.push(note.id.clone());
            }
        }
        if notes.is_empty() {
            return Ok(Choice::Skip);
        }
        self.offer(cx, group, &Suggestion::Forget { notes })
    }

    /// Offers each sure suggestion whose notes no earlier one has taken.
    fn unite(&mut self, cx: &mut Context, group: &Group) -> Result<Choice> {
        let suggestions = group.suggestions.iter();
        let sure = Vec::from_iter(suggestions.take_while(|it| !it.notes().is_empty()));
        if sure.is_empty() {
            self.say(cx, &group.advice.advice);
            return self.ask(cx, &[SKIP, KEEP]);
        }
        let (mut gone, mut outcome) = (Vec::new(), Choice::Skip);
        for suggestion in sure {
            if self.has_quit || suggestion.notes().iter().any(|id| gone.contains(id)) {
                continue;
            }
            match self.offer(cx, group, suggestion)? {
                Choice::Accept => {
                    gone.extend_from_slice(suggestion.notes());
                    outcome = Choice::Accept;
                }
                Choice::Keep => return Ok(Choice::Keep),
                _ => {}
            }
        }
        Ok(outcome)
    }

    /// Shows the plan, again after each edit, until the user takes it or leaves it.
    fn offer(
        &mut self,
        cx: &mut Context,
        group: &Group,
        suggestion: &Suggestion,
    ) -> Result<Choice> {
        let verdicts = match self.with_verdicts {
            true => Verdicts::load(&cx.client.setup.cache_dir),
            false => Verdicts::default(),
        };
        let edited = std::cell::RefCell::new(None::<Vec<u8>>);
        let edit = |drafted: &[u8]| {
            let text = platform::edit_text(edited.borrow().as_deref().unwrap_or(drafted))?;
            Ok(edited.borrow_mut().insert(text).clone())
        };
        let mut revise: Option<Revise<'_>> = None;
        loop {
            cx.console.flush()?;
            let planned = plan(cx, group, suggestion, revise, &verdicts)
                .and_then(|plan| Ok((self.show(cx, &plan)?, plan)));
            let (remarks, plan) = match planned {
                Ok(planned) => planned,
                Err(error) => {
                    cx.console.warn(&format!("{error:#}"));
                    // After an edit that cannot be used, the draft is offered again.
                    match revise.take() {
                        Some(_) => continue,
                        None => return Ok(Choice::Skip),
                    }
                }
            };
            let mut choices = vec![('a', "accept", Choice::Accept), KEEP, SKIP];
            if !matches!(suggestion, Suggestion::Forget { .. }) {
                choices.insert(1, ('e', "edit", Choice::Edit));
            }
            // Only the user may give up an instruction, so then the default is to skip.
            if plan.omits && revise.is_none() {
                choices.rotate_right(1);
            }
            match self.ask(cx, &choices)? {
                Choice::Edit => revise = Some(&edit),
                Choice::Accept => {
                    let id = self.apply(cx, &plan)?;
                    self.taken.push(plan_as_json(&plan, id, remarks));
                    // The judge has not read what the user wrote.
                    if id.is_some() && revise.is_none() && group.judged {
                        let (cache, now) = (&cx.client.setup.cache_dir, cx.refresh()?.catalog);
                        let mut verdicts = Verdicts::load(cache);
                        verdicts.hand_down(group, &now, &plan.heirs());
                        verdicts.save(cache)?;
                    }
                    return Ok(Choice::Accept);
                }
                other => return Ok(other),
            }
        }
    }

    /// Returns the plan's remarks.
    fn show(&self, cx: &mut Context, plan: &Plan) -> Result<Vec<String>> {
        let remarks = Vec::from_iter(visible_remarks(cx, plan)?.into_iter().cloned());
        if !self.json {
            // The new text comes last, next to the question.
            let (mut diffs, heirs) = (plan.diffs(), plan.heirs());
            diffs.sort_by_key(|file| heirs.contains(&file.path));
            cx.console.line("");
            print_diffs(&mut cx.console, &diffs);
            remarks.iter().for_each(|remark| self.say(cx, remark));
        }
        Ok(remarks)
    }

    fn say(&self, cx: &mut Context, text: &str) {
        if !self.json {
            cx.console.wrapped("  ", &cx.console.plain(text));
        }
    }

    /// Where nobody is asked, the first choice is taken.
    fn ask(&mut self, cx: &mut Context, choices: &[(char, &str, Choice)]) -> Result<Choice> {
        if self.consent.yes || self.consent.dry_run {
            self.say(cx, &format!("Answer: {}.", choices[0].1));
            return Ok(choices[0].2);
        }
        let chosen = choose(&mut cx.console, choices)?;
        self.has_quit = chosen.is_none();
        Ok(chosen.unwrap_or(Choice::Skip))
    }

    /// Returns the id of the run's change, unless it is a dry run.
    fn apply(&mut self, cx: &mut Context, plan: &Plan) -> Result<Option<u64>> {
        if !self.consent.dry_run {
            cx.console.flush()?;
            self.change = Some(plan.apply_in_run(&journal(cx), self.change)?);
        }
        Ok(self.change)
    }
}

fn plan(
    cx: &Context,
    group: &Group,
    suggestion: &Suggestion,
    revise: Option<Revise<'_>>,
    verdicts: &Verdicts,
) -> Result<Plan> {
    let (catalog, notes) = (cx.refresh()?.catalog, suggestion.notes());
    ensure!(
        group.is_current(&catalog, notes),
        "a note of {} has changed since it was compared; the next run takes it up",
        group.key
    );
    let wording = Wording {
        name: None,
        revise,
        verdicts,
    };
    match suggestion {
        Suggestion::Merge { .. } => tidy::merge(&catalog, notes, wording),
        Suggestion::Promote { .. } => tidy::promote(&catalog, notes, wording),
        _ => tidy::forget(&catalog, notes),
    }
}
