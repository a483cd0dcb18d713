//! Begins and ends what colleagues see.

use std::collections::BTreeSet;

use anyhow::{Context as _, Result, ensure};
use serde_json::json;

use super::sync::{sync, sync_at_once};
use super::{conclude, say};
use crate::cli::consent::Consent;
use crate::cli::context::{Context, Exit, example};
use whydex_core::catalog::Filter;
use whydex_sources::remote::{Remote, ShareRequest, SyncedProject};
use whydex_text::counted;

/// Let every other user of the server search a project's notes and conversations, now and later
#[derive(clap::Args)]
#[command(after_help = example("whydex remote share shop --dry-run\nwhydex remote share . --notes-only"))]
pub struct ShareArgs {
    /// Whole names, ids or paths
    #[arg(required = true, value_name = "PROJECT")]
    projects: Vec<String>,
    /// Keep the conversations to yourself
    #[arg(long)]
    notes_only: bool,
    #[command(flatten)]
    consent: Consent,
}

/// Take a project back from your colleagues, at once
#[derive(clap::Args)]
#[command(after_help = example("whydex remote unshare shop"))]
pub struct UnshareArgs {
    /// Whole names, ids or paths
    #[arg(required = true, value_name = "PROJECT")]
    projects: Vec<String>,
    /// It never asks, so this changes nothing
    #[arg(long, short)]
    yes: bool,
    /// Show the plan and change nothing
    #[arg(long)]
    dry_run: bool,
}

/// With paths such as `.` made absolute.
fn anchored(projects: Vec<String>) -> Vec<String> {
    let mut filter = Filter {
        projects,
        ..Filter::default()
    };
    filter.anchor_projects();
    filter.projects
}

fn names_of(projects: &[SyncedProject]) -> Vec<String> {
    let names = BTreeSet::from_iter(projects.iter().map(|it| it.name.clone()));
    names.into_iter().collect()
}

impl ShareArgs {
    pub fn run(self, cx: &mut Context, json: bool) -> Result<Exit> {
        cx.viewer.ensure_owner("`remote share`")?;
        // The plan must count other machines' text, and what has become private must leave first.
        sync(cx, self.consent.dry_run).context("nothing was shared")?;
        let remote = Remote::required(&cx.client.setup)?;
        let (engine, mut begin) = (cx.client.engine(), Vec::new());
        let offer = engine.offer(&remote)?;
        for name in anchored(self.projects) {
            begin.extend(engine.checkouts_called(&name, &offer)?);
        }
        let is_begun = |it: &SyncedProject| begin.iter().any(|own| own.key == it.key);
        let is_seen = |it: &SyncedProject| {
            let mut shares = remote.account.own_shares();
            is_begun(it) || shares.any(|own| own.has_conversations && own.project.key == it.key)
        };
        let all = offer.total(|projects| projects.first().is_some_and(is_begun));
        let seen = offer.total(|it| it.iter().any(is_begun) && it.iter().all(is_seen));
        let mixed = offer.total(|it| it.first().is_some_and(is_begun) && !it.iter().all(is_seen));
        let (names, turns) = (
            names_of(&begin),
            if self.notes_only { 0 } else { seen.turns },
        );
        let (listed, notes) = (names.join(", "), counted(all.notes, "note"));
        if !json {
            let what = match self.notes_only {
                true => format!("{notes} of {listed}, and later ones, but no conversation"),
                false => format!(
                    "{notes} and {} of {listed}, and later ones, with the titles of their sessions \
                     and the paths that they worked in",
                    counted(turns, "turn")
                ),
            };
            let (url, user) = (&remote.url, &remote.account.user);
            let plan = format!(
                "Every other user of {url} will see {what}, under the name {user}. That takes in \
                 all your machines. `whydex list --project NAME` lists them."
            );
            say(cx, &plan);
            if mixed.turns > 0 && !self.notes_only {
                let turns = counted(mixed.turns, "turn");
                let remark = format!(
                    "They will not see {turns} that also worked in a project which is not shared."
                );
                say(cx, &remark);
            }
        }
        let agreed = self.consent.agrees(cx, &format!("Share {listed}?"))?;
        if agreed {
            let request = ShareRequest {
                has_conversations: !self.notes_only,
                end: Vec::new(),
                begin,
            };
            cx.client.engine().change_shares(&remote, &request)?;
        }
        let report = json.then(|| {
            json!({
                "applied": agreed, "projects": names, "notes": all.notes, "turns": turns,
                "conversations": !self.notes_only,
            })
        });
        let done = "Shared. `whydex remote unshare` takes it back.";
        conclude(cx, &self.consent, agreed, report, done)
    }
}

impl UnshareArgs {
    pub fn run(self, cx: &mut Context, json: bool) -> Result<Exit> {
        let (remote, engine) = (Remote::required(&cx.client.setup)?, cx.client.engine());
        // Another machine may have begun the share.
        let account = engine.ask_for_account(&remote);
        let account = account.context("nothing was unshared, and colleagues still see it")?;
        let (offer, mut ended) = (engine.offer(&remote)?, Vec::new());
        for name in anchored(self.projects) {
            let shares = engine.shares_called(&name, &account, &offer);
            ensure!(
                !shares.is_empty(),
                "nothing was unshared, since {name} is not shared by you; `whydex remote status` lists who shares what"
            );
            ended.extend(shares);
        }
        let (names, yes, dry_run) = (names_of(&ended), self.yes, self.dry_run);
        if !dry_run {
            let request = ShareRequest {
                end: ended.into_iter().map(|it| it.key).collect(),
                ..ShareRequest::default()
            };
            engine.change_shares(&remote, &request)?;
            sync_at_once(cx, "the share has ended, but the sync after it failed");
        } else if !json {
            say(cx, &format!("It would unshare {}.", names.join(", ")));
        }
        let report = json.then(|| json!({ "applied": !dry_run, "projects": names }));
        let done = format!("Colleagues no longer see {}.", names.join(", "));
        conclude(cx, &Consent { yes, dry_run }, !dry_run, report, &done)
    }
}
