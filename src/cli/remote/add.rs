//! Says what will be sent, and keeps the token.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};
use serde_json::json;

use super::token::{agrees_at_the_terminal, read_token};
use super::{conclude, say};
use crate::cli::consent::Consent;
use crate::cli::context::{Context, Exit, example};
use whydex_core::engine::{Fresh, Offer};
use whydex_sources::agents::{TranscriptFolder, is_read_by_default};
use whydex_sources::remote::{Connection, Remote};
use whydex_text::counted;

const PROJECTS_NAMED: usize = 20;

/// Sync this account with a server. The token is read from stdin
///
/// Run it again to change the token, or to take in an agent that is archived since. Each
/// CLAUDE_CONFIG_DIR has a remote of its own.
#[derive(clap::Args)]
#[command(after_help = example("whydex remote add https://whydex.example --dry-run\nwhydex remote add https://whydex.example --yes < token.txt"))]
pub struct AddArgs {
    /// The server, with https:// unless it is on this machine
    url: String,
    #[command(flatten)]
    consent: Consent,
}

impl AddArgs {
    pub fn run(self, cx: &mut Context, json: bool) -> Result<Exit> {
        cx.viewer.ensure_owner("`remote add`")?;
        let setup = cx.client.setup.clone();
        ensure!(setup.roots.is_empty(), "a `--root` cannot be synced");
        Connection::new(&self.url, "")?;
        let (url, known) = (self.url.trim_end_matches('/'), Remote::load(&setup)?);
        if let Some(known) = known.as_ref().filter(|it| it.url != url) {
            anyhow::bail!(
                "this account syncs with {}; `whydex remote remove` ends that",
                known.url
            );
        }
        let fresh = cx.refresh()?;
        let mut remote = Remote {
            url: url.to_owned(),
            agent_accounts: agent_accounts(&fresh)?,
            ..known.clone().unwrap_or_default()
        };
        let offer = cx.client.engine().offer(&remote)?;
        let accounts = [setup.account()].into_iter();
        let accounts = Vec::from_iter(accounts.chain(remote.agent_accounts.clone()));
        if !json {
            explain(cx, url, &accounts, &offer, fresh.is_capturing);
        }
        cx.console.flush()?;
        let mut agreed = false;
        if !self.consent.dry_run {
            let asks_elsewhere = !self.consent.yes && !io::stdin().is_terminal();
            if asks_elsewhere && !io::stderr().is_terminal() {
                self.consent.ensure_can_be_given()?;
            }
            remote.token = read_token(&cx.console)?;
            remote.account = cx.client.engine().ask_for_account(&remote)?;
            let user = &remote.account.user;
            ensure!(
                known.is_none_or(|it| it.account.user == *user),
                "that token is another user's; `whydex remote remove` comes first"
            );
            let question = format!("Sync as {user}?");
            agreed = match asks_elsewhere {
                true => agrees_at_the_terminal(&cx.console, &question)?,
                false => self.consent.agrees(cx, &question)?,
            };
        }
        if agreed {
            remote.save(&setup)?;
        }
        let (total, machine) = (offer.total(|_| true), remote.machine_name());
        let report = json.then(|| {
            json!({
                "applied": agreed, "url": url, "accounts": accounts, "projects": offer.project_names(),
                "notes": total.notes, "turns": total.turns,
                "user": agreed.then_some(&remote.account.user), "machine": agreed.then_some(&machine),
            })
        });
        let done = format!(
            "Added, as {} on {machine}. `whydex sync` syncs now. After `whydex setup`, the daemon \
             and the end of a session do so too.",
            remote.account.user
        );
        conclude(cx, &self.consent, agreed, report, &done)
    }
}

/// The other agents' folders that the archive reads, or would read once it is enabled.
fn agent_accounts(fresh: &Fresh) -> Result<BTreeSet<String>> {
    let mut folders: Vec<TranscriptFolder> = fresh.catalog.layout.transcript_folders.clone();
    match fresh.archive() {
        Some(archive) => [folders, _] = archive.split_by_consent(&folders)?,
        None => folders.retain(|it| is_read_by_default(it.agent)),
    }
    let of_others = folders.into_iter().filter(|it| !it.is_claudes());
    Ok(of_others.filter_map(|it| it.account).collect())
}

fn explain(cx: &mut Context, url: &str, accounts: &[String], offer: &Offer, is_capturing: bool) {
    let (total, names) = (offer.total(|_| true), offer.project_names());
    let mut listed = Vec::from_iter(names.iter().take(PROJECTS_NAMED).map(|it| it.to_string()));
    if names.len() > listed.len() {
        listed.push(format!("and {} more", names.len() - listed.len()));
    }
    let (notes, turns) = (counted(total.notes, "note"), counted(total.turns, "turn"));
    let plan = format!(
        "The notes and archived turns of {} will be sent to {url}, with secrets masked. Whoever \
         runs that server can read them.",
        accounts.join(" and ")
    );
    say(cx, &plan);
    if !listed.is_empty() {
        say(
            cx,
            &format!("Now that is {notes} and {turns}, of {}.", listed.join(", ")),
        );
    }
    say(
        cx,
        "Private and excluded projects are not sent, and colleagues see only what you share. A turn \
         that you forget on one machine is erased on all.",
    );
    if !is_capturing {
        say(
            cx,
            "New conversations are not archived; `whydex archive enable` keeps them.",
        );
    }
}
