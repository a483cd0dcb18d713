//! `whydex remote` and `whydex sync`.

mod add;
mod share;
mod status;
mod sync;
mod token;

use anyhow::Result;
use serde_json::json;

use super::consent::Consent;
use super::context::{Context, Exit, example};
pub use status::{RemoteStatus, check};
pub use sync::{SyncArgs, sync_at_once};
use whydex_sources::remote::Remote;

/// Connect this machine to a whydex server, and choose what colleagues see there
#[derive(clap::Args)]
#[command(after_help = example("whydex remote add https://whydex.example\nwhydex remote share shop"))]
pub struct RemoteArgs {
    #[command(subcommand)]
    action: RemoteAction,
    /// Print JSON Lines
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum RemoteAction {
    Add(add::AddArgs),
    /// Show the server, the last sync and the shares, without asking the server
    #[command(after_help = example("whydex remote status --json"))]
    Status,
    /// Stop syncing, and remove the token and other machines' notes. The server keeps what it has
    #[command(after_help = example("whydex remote remove --yes"))]
    Remove(Consent),
    Share(share::ShareArgs),
    Unshare(share::UnshareArgs),
}

impl RemoteArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        match self.action {
            RemoteAction::Add(add) => add.run(cx, self.json),
            RemoteAction::Status => status::run(cx, self.json),
            RemoteAction::Remove(consent) => remove(cx, &consent, self.json),
            RemoteAction::Share(share) => share.run(cx, self.json),
            RemoteAction::Unshare(unshare) => unshare.run(cx, self.json),
        }
    }
}

fn remove(cx: &mut Context, consent: &Consent, json: bool) -> Result<Exit> {
    let Some(Remote { url, .. }) = Remote::load(&cx.client.setup)? else {
        return Ok(cx.found(false, "There is no remote."));
    };
    if !json {
        let plan = format!(
            "The token for {url} and the copies of other machines' notes go. Turns and marks that \
             arrived stay here. The server keeps what was sent, and your shares go on."
        );
        say(cx, &plan);
    }
    let agreed = consent.agrees(cx, "Stop syncing?")?;
    if agreed {
        Remote::remove(&cx.client.setup)?;
    }
    let report = json.then(|| json!({ "applied": agreed, "url": url }));
    conclude(cx, consent, agreed, report, "Removed.")
}

fn say(cx: &mut Context, paragraph: &str) {
    cx.console.wrapped("", &cx.console.plain(paragraph));
}

/// Prints the `report` if there is one, and else how it went.
fn conclude(
    cx: &mut Context,
    consent: &Consent,
    agreed: bool,
    report: Option<serde_json::Value>,
    done: &str,
) -> Result<Exit> {
    match report {
        Some(report) => cx.console.json_lines([report])?,
        None => say(cx, if agreed { done } else { "Nothing was changed." }),
    }
    Ok(Exit::found(agreed || consent.dry_run))
}
