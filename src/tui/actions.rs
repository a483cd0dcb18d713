//! What keys do to files: plans, kept keys and the editor. An error is shown as the status.

use anyhow::{Context, Result, bail};

use super::app::App;
use super::overlay::{Confirmation, Overlay};
use super::screen::FullScreen;
use super::view::BrowserRow;
use whydex_core::catalog::{Catalog, Suggestion};
use whydex_core::dupes::{Group, Relation, Verdicts};
use whydex_core::engine::Refresh;
use whydex_core::tidy::{self, Journal, Plan, Revise, Wording};
use whydex_sources::platform;
use whydex_sources::store::kept::Kept;

#[derive(Clone, Copy)]
enum Verb {
    Merge,
    Promote,
}

/// Notes to make one of, by path. The chosen one leads.
pub(super) struct Combination {
    verb: Verb,
    chosen: String,
    others: Vec<String>,
}

impl App {
    pub fn act_on_row(&mut self, letter: char, screen: &mut FullScreen) -> Result<()> {
        if let ('e' | 'f' | 'p', Some(turn)) = (letter, self.turn()) {
            if let ('e', Some(command)) = (letter, &turn.resume) {
                bail!("To resume it: {command}");
            }
            let id = &turn.id;
            bail!("A turn cannot be changed. `whydex archive forget {id}` erases it.");
        }
        let Some(row) = self.row() else {
            return Ok(());
        };
        let (path, line) = row.location(self.member);
        let (path, chosen) = (path.to_owned(), path.display().to_string());
        let now = self.client.setup.clock.now();
        match (letter, row) {
            ('e' | 'f' | 'p', BrowserRow::Note { note, .. }) if note.commit.is_some() => {
                bail!("A commit cannot be changed here.")
            }
            ('e', BrowserRow::Note { note, .. }) if note.machine.is_some() => {
                note.ensure_is_here()?
            }
            ('e', _) => {
                self.reload();
                screen.suspended(|| platform::edit_file(&path, Some(line)))?;
            }
            ('f', _) => self.confirm(tidy::forget(&self.catalog()?, &[chosen])?, None),
            ('k', BrowserRow::Group(group)) => self.keep(tidy::keep_group(group, now))?,
            ('k', BrowserRow::Finding(finding)) => self.keep(tidy::keep_finding(finding, now))?,
            ('x', BrowserRow::Finding(finding)) => {
                let plan = tidy::fix(std::slice::from_ref(finding))?;
                if plan.is_empty() {
                    bail!("whydex cannot mend this. {}", plan.remarks.join(" "));
                }
                self.confirm(plan, None);
            }
            ('x', _) => bail!("Only a finding on the Audit tab can be fixed."),
            ('m', _) => self.combine(Verb::Merge, chosen)?,
            ('p', _) => self.combine(Verb::Promote, chosen)?,
            _ => {}
        }
        Ok(())
    }

    pub fn undo(&mut self) -> Result<()> {
        let Some(key) = self.just_kept.pop() else {
            let plan = tidy::undo(&self.journal(), None)?.context("There is nothing to undo.")?;
            self.confirm(plan, None);
            return Ok(());
        };
        self.reload();
        Kept::update(&self.client.setup.data_dir, &[], std::slice::from_ref(&key))?;
        self.status = format!("{key} is no longer kept.");
        self.returning = Some(key);
        Ok(())
    }

    pub fn apply(&mut self, plan: &Plan) -> Result<()> {
        self.reload();
        plan.apply(&self.journal())?;
        self.just_kept.clear();
        self.status = format!("Done: {}.", plan.summary);
        Ok(())
    }

    /// Plans the combination again, with its text as the user leaves it in the editor.
    pub fn revise(&mut self, combination: &Combination, screen: &mut FullScreen) -> Result<()> {
        let plan = screen.suspended(|| combination.plan(self, Some(&platform::edit_text)))?;
        self.confirm(plan, None);
        Ok(())
    }

    fn combine(&mut self, verb: Verb, chosen: String) -> Result<()> {
        let others = match (self.row(), verb) {
            (Some(BrowserRow::Group(group)), _) if group.relation != Relation::Conflict => {
                fellows(group, self.member, verb)
            }
            (_, Verb::Promote) => Vec::new(),
            (_, Verb::Merge) => {
                bail!("Only duplicates can be merged. Of two in conflict, edit or forget one.")
            }
        };
        let combination = Combination {
            verb,
            chosen,
            others,
        };
        let plan = combination.plan(self, None)?;
        self.confirm(plan, Some(combination));
        Ok(())
    }

    fn keep(&mut self, record: whydex_sources::store::kept::KeptItem) -> Result<()> {
        let key = record.key.clone();
        let warning = Kept::update(&self.client.setup.data_dir, &[record], &[])?;
        let kept = format!("Kept {key} until its text changes. u takes that back.");
        self.status = warning.unwrap_or(kept);
        self.just_kept.push(key);
        // The row goes at once, so that the next key acts on the next row without waiting.
        self.rows.remove(self.selected);
        self.select(self.selected);
        self.reload();
        Ok(())
    }

    fn confirm(&mut self, plan: Plan, editable: Option<Combination>) {
        self.overlay = Some(Overlay::Confirm(Box::new(Confirmation {
            diffs: plan.diffs(),
            plan,
            editable,
            scroll: 0,
        })));
    }

    fn catalog(&self) -> Result<Catalog> {
        let fresh = self.client.engine().refresh(Refresh::Scan, &|_, _| {})?;
        Ok(fresh.catalog)
    }

    fn journal(&self) -> Journal {
        Journal::new(&self.client.setup.data_dir, self.client.setup.clock)
    }
}

impl Combination {
    /// Of the other notes, those that cannot take part are left out.
    fn plan(&self, app: &App, revise: Option<Revise<'_>>) -> Result<Plan> {
        let catalog = &app.catalog()?;
        let wording = Wording {
            name: None,
            revise,
            verdicts: &Verdicts::load(&app.client.setup.cache_dir),
        };
        let mut notes = vec![self.chosen.clone()];
        for other in &self.others {
            let takes_part = |doc| match self.verb {
                Verb::Merge => catalog.snapshot.row(doc).source.is_memory_note(),
                Verb::Promote => catalog.why_not_promoted(doc).is_none(),
            };
            if catalog.find(other, |_| true)?.is_some_and(takes_part) {
                notes.push(other.clone());
            }
        }
        match self.verb {
            Verb::Merge => tidy::merge(catalog, &notes, wording),
            Verb::Promote => tidy::promote(catalog, &notes, wording),
        }
    }
}

/// The members that go with the chosen one: those that a suggestion names with it, or else all.
fn fellows(group: &Group, chosen: usize, verb: Verb) -> Vec<String> {
    let chosen = &group.notes[chosen.min(group.notes.len() - 1)].note.id;
    let suggested = group.suggestions.iter().find_map(|it| match (it, verb) {
        (Suggestion::Merge { notes }, Verb::Merge)
        | (Suggestion::Promote { notes }, Verb::Promote) => notes.contains(chosen).then_some(notes),
        _ => None,
    });
    let members = group.notes.iter().map(|member| &member.note);
    members
        .filter(|note| suggested.is_none_or(|ids| ids.contains(&note.id)))
        .map(|note| note.path.display().to_string())
        .collect()
}
