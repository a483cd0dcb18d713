//! What keys do outside the screen: plans, kept keys and the editor.

use anyhow::{Context, Result, bail};

use super::app::{App, Combination, Overlay, Verb};
use super::keys::Effect;
use super::screen::Screen;
use super::view::Entry;
use crate::daemon::Client;
use whydex_core::catalog::Catalog;
use whydex_core::engine::Refresh;
use whydex_core::tidy::{self, Journal, Plan, Wording};
use whydex_sources::platform;
use whydex_sources::store::kept::Kept;

pub(super) fn carry_out(
    effect: Effect,
    app: &mut App,
    client: &Client,
    screen: &mut Screen,
) -> Result<()> {
    let journal = Journal::new(&client.setup.data_dir, client.setup.clock);
    match effect {
        Effect::Forget(note) => confirm(app, tidy::forget(&catalog(client)?, &[note])?, None),
        Effect::Combine(combination) => {
            let plan = combine(client, &combination, Wording::default())?;
            confirm(app, plan, Some(combination));
        }
        Effect::Revise(combination) => {
            let revise = |drafted: &[u8]| platform::edit_text(drafted);
            let wording = Wording {
                name: None,
                revise: Some(&revise),
            };
            let plan = screen.suspended(|| combine(client, &combination, wording))?;
            confirm(app, plan, None);
        }
        Effect::Fix(finding) => {
            let plan = tidy::fix(&[*finding])?;
            if plan.is_empty() {
                bail!("whydex cannot mend this. {}", plan.remarks.join(" "));
            }
            confirm(app, plan, None);
        }
        Effect::Keep => keep(app, client)?,
        Effect::Undo => match app.just_kept.pop() {
            Some(key) => {
                app.reload();
                Kept::update(&client.setup.data_dir, &[], std::slice::from_ref(&key))?;
                app.status = format!("{key} is no longer kept.");
                app.returning = Some(key);
            }
            None => {
                let plan = tidy::undo(&journal, None)?.context("There is nothing to undo.")?;
                confirm(app, plan, None);
            }
        },
        Effect::Apply(plan) => {
            app.reload();
            plan.apply(&journal)?;
            app.just_kept.clear();
            app.status = format!("Done: {}.", plan.summary);
        }
        Effect::Edit(path, line) => {
            app.reload();
            screen.suspended(|| platform::edit_file(&path, Some(line)))?;
        }
        Effect::Quit => {}
    }
    Ok(())
}

fn catalog(client: &Client) -> Result<Catalog> {
    Ok(client.engine().refresh(Refresh::Scan, &|_, _| {})?.catalog)
}

fn confirm(app: &mut App, plan: Plan, editable: Option<Combination>) {
    app.overlay = Some(Overlay::Confirm {
        diffs: plan.diffs(),
        plan,
        editable,
        scroll: 0,
    });
}

/// The chosen note leads. Of the others, those that cannot take part are left out.
fn combine(client: &Client, combination: &Combination, wording: Wording<'_>) -> Result<Plan> {
    let catalog = catalog(client)?;
    let mut notes = vec![combination.chosen.clone()];
    for other in &combination.others {
        let Some(doc) = catalog.find(other, |_| true)? else {
            continue;
        };
        let takes_part = match combination.verb {
            Verb::Merge => catalog.snapshot.row(doc).source.can_be_removed(),
            Verb::Promote => catalog.why_not_promoted(doc).is_none(),
        };
        if takes_part {
            notes.push(other.clone());
        }
    }
    match combination.verb {
        Verb::Merge => tidy::merge(&catalog, &notes, wording),
        Verb::Promote => tidy::promote(&catalog, &notes, wording),
    }
}

fn keep(app: &mut App, client: &Client) -> Result<()> {
    let now = client.setup.clock.now();
    let record = match app.entry() {
        Some(Entry::Group(group)) => tidy::keep_group(group, now),
        Some(Entry::Finding(finding)) => tidy::keep_finding(finding, now),
        Some(Entry::Note { .. }) | None => return Ok(()),
    };
    let warning = Kept::update(&client.setup.data_dir, std::slice::from_ref(&record), &[])?;
    let kept = || {
        format!(
            "Kept {} until its text changes. u takes that back.",
            record.key
        )
    };
    app.status = warning.unwrap_or_else(kept);
    app.just_kept.push(record.key);
    app.dismiss_entry();
    Ok(())
}
